"""The map: evidence for each voxel of a box that travels with the vehicle.

Voxel (i, j, k) is centred on VOXEL_M * (i, j, k), in NED, and stored at those indices modulo the
array's shape, so moving the box copies nothing. Every other voxel is a node, one metre from the next.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose

VOXEL_M = 0.5
SIDE, LAYERS = 512, 64  # voxels; powers of two
LOWEST_K = -2  # what is lower cannot be told from the ground, nor touched from the lowest path

# Evidence is negative where a voxel was seen to be free, and zero where nothing is known.
FREE, SOLID, CERTAIN = -12, 12, 100

# Each solid voxel adds exp((REACH_M - distance) / SOFTNESS_M) to the nodes in reach. The nearest
# dominates the sum, whose logarithm is thus a clearance; and unlike a minimum, a sum can be undone.
REACH_M, SOFTNESS_M = 2.5, 0.08
_REACH = round(REACH_M / VOXEL_M)
_DISTANCES = VOXEL_M * np.linalg.norm(np.indices((2 * _REACH + 1,) * 3) - _REACH, axis=0)
_CROWDING = np.exp((REACH_M - _DISTANCES) / SOFTNESS_M).astype(np.int64)

FULL_WEIGHT_M = 8.0  # beyond this, a sighting counts for less
THICKNESS_M, THICKNESS_SHARE = 0.5, 0.03  # taken for solid behind a surface


class Trust(NamedTuple):
    """What a kind of depth is worth."""

    hit: float  # evidence from one near sighting of a surface
    miss: float  # against it, from seeing through
    error: float  # as a share of the depth
    most: int  # evidence that it can build up, from near
    overrules: bool  # whether one sighting cancels all earlier looks through a voxel


class Voxels(NamedTuple):
    """The map as kernels take it."""

    evidence: Array
    crowding: Array  # by node
    corner: Array  # the least indices of a voxel in the box; even


class OccupancyMap:
    def __init__(self, position: Array) -> None:
        self.voxels = Voxels(
            np.zeros((SIDE, SIDE, LAYERS), np.int8),
            np.zeros((SIDE // 2, SIDE // 2, LAYERS // 2), np.int64),
            _corner_round(position),
        )

    def follow(self, position: Array) -> None:
        """Centres the box on the vehicle, and forgets what falls out of it."""
        corner, shape = self.voxels.corner, np.array(self.voxels.evidence.shape)
        for axis, new in enumerate(_corner_round(position)):
            if abs(new - corner[axis]) > 2:  # the slack keeps a hover from shifting it to and fro
                low, high = np.zeros(3, np.int64), shape.copy()
                low[axis] = min(new, corner[axis])
                high[axis] = low[axis] + min(abs(new - corner[axis]), shape[axis])
                _weaken(self.voxels, low, high, CERTAIN)
                corner[axis] = new

    def add(self, depth: Array, pose: Pose, camera: Camera, trust: Trust, range_m: float) -> None:
        """Takes in planar depth over a whole frame: NaN is unknown, and infinity is far."""
        known = depth[~np.isnan(depth)]
        if known.size:
            _add(
                self.voxels,
                np.ascontiguousarray(depth, np.float32),
                np.array(pose.position, float),
                pose.rotation,
                camera.width / 2 / camera.focal,
                camera.height / 2 / camera.focal,
                trust,
                min(range_m, 2 * float(known.max()) + THICKNESS_M),
            )

    def block(self, point: Array) -> None:
        """Takes a place for solid, until it is seen through."""
        _store(self.voxels, *_index(point).tolist(), CERTAIN // 2)

    def doubt(self, amount: int) -> None:
        """Takes evidence from every voxel, so that what was seen least well is forgotten."""
        _weaken(self.voxels, np.zeros(3, np.int64), np.array(self.voxels.evidence.shape), amount)


def _index(point: Array) -> Array:
    return np.rint(point / VOXEL_M).astype(np.int64)


def _corner_round(position: Array) -> Array:
    corner = _index(position) // 2 * 2 - np.array([SIDE, SIDE, LAYERS]) // 2
    corner[2] = min(corner[2], -LAYERS)  # none of the box is spent underground
    return corner


@njit(cache=True, error_model="numpy")
def _add(
    voxels: Voxels,
    depth: Array,
    position: Array,
    rotation: Array,
    half_width: float,
    half_height: float,
    trust: Trust,
    range_m: float,
) -> None:
    """Compares each voxel in view with the depth that was measured in its direction."""
    rows, columns = depth.shape
    evidence, corner = voxels.evidence, voxels.corner
    # Body coordinates, scaled so that the view is where neither right nor down exceeds ahead.
    axes = rotation / np.array([1.0, half_width, half_height])
    step_ahead, step_right, step_down = VOXEL_M * axes[2]
    span = int(range_m / VOXEL_M)
    centre_i, centre_j = round(position[0] / VOXEL_M), round(position[1] / VOXEL_M)
    for i in range(centre_i - span, centre_i + span + 1):
        for j in range(centre_j - span, centre_j + span + 1):
            north, east = i * VOXEL_M - position[0], j * VOXEL_M - position[1]
            if north * north + east * east > range_m * range_m:
                continue
            ahead = north * axes[0, 0] + east * axes[1, 0] - position[2] * axes[2, 0]
            right = north * axes[0, 1] + east * axes[1, 1] - position[2] * axes[2, 1]
            down = north * axes[0, 2] + east * axes[1, 2] - position[2] * axes[2, 2]
            span_k = float(corner[2]), float(min(corner[2] + LAYERS - 1, LOWEST_K))
            span_k = _where_positive(span_k, ahead - right, step_ahead - step_right)
            span_k = _where_positive(span_k, ahead + right, step_ahead + step_right)
            span_k = _where_positive(span_k, ahead - down, step_ahead - step_down)
            span_k = _where_positive(span_k, ahead + down, step_ahead + step_down)
            if span_k[0] > span_k[1]:
                continue
            for k in range(math.ceil(span_k[0]), math.floor(span_k[1]) + 1):
                distance = max(ahead + k * step_ahead, 1e-6)
                inverse = 1 / distance
                row = int((1 + (down + k * step_down) * inverse) * rows / 2)
                column = int((1 + (right + k * step_right) * inverse) * columns / 2)
                measured = depth[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)]
                old = evidence[i & (SIDE - 1), j & (SIDE - 1), k & (LAYERS - 1)]
                new = _revised(old, distance, measured, min(1.0, FULL_WEIGHT_M * inverse), trust)
                if (new >= SOLID) != (old >= SOLID):
                    _store(voxels, i, j, k, new)
                else:
                    evidence[i & (SIDE - 1), j & (SIDE - 1), k & (LAYERS - 1)] = new


@njit(cache=True, error_model="numpy", inline="always")
def _where_positive(span: tuple[float, float], value: float, slope: float) -> tuple[float, float]:
    """The part of a span of k in which value + slope * k is positive."""
    if slope > 0:
        return max(span[0], -value / slope), span[1]
    if slope < 0:
        return span[0], min(span[1], -value / slope)
    return span if value > 0 else (1.0, 0.0)


@njit(cache=True, inline="always")
def _revised(old: int, distance: float, measured: float, nearness: float, trust: Trust) -> int:
    """A voxel's evidence after one look. A measurement of NaN meets neither condition."""
    if distance < measured * (1 - trust.error) - VOXEL_M / 2:
        return max(old - int(trust.miss * nearness + 1), FREE)
    if -VOXEL_M / 2 <= distance - measured <= THICKNESS_M + THICKNESS_SHARE * distance:
        raised = (max(old, 0) if trust.overrules else old) + int(trust.hit * nearness + 0.5)
        return max(old, min(raised, int(trust.most * nearness) + SOLID // 2))
    return old


@njit(cache=True)
def _weaken(voxels: Voxels, low: Array, high: Array, amount: int) -> None:
    evidence = voxels.evidence
    for i in range(low[0], high[0]):
        for j in range(low[1], high[1]):
            for k in range(low[2], high[2]):
                old = evidence[i & (SIDE - 1), j & (SIDE - 1), k & (LAYERS - 1)]
                if old:
                    _store(voxels, i, j, k, old - min(max(old, -amount), amount))


@njit(cache=True)
def _store(voxels: Voxels, i: int, j: int, k: int, new: int) -> None:
    """Sets a voxel's evidence, and keeps the crowding of the nodes round it in step."""
    place = i & (SIDE - 1), j & (SIDE - 1), k & (LAYERS - 1)
    change = int(new >= SOLID) - int(voxels.evidence[place] >= SOLID)
    voxels.evidence[place] = new
    if not change:
        return
    crowding = voxels.crowding
    for a in range((i - _REACH) & 1, 2 * _REACH + 1, 2):
        for b in range((j - _REACH) & 1, 2 * _REACH + 1, 2):
            x, y = ((i - _REACH + a) & (SIDE - 1)) >> 1, ((j - _REACH + b) & (SIDE - 1)) >> 1
            for c in range((k - _REACH) & 1, 2 * _REACH + 1, 2):
                z = ((k - _REACH + c) & (LAYERS - 1)) >> 1
                crowding[x, y, z] += change * _CROWDING[a, b, c]
