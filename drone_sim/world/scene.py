"""A world as geometry: what is where at a given time, and how far a point is from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drone_core.geometry import Array
from drone_sim.world import distance
from drone_sim.world.distance import CHUNK, Vector
from drone_sim.world.solids import SOLID, expand, places_at
from drone_sim.world.world import World

BODY_RADIUS_M = 0.5
Point = Array | Sequence[float]


class Obstacle(NamedTuple):
    name: str
    distance: float  # from the end of the segment that met it; negative inside
    normal: Vector  # the way out
    moving: bool


def as_vector(point: Point) -> Vector:
    return float(point[0]), float(point[1]), float(point[2])


class Scene:
    """Distances are to the solids alone: the ground is simply z = 0."""

    def __init__(self, world: World, traffic: float = 0.0) -> None:
        self.world = world
        solids, self.names = expand(world, traffic)
        self.solids = solids.take(_neighbours_together(solids))
        self.chunks = _chunk_bounds(self.solids)
        self._moving = np.flatnonzero(self.solids["lane_m"])
        self._lanes = self.solids[self._moving]
        self._time_s = math.nan
        self.set_time(0.0)

    def set_time(self, time_s: float) -> None:
        """Puts all that moves where it is at that time."""
        if len(self._moving) and time_s != self._time_s:
            self._time_s, rows = time_s, self._moving
            self.solids["x"][rows], self.solids["y"][rows] = places_at(self._lanes, time_s)

    def clearance(self, point: Point) -> float:
        """Metres to the nearest solid: 0 inside one, infinite if there is none."""
        return self.segment_clearance(point, point)

    def segment_clearance(self, a: Point, b: Point) -> float:
        return self._nearest(a, b, math.inf)[0]

    def obstacle(self, a: Point, b: Point, within: float = BODY_RADIUS_M) -> Obstacle | None:
        """What a sphere meets on its way from a to b; the nearest, if it meets several."""
        row = self._nearest(a, b, within)[1]
        if row < 0:
            return None
        name = self.names[self.solids["owner"][row]]
        gap, normal = distance.way_out(self.solids, row, as_vector(b))
        return Obstacle(name, gap, normal, bool(self.solids["lane_m"][row]))

    def _nearest(self, a: Point, b: Point, limit: float) -> tuple[float, int]:
        return distance.nearest(self.solids, self.chunks, as_vector(a), as_vector(b), limit, 0.0)


def _neighbours_together(solids: Array) -> Array:
    """An order in which each run of CHUNK solids is compact: by strips, then along each strip."""
    strip = CHUNK * max(1, round(math.sqrt(len(solids) / CHUNK)))
    rank = np.argsort(np.argsort(solids["x"], kind="stable"))
    return np.lexsort((solids["y"], rank // strip, solids["lane_m"] > 0))


def _chunk_bounds(solids: Array) -> Array:
    """A box round each chunk, which holds its vehicles wherever they drive."""
    starts = np.arange(0, len(solids), CHUNK)
    chunks = np.zeros(len(starts), SOLID)
    chunks["cos"] = 1
    cos, sin, hx = np.abs(solids["cos"]), np.abs(solids["sin"]), solids["hx"] + solids["lane_m"] / 2
    halves = cos * hx + sin * solids["hy"], sin * hx + cos * solids["hy"], solids["hz"]
    for axis, half in zip("xyz", halves, strict=True):
        low = np.minimum.reduceat(solids[axis] - half - solids["radius"], starts)
        high = np.maximum.reduceat(solids[axis] + half + solids["radius"], starts)
        chunks[axis], chunks[f"h{axis}"] = (low + high) / 2, (high - low) / 2
    return chunks
