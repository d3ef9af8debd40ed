"""Tools used outside flight: training, bench, map and route planner."""
