"""The deliberative arm."""
