"""The room that remembered obstacles leave. Surroundings.msg describes the fields."""

import math
from dataclasses import dataclass, field

import numpy as np

from drone_core.geometry import Array

HEADINGS = 72


@dataclass(frozen=True, eq=False)
class Surroundings:
    free_m: Array = field(default_factory=lambda: np.full(HEADINGS, math.inf, np.float32))
    above_m: float = math.inf
    below_m: float = math.inf
    nearest: Array = field(default_factory=lambda: np.full(3, math.nan))

    def free_towards(self, azimuth_deg: float) -> float:
        """Free metres along the level tube nearest to a direction right of the nose."""
        count = len(self.free_m)
        return float(self.free_m[round(azimuth_deg / 360 * count) % count])

    def joined(self, other: "Surroundings") -> "Surroundings":
        """The room that the obstacles of both leave."""
        nearer = min(self, other, key=lambda room: room.nearest_m)
        return Surroundings(
            np.minimum(self.free_m, other.free_m),
            min(self.above_m, other.above_m),
            min(self.below_m, other.below_m),
            nearer.nearest,
        )

    @property
    def nearest_m(self) -> float:
        """The level distance to the nearest point at the vehicle's height."""
        distance = math.hypot(self.nearest[0], self.nearest[1])
        return math.inf if math.isnan(distance) else distance
