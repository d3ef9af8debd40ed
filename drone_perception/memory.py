"""Remembers obstacle points, because a forward camera loses sight of what it flies past.

Each frame is compared with the points in its view. A point that it sees again passes its support
to the new measurement, one that it sees through loses support, and the rest only grow older.
"""

import cmath
import math

import cv2
import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.runtime.kernels import compiled
from drone_core.settings import Settings

CAPACITY = 12_000  # points; the oldest go first
TRUSTED = 2  # sightings before a point counts, since one alone is often a false match
CERTAIN = 6  # support stops growing here, so that three clear views erase anything
SAME_SHARE, SAME_M = 0.15, 0.3  # two depths this close are one surface
NEAR_M, NEAR_AGEING = 4.0, 0.25  # what is close by is the worst thing to forget
GROUND_Z = -0.5  # the motor stage keeps off the ground by altitude, and needs no points for it


class ObstacleMemory:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.memory
        self._frames = settings.run.cycles(settings.memory.frames)
        self._points = np.empty((0, 5))  # north, east, down, support, frames since it was seen

    def update(self, pose: Pose, camera: Camera, measured: Array, nearest: Array) -> Array:
        """Takes in every frame, even with empty grids, and gives the trusted points.

        `nearest` includes what is presumed, which adds points but sees through none.
        """
        self._points, trusted = _update(
            self._points,
            measured,
            nearest,
            np.array(pose.position, float),
            pose.rotation,
            camera.width / camera.focal,
            camera.height / camera.focal,
            float(self._settings.range_m),
            self._frames / CERTAIN,
        )
        return trusted

    def by_strip(self, pose: Pose, camera: Camera, strips: int) -> Array:
        """Across the view, the level depth of the nearest point at about the camera's height."""
        span = camera.width / camera.focal
        offsets = self._points[self._points[:, 3] >= TRUSTED, :3] - pose.position
        level = (offsets[:, 0] + 1j * offsets[:, 1]) * cmath.rect(1, -pose.attitude[2])
        level = level[(abs(level.imag) < span / 2 * level.real) & (abs(offsets[:, 2]) < NEAR_M)]
        nearest = np.full(strips, np.inf)
        np.minimum.at(
            nearest, ((level.imag / level.real / span + 0.5) * strips).astype(int), level.real
        )
        return cv2.erode(
            nearest, np.ones(2 * (strips // 10) + 1)
        ).ravel()  # near points lie far apart


@compiled()
def _update(
    old: Array,
    measured: Array,
    depth: Array,
    position: Array,
    rotation: Array,
    span_right: float,
    span_down: float,
    range_m: float,
    frames_per_sighting: float,
) -> tuple[Array, Array]:
    """The points after this frame, and the positions of the trusted ones."""
    rows, columns = depth.shape
    points = np.empty((len(old) + depth.size, 5))
    inherited = np.zeros((rows, columns))
    count = 0
    for index in range(max(0, len(old) - CAPACITY), len(old)):
        ahead, right, down = _in_body(old, index, position, rotation)
        squared_m = ahead * ahead + right * right + down * down
        ageing = NEAR_AGEING if squared_m < NEAR_M**2 else 1.0
        support, age = old[index, 3], old[index, 4] + ageing
        if ahead > 0.1:
            row = math.floor((down / ahead / span_down + 0.5) * rows)
            column = math.floor((right / ahead / span_right + 0.5) * columns)
            if 0 <= row < rows and 0 <= column < columns:
                tolerance = SAME_M + SAME_SHARE * ahead
                if abs(depth[row, column] - ahead) <= tolerance:
                    inherited[row, column] = max(inherited[row, column], support)
                    continue
                if _seen_through(measured, row, column, ahead + tolerance):
                    support -= 2
        if squared_m <= range_m**2 and age <= support * frames_per_sighting:
            for axis in range(3):
                points[count, axis] = old[index, axis]
            points[count, 3], points[count, 4] = support, age
            count += 1
    for row in range(rows):
        for column in range(columns):
            if not depth[row, column] <= range_m:  # also when it is NaN
                continue
            right = ((column + 0.5) / columns - 0.5) * span_right
            down = ((row + 0.5) / rows - 0.5) * span_down
            for axis in range(3):
                ray = rotation[axis, 0] + rotation[axis, 1] * right + rotation[axis, 2] * down
                points[count, axis] = position[axis] + ray * depth[row, column]
            if points[count, 2] < GROUND_Z:
                points[count, 3], points[count, 4] = min(inherited[row, column] + 1, CERTAIN), 0
                count += 1
    return points[:count], _trusted(points[:count])


@compiled(allocates=False, inner=True)
def _in_body(
    points: Array, index: int, position: Array, rotation: Array
) -> tuple[float, float, float]:
    x, y = points[index, 0] - position[0], points[index, 1] - position[1]
    z = points[index, 2] - position[2]
    return (
        rotation[0, 0] * x + rotation[1, 0] * y + rotation[2, 0] * z,
        rotation[0, 1] * x + rotation[1, 1] * y + rotation[2, 1] * z,
        rotation[0, 2] * x + rotation[1, 2] * y + rotation[2, 2] * z,
    )


@compiled(allocates=False, inner=True)
def _seen_through(depth: Array, row: int, column: int, beyond_m: float) -> bool:
    """The cells around must agree, or edges and poles would wear away."""
    if not depth[row, column] > beyond_m:
        return False
    for near_row in range(max(0, row - 1), min(depth.shape[0], row + 2)):
        for near_column in range(max(0, column - 1), min(depth.shape[1], column + 2)):
            if depth[near_row, near_column] <= beyond_m:
                return False
    return True


@compiled()
def _trusted(points: Array) -> Array:
    trusted = np.empty((len(points), 3))
    count = 0
    for index in range(len(points)):
        if points[index, 3] >= TRUSTED:
            for axis in range(3):
                trusted[count, axis] = points[index, axis]
            count += 1
    return trusted[:count]
