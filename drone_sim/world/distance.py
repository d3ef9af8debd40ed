"""Kernels that measure distances to solids."""

import math

import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled

CHUNK = 32  # consecutive solids under one bounding box
Vector = tuple[float, float, float]
kernel = compiled(allocates=False, error_model="numpy")
inner = compiled(allocates=False, inner=True, error_model="numpy")


@inner
def _local(s: np.record, p: Vector) -> Vector:
    x, y = p[0] - s.x, p[1] - s.y
    return s.cos * x + s.sin * y, s.cos * y - s.sin * x, p[2] - s.z


@inner
def between(a: Vector, b: Vector, t: float) -> Vector:
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2])


@inner
def length(a: Vector, b: Vector) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@inner
def _clamped(s: np.record, p: Vector) -> Vector:
    return min(max(p[0], -s.hx), s.hx), min(max(p[1], -s.hy), s.hy), min(max(p[2], -s.hz), s.hz)


@inner
def _slope(s: np.record, a: Vector, b: Vector, t: float) -> float:
    """Half the derivative of the squared distance to a box, along a segment in its frame."""
    p = between(a, b, t)
    q = _clamped(s, p)
    return (
        (p[0] - q[0]) * (b[0] - a[0])
        + (p[1] - q[1]) * (b[1] - a[1])
        + (p[2] - q[2]) * (b[2] - a[2])
    )


@inner
def _gap(s: np.record, start: Vector, end: Vector) -> float:
    """The exact distance from a segment to a solid; 0 or less if they meet.

    The slope rises in straight pieces, which join where the segment crosses the plane of a face.
    """
    a, b = _local(s, start), _local(s, end)
    low, high = 0.0, 1.0
    falling, rising = _slope(s, a, b, low), _slope(s, a, b, high)
    if falling >= 0 or rising <= 0:
        t = low if falling >= 0 else high
    else:
        for axis, half in enumerate((s.hx, s.hy, s.hz)):
            for plane in (-half, half):
                t = (plane - a[axis]) / (b[axis] - a[axis])
                if low < t < high:
                    slope = _slope(s, a, b, t)
                    if slope < 0:
                        low, falling = t, slope
                    else:
                        high, rising = t, slope
        t = low + (high - low) * falling / (falling - rising)
    p = between(a, b, t)
    return length(p, _clamped(s, p)) - s.radius


@inner
def _surely_beyond(s: np.record, start: Vector, end: Vector, limit: float) -> bool:
    """A cheap test, by the three axes and the segment's level normal, that spares most of _gap."""
    a, b = _local(s, start), _local(s, end)
    reach = limit + s.radius
    for axis, half in enumerate((s.hx, s.hy, s.hz)):
        if min(a[axis], b[axis]) > half + reach or max(a[axis], b[axis]) < -half - reach:
            return True
    dx, dy = b[0] - a[0], b[1] - a[1]
    aside = abs(a[0] * dy - a[1] * dx) - s.hx * abs(dy) - s.hy * abs(dx)
    return aside > 0 and aside * aside > reach * reach * (dx * dx + dy * dy)


@kernel
def nearest(
    solids: Array, chunks: Array, a: Vector, b: Vector, limit: float, enough: float
) -> tuple[float, int]:
    """The distance from a segment to the nearest solid, and its row; (limit, -1) if none is nearer.

    The search stops at any solid within `enough`.
    """
    row = -1
    for chunk in range(len(chunks)):
        if _surely_beyond(chunks[chunk], a, b, limit):
            continue
        for i in range(chunk * CHUNK, min(len(solids), (chunk + 1) * CHUNK)):
            if solids[i].paint or _surely_beyond(solids[i], a, b, limit):
                continue
            gap = _gap(solids[i], a, b)
            if gap < limit:
                limit, row = max(gap, 0.0), i
                if gap <= enough:
                    return limit, row
    return limit, row


@kernel
def way_out(solids: Array, row: int, point: Vector) -> tuple[float, Vector]:
    """The signed distance from a solid's surface to a point, and the outward normal there."""
    s = solids[row]
    p = _local(s, point)
    q = _clamped(s, p)
    gap = length(p, q)
    if gap > 0:
        x, y, z = (p[0] - q[0]) / gap, (p[1] - q[1]) / gap, (p[2] - q[2]) / gap
    else:  # by the nearest wall or the top, since the underside may be on the ground
        across_x, across_y, top = abs(p[0]) - s.hx, abs(p[1]) - s.hy, -p[2] - s.hz
        gap = max(across_x, across_y, top)
        x = math.copysign(1.0, p[0]) if gap == across_x else 0.0
        y = math.copysign(1.0, p[1]) if gap == across_y and not x else 0.0
        z = 0.0 if x or y else -1.0
    return gap - s.radius, (s.cos * x - s.sin * y, s.sin * x + s.cos * y, z)
