"""One flight: from its bag to its metrics and tables."""
