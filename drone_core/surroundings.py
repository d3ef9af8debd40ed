"""The room that remembered obstacles leave. Surroundings.msg describes the fields."""

import math
from dataclasses import dataclass, field

import numpy as np

from drone_core.geometry import Array

HEADINGS = 24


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
