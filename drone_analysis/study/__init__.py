"""Many flights: which count, how they compare, and what may be concluded."""
