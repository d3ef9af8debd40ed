"""Mends the two kinds of depth before they enter the map."""

import math

import cv2
import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.runtime.kernels import compiled

GROUND_M = 0.7  # a lower point may be the ground
UPRIGHT_M, UPRIGHT_RANGE_M = 2.5, 18.0

COMPARABLE_M = 30.0  # beyond it, neither depth is good enough to correct the other
LEAST_PAIRS = 40
SCALE_MEMORY = 0.7  # the share of the old scale that outlives a frame
SAME_SURFACE = 1.6  # depths that differ by a greater factor are of different things
NEIGHBOURHOOD = 0.06  # of the frame's width
LEAST_SUPPORT = 0.1  # where a smaller share of the neighbours has both depths, the correction fades
MUCH_NEARER = 1.3


def upright(motion: Array, pose: Pose, camera: Camera) -> Array:
    """Guesses for cells with no depth: what stands clear of the ground, just over or under them.

    Motion finds a trunk or a pole only in pieces, and the gaps between them are no way through.
    """
    across, high = camera.width / camera.focal, camera.height / camera.focal
    return _upright(motion, pose.altitude, pose.rotation[2], across, high)


@compiled()
def _upright(motion: Array, altitude: float, downward: Array, across: float, high: float) -> Array:
    rows, columns = motion.shape
    guessed = np.full(motion.shape, np.nan, np.float32)
    for row in range(rows):
        for column in range(columns):
            depth = motion[row, column]
            right, down = (
                ((column + 0.5) / columns - 0.5) * across,
                ((row + 0.5) / rows - 0.5) * high,
            )
            slope = downward[0] + right * downward[1] + down * downward[2]
            if depth < UPRIGHT_RANGE_M and altitude - depth * slope > GROUND_M:
                reach = int(UPRIGHT_M / (depth * high / rows))
                for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
                    if np.isnan(motion[other, column]):
                        guessed[other, column] = np.fmin(guessed[other, column], depth)
    return guessed


class Calibration:
    """Corrects the network's depth by what motion measured in the same frame."""

    def __init__(self) -> None:
        self._log_scale = 0.0

    def supplement(self, network: Array, motion: Array) -> Array:
        """The corrected depth where motion has none, or a much greater one; NaN elsewhere."""
        motion = _resized(motion, network.shape)
        depth = network * np.exp(self._log_correction(network, motion))
        depth[motion < MUCH_NEARER * depth] = np.nan
        return depth

    def _log_correction(self, network: Array, motion: Array) -> Array:
        """One scale for the frame, which holds through a hover, and a local part on top."""
        paired = (motion < COMPARABLE_M) & np.isfinite(network)
        log_ratio = np.zeros(network.shape, np.float32)
        log_ratio[paired] = ratios = np.log(motion[paired] / network[paired])
        if len(ratios) >= LEAST_PAIRS:
            scale = float(np.sort(ratios)[len(ratios) // 2])
            self._log_scale = SCALE_MEMORY * self._log_scale + (1 - SCALE_MEMORY) * scale
        residual = log_ratio - self._log_scale
        support = (paired & (np.abs(residual) < math.log(SAME_SURFACE))).astype(np.float32)
        return self._log_scale + _blurred(residual * support) / (_blurred(support) + LEAST_SUPPORT)


def _blurred(grid: Array) -> Array:
    return cv2.GaussianBlur(grid, (0, 0), NEIGHBOURHOOD * grid.shape[1])


def _resized(depth: Array, shape: tuple[int, ...]) -> Array:
    if not depth.size:
        return np.full(shape, np.nan, np.float32)
    return cv2.resize(depth, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
