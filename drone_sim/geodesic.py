"""The shortest path that the vehicle's body can fly through a mission's waypoints."""

import math
from itertools import pairwise

import numpy as np

from drone_core.errors import InputError
from drone_core.geometry import Array
from drone_core.mission import Mission
from drone_sim.pathfinding import search, tighten
from drone_sim.scene import BODY_RADIUS_M, Scene, as_vector
from drone_sim.world import World

# Each attempt searches this far round a leg, on a grid of this many nodes.
ATTEMPTS = (60.0, 500_000), (60.0, 4_000_000), (300.0, 4_000_000)
FINEST_CELL_M = 0.4


def shortest_path(world: World, mission: Mission) -> Array:
    """Points from the spawn through every waypoint, under the ceiling. Traffic is ignored."""
    scene, points = Scene(world), [mission.route[:1]]
    for index, (start, goal) in enumerate(pairwise(mission.route)):
        leg = shortest_leg(scene, start, goal, mission.ceiling_m or math.inf)
        if leg is None:
            raise InputError(f"world '{world.name}': no flyable way to {mission.label(index)}")
        points.append(leg[1:])
    return np.concatenate(points)


def shortest_leg(scene: Scene, start: Array, goal: Array, ceiling_m: float) -> Array | None:
    """None if no way is found. A gap less than a cell wider than the body may be missed."""
    if not scene.obstacle(start, goal):
        return np.array([start, goal])
    if scene.obstacle(start, start) or scene.obstacle(goal, goal):
        return None
    chunks = scene.chunks
    centres, halves = (np.column_stack([chunks[h + axis] for axis in "xyz"]) for h in ("", "h"))
    ends = np.array([start, goal])
    for margin, nodes in ATTEMPTS:
        # Nothing is gained by leaving the box that holds all the solids.
        low = np.maximum(ends.min(0) - margin, (centres - halves).min(0) - 4)
        high = np.minimum(ends.max(0) + margin, (centres + halves).max(0) + 4)
        low[2], high[2] = max(low[2], -ceiling_m), 0.0
        low, high = np.minimum(low, ends.min(0)), np.maximum(high, ends.max(0))
        cell = max(FINEST_CELL_M, float(np.prod(high - low) / nodes) ** (1 / 3))
        # From the goal, so that a search for one that is walled in ends at once.
        first = ((goal - low) // cell).astype(int)
        shape = tuple((first + (high - goal) // cell + 1).astype(int).tolist())
        grid = as_vector(goal - first * cell), shape, cell
        node = int(np.ravel_multi_index(tuple(first), shape))
        path = search(scene.solids, chunks, node, as_vector(start), *grid, BODY_RADIUS_M)
        if len(path) > 1:
            points = np.array([*path[:-1], goal])
            return tighten(scene.solids, chunks, points, BODY_RADIUS_M, 2 * cell)
    return None
