"""The embedded simulator's vehicle."""
