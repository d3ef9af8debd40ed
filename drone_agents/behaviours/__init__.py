"""The parts that our arms are made of."""
