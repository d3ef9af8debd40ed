"""Bags in; tables, metrics, statistics, report and viewer out."""
