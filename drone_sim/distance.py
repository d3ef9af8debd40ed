"""Kernels that measure distances to solids, and search for the shortest way between them."""

import heapq
import math

import numpy as np
from numba import njit

from drone_core.geometry import Array

CHUNK = 32  # consecutive solids under one bounding box
Vector = tuple[float, float, float]
_kernel = njit(cache=True, error_model="numpy")


@_kernel
def _local(s: np.record, p: Vector) -> Vector:
    x, y = p[0] - s.x, p[1] - s.y
    return s.cos * x + s.sin * y, s.cos * y - s.sin * x, p[2] - s.z


@_kernel
def _between(a: Vector, b: Vector, t: float) -> Vector:
    return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1]), a[2] + t * (b[2] - a[2])


@_kernel
def _length(a: Vector, b: Vector) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@_kernel
def _clamped(s: np.record, p: Vector) -> Vector:
    return min(max(p[0], -s.hx), s.hx), min(max(p[1], -s.hy), s.hy), min(max(p[2], -s.hz), s.hz)


@_kernel
def _slope(s: np.record, a: Vector, b: Vector, t: float) -> float:
    """Half the derivative of the squared distance to a box, along a segment in its frame."""
    p = _between(a, b, t)
    q = _clamped(s, p)
    return (
        (p[0] - q[0]) * (b[0] - a[0])
        + (p[1] - q[1]) * (b[1] - a[1])
        + (p[2] - q[2]) * (b[2] - a[2])
    )


@_kernel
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
    p = _between(a, b, t)
    return _length(p, _clamped(s, p)) - s.radius


@_kernel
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


@_kernel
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


@_kernel
def way_out(solids: Array, row: int, point: Vector) -> tuple[float, Vector]:
    """The signed distance from a solid's surface to a point, and the outward normal there."""
    s = solids[row]
    p = _local(s, point)
    q = _clamped(s, p)
    gap = _length(p, q)
    if gap > 0:
        x, y, z = (p[0] - q[0]) / gap, (p[1] - q[1]) / gap, (p[2] - q[2]) / gap
    else:  # by the nearest wall or the top, since the underside may be on the ground
        across_x, across_y, top = abs(p[0]) - s.hx, abs(p[1]) - s.hy, -p[2] - s.hz
        gap = max(across_x, across_y, top)
        x = math.copysign(1.0, p[0]) if gap == across_x else 0.0
        y = math.copysign(1.0, p[1]) if gap == across_y and not x else 0.0
        z = 0.0 if x or y else -1.0
    return gap - s.radius, (s.cos * x - s.sin * y, s.sin * x + s.cos * y, z)


@_kernel
def _clear(solids: Array, chunks: Array, a: Vector, b: Vector, margin: float) -> bool:
    return nearest(solids, chunks, a, b, margin, margin)[1] < 0


@_kernel
def _node_point(node: int, corner: Vector, shape: tuple[int, int, int], cell: float) -> Vector:
    i, j, k = node // (shape[1] * shape[2]), node // shape[2] % shape[1], node % shape[2]
    return corner[0] + i * cell, corner[1] + j * cell, corner[2] + k * cell


@_kernel
def search(
    solids: Array,
    chunks: Array,
    first: int,
    goal: Vector,
    corner: Vector,
    shape: tuple[int, int, int],
    cell: float,
    margin: float,
) -> list[Vector]:
    """An any-angle path on a grid, from `goal` back to node `first`; only `goal` if none.

    This is Lazy Theta* (Nash, Koenig and Tovey, 2010), with exact tests of sight.
    """
    nodes = shape[0] * shape[1] * shape[2]
    strides = shape[1] * shape[2], shape[2], 1
    cost, parent = np.full(nodes, np.inf), np.full(nodes, first)
    closed = np.zeros(nodes, np.bool_)
    cost[first] = 0.0
    queue, path = [(0.0, first)], [goal]
    around = [first] * 6
    while queue:
        node = heapq.heappop(queue)[1]
        if closed[node] or cost[node] == np.inf:
            continue
        here = _node_point(node, corner, shape, cell)
        for axis in range(3):  # at the grid's edge, a node stands in for the missing neighbour
            index = node // strides[axis] % shape[axis]
            around[2 * axis] = node - strides[axis] * (index > 0)
            around[2 * axis + 1] = node + strides[axis] * (index < shape[axis] - 1)
        if not _clear(solids, chunks, _node_point(parent[node], corner, shape, cell), here, margin):
            cost[node] = np.inf
            for other in around:
                there = _node_point(other, corner, shape, cell)
                better = closed[other] and cost[other] + cell < cost[node]
                if better and _clear(solids, chunks, there, here, margin):
                    cost[node], parent[node] = cost[other] + cell, other
            if cost[node] == np.inf:
                continue
        closed[node] = True
        if _length(here, goal) < 2 * cell and _clear(solids, chunks, here, goal, margin):
            path.append(here)
            while node != first:
                node = parent[node]
                path.append(_node_point(node, corner, shape, cell))
            break
        source = _node_point(parent[node], corner, shape, cell)
        for other in around:
            there = _node_point(other, corner, shape, cell)
            through = cost[parent[node]] + _length(source, there)
            if not closed[other] and through < cost[other] - 1e-9:
                cost[other], parent[other] = through, parent[node]
                heapq.heappush(queue, (through + _length(there, goal), other))
    return path


@_kernel
def _skip_corners(solids: Array, chunks: Array, path: list[Vector], margin: float) -> list[Vector]:
    kept = [path[0]]
    for i in range(1, len(path) - 1):
        if not _clear(solids, chunks, kept[-1], path[i + 1], margin):
            kept.append(path[i])
    kept.append(path[-1])
    return kept


@_kernel
def tighten(solids: Array, chunks: Array, points: Array, margin: float, step: float) -> Array:
    """Pulls a clear path taut, by moving and cutting its corners in ever finer steps."""
    path = [(p[0], p[1], p[2]) for p in points]
    while step > 0.01:
        path = _skip_corners(solids, chunks, path, margin)
        cut = [path[0]]
        for i in range(1, len(path) - 1):
            before, after = cut[-1], path[i + 1]
            corner = _slide(solids, chunks, before, path[i], after, margin, step)
            enter = _between(corner, before, min(0.45, 2 * step / _length(corner, before)))
            leave = _between(corner, after, min(0.45, 2 * step / _length(corner, after)))
            gain = _length(enter, corner) + _length(corner, leave) - _length(enter, leave)
            if gain > 0.01 and _clear(solids, chunks, enter, leave, margin):
                cut.extend([enter, leave])
            else:
                cut.append(corner)
        cut.append(path[-1])
        path, step = cut, step * 0.85
    return np.array(path)


@_kernel
def _slide(
    solids: Array, chunks: Array, a: Vector, corner: Vector, b: Vector, margin: float, step: float
) -> Vector:
    """The corner, moved to wherever on a small lattice shortens the way from a to b."""
    top, bottom = min(a[2], corner[2], b[2]), max(a[2], corner[2], b[2])  # ceiling and ground
    for move in range(27):
        z = min(max(corner[2] + (move % 3 - 1) * step, top), bottom)
        p = corner[0] + (move // 9 - 1) * step, corner[1] + (move // 3 % 3 - 1) * step, z
        if (
            _length(a, p) + _length(p, b) < _length(a, corner) + _length(corner, b)
            and _clear(solids, chunks, a, p, margin)
            and _clear(solids, chunks, p, b, margin)
        ):
            corner = p
    return corner
