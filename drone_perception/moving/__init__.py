"""What contradicts a still scene."""
