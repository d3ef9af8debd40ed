"""Kernels that search for the shortest way between solids, and pull it taut."""

import heapq

import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_sim.world.distance import Vector, between, inner, kernel, length, nearest, way_out

GAP_STEP_M = 0.05  # between the points of a path at which its gap is measured
PROBE_M = 0.4  # a radius
allocating = compiled(error_model="numpy")


@inner
def _clear(solids: Array, chunks: Array, a: Vector, b: Vector, margin: float) -> bool:
    return nearest(solids, chunks, a, b, margin, margin)[1] < 0


@inner
def _node_point(node: int, corner: Vector, shape: tuple[int, int, int], cell: float) -> Vector:
    i, j, k = node // (shape[1] * shape[2]), node // shape[2] % shape[1], node % shape[2]
    return corner[0] + i * cell, corner[1] + j * cell, corner[2] + k * cell


@allocating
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
        if length(here, goal) < 2 * cell and _clear(solids, chunks, here, goal, margin):
            path.append(here)
            while node != first:
                node = parent[node]
                path.append(_node_point(node, corner, shape, cell))
            break
        source = _node_point(parent[node], corner, shape, cell)
        for other in around:
            there = _node_point(other, corner, shape, cell)
            through = cost[parent[node]] + length(source, there)
            if not closed[other] and through < cost[other] - 1e-9:
                cost[other], parent[other] = through, parent[node]
                heapq.heappush(queue, (through + length(there, goal), other))
    return path


@allocating
def _skip_corners(solids: Array, chunks: Array, path: list[Vector], margin: float) -> list[Vector]:
    kept = [path[0]]
    for i in range(1, len(path) - 1):
        if not _clear(solids, chunks, kept[-1], path[i + 1], margin):
            kept.append(path[i])
    kept.append(path[-1])
    return kept


@allocating
def tighten(solids: Array, chunks: Array, points: Array, margin: float, step: float) -> Array:
    """Pulls a clear path taut, by moving and cutting its corners in ever finer steps."""
    path = [(p[0], p[1], p[2]) for p in points]
    while step > 0.01:
        path = _skip_corners(solids, chunks, path, margin)
        cut = [path[0]]
        for i in range(1, len(path) - 1):
            before, after = cut[-1], path[i + 1]
            corner = _slide(solids, chunks, before, path[i], after, margin, step)
            enter = between(corner, before, min(0.45, 2 * step / length(corner, before)))
            leave = between(corner, after, min(0.45, 2 * step / length(corner, after)))
            gain = length(enter, corner) + length(corner, leave) - length(enter, leave)
            if gain > 0.01 and _clear(solids, chunks, enter, leave, margin):
                cut.extend([enter, leave])
            else:
                cut.append(corner)
        cut.append(path[-1])
        path, step = cut, step * 0.85
    return np.array(path)


@inner
def _slide(
    solids: Array, chunks: Array, a: Vector, corner: Vector, b: Vector, margin: float, step: float
) -> Vector:
    """The corner, moved to wherever on a small lattice shortens the way from a to b."""
    top, bottom = min(a[2], corner[2], b[2]), max(a[2], corner[2], b[2])  # ceiling and ground
    for move in range(27):
        z = min(max(corner[2] + (move % 3 - 1) * step, top), bottom)
        p = corner[0] + (move // 9 - 1) * step, corner[1] + (move // 3 % 3 - 1) * step, z
        if (
            length(a, p) + length(p, b) < length(a, corner) + length(corner, b)
            and _clear(solids, chunks, a, p, margin)
            and _clear(solids, chunks, p, b, margin)
        ):
            corner = p
    return corner


@kernel
def graze(
    solids: Array, chunks: Array, path: Array, at: Array, balls: Array, top: float, margin: float
) -> None:
    """Shortens a clear path by moving its points `at`, each within its ball: x, y, z, radius."""
    step = 0.0
    for index in range(len(at)):
        step = max(step, balls[index, 3])
    while step > 0.002:
        for index in range(len(at)):
            row, (x, y, z), radius = at[index], _row(balls, index), balls[index, 3]
            last = row == len(path) - 1
            a, here = _row(path, row - 1), _row(path, row)
            b = here if last else _row(path, row + 1)
            least = length(a, here) + length(here, b)
            for move in range(27):
                p = (
                    here[0] + (move // 9 - 1) * step,
                    here[1] + (move // 3 % 3 - 1) * step,
                    min(max(here[2] + (move % 3 - 1) * step, top), 0.0),
                )
                p = between((x, y, z), p, min(1.0, radius / length((x, y, z), p)))
                b = p if last else b
                if (
                    length(a, p) + length(p, b) < least - 1e-9
                    and _clear(solids, chunks, a, p, margin)
                    and _clear(solids, chunks, p, b, margin)
                ):
                    here, least = p, length(a, p) + length(p, b)
            path[row, 0], path[row, 1], path[row, 2] = here
        step *= 0.9


@inner
def _row(path: Array, row: int) -> Vector:
    return path[row, 0], path[row, 1], path[row, 2]


@kernel
def narrowest(solids: Array, chunks: Array, a: Vector, b: Vector, widest: float) -> float:
    """The least gap that a segment passes through, or `widest` if that is less.

    The gap at a point is measured from the nearest solid straight across to the next, with a
    probe a little smaller than the body: wide enough to find a pole, and never caught on a seam.
    """
    span, along = max(length(a, b), 1e-9), 0.0
    while along <= span:
        p = between(a, b, along / span)
        room, row = nearest(solids, chunks, p, p, widest, 0.0)
        along += max(GAP_STEP_M, room - widest / 2)
        if row < 0 or 2 * room >= widest:
            continue
        out = way_out(solids, row, p)[1]
        across = p[0] + out[0], p[1] + out[1], p[2] + out[2]
        free, gap = room, widest
        while widest - free > 0.001:
            if _clear(solids, chunks, p, between(p, across, gap - room - PROBE_M), PROBE_M):
                free = gap
            else:
                widest = gap
            gap = (free + widest) / 2
    return widest
