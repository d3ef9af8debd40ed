"""Runs and lotes on disk."""
