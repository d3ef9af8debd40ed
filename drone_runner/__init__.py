"""Lotes, the graph, supervision, recording and the command line."""
