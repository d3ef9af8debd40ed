"""The coarse search: which of a ladder of depths explains each patch's flow best.

Once the turn is warped away, a wall facing the camera only grows and slides between two views, so
trying one depth over the whole frame is a cheap resampling by rows and columns.
"""

import math

import cv2
import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_perception.flow.view import PATCH, Lens, Motion, View

BLOCK = PATCH // 2
# Parallax of each rung where it is greatest, in pixels of the half-size image.
RUNGS = np.arange(-1, 21)
LADDER_PX = 1.1 * RUNGS + 0.04 * RUNGS**2
MAX_BASELINE_OVER_DEPTH = 0.6
COST_FLOOR = 6.0  # what image noise leaves of a perfect match, in squared grey levels a block
RIVAL_RATIO = 1.3  # a second depth that fits nearly as well makes a patch ambiguous
RIVAL_DISTANCE_PX = 1.0


def search(current: View, earlier: View, motion: Motion) -> Array:
    """Inverse depth of each patch in 1/m; NaN where two depths fit alike."""
    lens = current.lens.halved()
    height, width = current.half.shape
    turn = lens.matrix @ motion.rotation @ lens.inverse
    derotated = cv2.warpPerspective(
        earlier.half,
        turn,
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    ladder = _ladder(lens, motion.shift)
    costs = _block_costs(current.half, derotated, lens, motion.shift, ladder)
    return _best_rungs(cv2.GaussianBlur(costs, (3, 3), 0), lens, motion.shift, ladder)


def _ladder(lens: Lens, shift: Array) -> Array:
    right, down, ahead = np.abs(shift)
    leverage = math.hypot(lens.fx * right + lens.cx * ahead, lens.fy * down + lens.cy * ahead)
    nearest = min(LADDER_PX[-1] / leverage, MAX_BASELINE_OVER_DEPTH / math.hypot(*shift))
    return LADDER_PX * (nearest / LADDER_PX[-1])


@compiled(fastmath=True)
def _taps(count: int, scale: float, offset: float) -> tuple[Array, Array]:
    """For each pixel along one axis: the source pixel before it, and the next one's weight."""
    first, weight = np.empty(count, np.uint32), np.empty(count, np.float32)
    for i in range(count):
        source = min(max(i * scale + offset, 0.0), count - 1.001)
        first[i] = int(source)
        weight[i] = source - int(source)
    return first, weight


@compiled(fastmath=True)
def _block_costs(image: Array, earlier: Array, lens: Lens, shift: Array, ladder: Array) -> Array:
    """Squared differences less their mean, so that a change of exposure costs nothing."""
    height, width = image.shape
    costs = np.empty((height // BLOCK, width // BLOCK, len(ladder)), np.float32)
    lines, moved = np.empty((BLOCK, width), np.float32), np.empty((BLOCK, width), np.float32)
    sums, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    for rung, inverse_depth in enumerate(ladder):
        scale = 1 / (1 + inverse_depth * shift[2])
        slide_x = lens.cx + scale * (lens.fx * inverse_depth * shift[0] - lens.cx)
        slide_y = lens.cy + scale * (lens.fy * inverse_depth * shift[1] - lens.cy)
        left, across = _taps(width, scale, slide_x)
        top, down = _taps(height, scale, slide_y)
        for row in range(height // BLOCK):
            for k in range(BLOCK):
                y, weight = top[row * BLOCK + k], down[row * BLOCK + k]
                for x in range(width):
                    lines[k, x] = earlier[y, x] + weight * (earlier[y + 1, x] - earlier[y, x])
            for x in range(width):
                before, after, weight = left[x], left[x] + np.uint32(1), across[x]
                for k in range(BLOCK):
                    moved[k, x] = lines[k, before] + weight * (lines[k, after] - lines[k, before])
            for x in range(width):
                total = square = np.float32(0)
                for k in range(BLOCK):
                    difference = moved[k, x] - image[row * BLOCK + k, x]
                    total += difference
                    square += difference * difference
                sums[x], squares[x] = total, square
            for column in range(width // BLOCK):
                total = square = np.float32(0)
                for k in range(BLOCK):
                    total += sums[column * BLOCK + k]
                    square += squares[column * BLOCK + k]
                spread = square - total * total * np.float32(1 / BLOCK**2)
                # The root keeps one strong edge from outvoting its neighbours.
                costs[row, column, rung] = np.sqrt(spread + np.float32(COST_FLOOR))
    return costs


@compiled(error_model="numpy")
def _best_rungs(costs: Array, lens: Lens, shift: Array, ladder: Array) -> Array:
    rows, columns, rungs = costs.shape
    found = np.full((rows, columns), np.nan)
    for row in range(rows):
        for column in range(columns):
            best = 1
            for rung in range(2, rungs):
                best = rung if costs[row, column, rung] < costs[row, column, best] else best
            x, y = (column + 0.5) * BLOCK - 0.5 - lens.cx, (row + 0.5) * BLOCK - 0.5 - lens.cy
            dx, dy = lens.fx * shift[0] - x * shift[2], lens.fy * shift[1] - y * shift[2]
            apart = RIVAL_DISTANCE_PX / math.sqrt(dx * dx + dy * dy + 1e-9)
            if best < rungs - 1 and not _has_rival(costs, row, column, ladder, best, apart):
                before, at, after = (
                    costs[row, column, best - 1] ** 2,
                    costs[row, column, best] ** 2,
                    costs[row, column, best + 1] ** 2,
                )
                between = (before - after) / max(2 * (before - 2 * at + after), 1e-6)
                step = (ladder[best + 1] - ladder[best - 1]) / 2
                found[row, column] = max(ladder[best] + min(max(between, -0.5), 0.5) * step, 0.0)
    return found


@compiled(allocates=False, inner=True)
def _has_rival(costs: Array, row: int, column: int, ladder: Array, best: int, apart: float) -> bool:
    """Whether a separate dip in the cost is nearly as deep as the best."""
    cost = costs[row, column]
    limit = cost[best] * math.sqrt(RIVAL_RATIO)
    for rung in range(1, len(cost) - 1):
        if cost[rung] < limit and abs(ladder[rung] - ladder[best]) > apart:
            lowest_nearby = cost[rung + 1] if rung == 1 else min(cost[rung - 1], cost[rung + 1])
            if cost[rung] <= lowest_nearby:
                return True
    return False
