"""DistMin, the protocol's measure of how near an obstacle came."""

import math

import numpy as np

from drone_core.geometry import Array


def distmin(middle: Array | None) -> float:
    """The 5th percentile of finite depth in the middle third; NaN with no picture, inf for sky."""
    if middle is None:
        return math.nan
    solid = middle[np.isfinite(middle) & (middle > 0)]
    return float(np.percentile(solid, 5)) if solid.size else math.inf
