"""The embedded simulator's camera."""
