"""Tests, intervals and fits on plain numbers, which know nothing of runs."""
