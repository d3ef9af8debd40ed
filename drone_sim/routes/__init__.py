"""Ways through a world: whether a mission can be flown, and how short it can be."""
