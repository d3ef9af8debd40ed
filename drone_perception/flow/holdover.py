"""Bridges short gaps in the evidence, as when a pane of glass fills a cell before impact."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from drone_core.field import FieldSource, ObstacleField
from drone_core.geometry import Array

MAX_TURN_DEG = 15.0  # half a cell: beyond it, an old cell looks somewhere else


class Holdover:
    def __init__(self, frames: int) -> None:
        self._recent: deque[tuple[ObstacleField, Array]] = deque(maxlen=frames)

    def fill(self, fresh: ObstacleField, ahead: Array) -> ObstacleField:
        """Gives each unknown cell its last measurement, aged by the time since.

        `ahead` is the camera's axis in the world. Depth is never held: that is the memory's job.
        """
        field = fresh
        for past, past_ahead in self._recent:
            taken = (field.confidence == 0) & (past.confidence > 0)
            if taken.any() and ahead @ past_ahead >= math.cos(math.radians(MAX_TURN_DEG)):
                aged_s = np.maximum(past.ttc_s - (fresh.stamp_ns - past.stamp_ns) / 1e9, 0.0)
                field = replace(
                    field,
                    source=FieldSource.FLOW if fresh.has_evidence else FieldSource.HOLDOVER,
                    ttc_s=np.where(taken, aged_s, field.ttc_s),
                    occupancy=np.where(taken, past.occupancy, field.occupancy),
                    confidence=np.where(taken, past.confidence, field.confidence),
                )
        self._recent.appendleft((fresh, ahead))
        return field

    def skip(self, degraded: ObstacleField) -> ObstacleField:
        """A lost frame is not bridged, but it counts towards the limit."""
        self._recent.appendleft((degraded, np.zeros(3)))
        return degraded
