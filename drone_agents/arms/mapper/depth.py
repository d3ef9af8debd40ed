"""Mends the depth from motion before it enters the map."""

import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.runtime.kernels import compiled

GROUND_M = 0.7  # a lower point may be the ground
UPRIGHT_M, UPRIGHT_RANGE_M = 2.5, 18.0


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
