"""A frame made ready for matching, and the motion between two of them.

Everything in this package uses optical axes: x right, y down, z ahead.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from drone_core.camera import Frame, decode_grey
from drone_core.geometry import Array, Pose

PATCH = 8  # pixels on a side of the patch behind one value of the depth grid
PATCHES_ON_LONG_SIDE = 40
SMOOTHING = np.array([0.25, 0.5, 0.25], np.float32)
GREY_BY_REDUCTION = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}


class Lens(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float

    def halved(self) -> "Lens":
        return Lens(self.fx / 2, self.fy / 2, (self.cx - 0.5) / 2, (self.cy - 0.5) / 2)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    @property
    def inverse(self) -> Array:
        fx, fy, cx, cy = self
        return np.array([[1 / fx, 0.0, -cx / fx], [0.0, 1 / fy, -cy / fy], [0.0, 0.0, 1.0]])


class Motion(NamedTuple):
    """A point p of the current view lies at rotation @ (p + shift) in the earlier one."""

    rotation: Array
    shift: Array  # m


@dataclass(frozen=True, eq=False)
class View:
    stamp_ns: int
    position: Array
    axes: Array  # optical to world
    lens: Lens
    grey: Array  # uint8, a whole number of patches each way
    image: Array  # the same as float32, smoothed
    half: Array  # the same at half the size

    @classmethod
    def of(cls, frame: Frame) -> "View":
        """Raises ValueError if the frame holds no picture, or no pose."""
        if not math.isfinite(frame.pose.position.sum() + frame.pose.attitude.sum()):
            raise ValueError("the frame's pose is not finite")
        camera = frame.camera
        long_side = max(camera.width, camera.height)
        patch_px = max(long_side / PATCHES_ON_LONG_SIDE, PATCH)
        width = max(round(camera.width / patch_px), 2) * PATCH
        height = max(round(camera.height / patch_px), 2) * PATCH
        grey = cv2.resize(_decode(frame.jpeg, patch_px / PATCH), (width, height))
        image = cv2.sepFilter2D(grey, cv2.CV_32F, SMOOTHING, SMOOTHING)
        half = cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        fx, fy = camera.focal * width / camera.width, camera.focal * height / camera.height
        lens = Lens(fx, fy, (width - 1) / 2, (height - 1) / 2)
        return cls(frame.stamp_ns, frame.pose.position, _axes(frame.pose), lens, grey, image, half)

    def taken_at(self, pose: Pose) -> "View":
        return replace(self, position=pose.position, axes=_axes(pose))

    def corners(self, most: int) -> Array:
        """Pixels that are good to follow, spread over the frame: (n, 2)."""
        apart = 0.45 * math.sqrt(self.half.size / most)
        found = cv2.goodFeaturesToTrack(self.half, most, 0.002, apart)
        return np.empty((0, 2)) if found is None else 2 * found[:, 0] + 0.5

    @property
    def time_s(self) -> float:
        return self.stamp_ns / 1e9

    @property
    def ahead(self) -> Array:
        return self.axes[:, 2]

    def motion_since(self, earlier: "View") -> Motion:
        return Motion(earlier.axes.T @ self.axes, (self.position - earlier.position) @ self.axes)


def motion_between(now: Pose, earlier: Pose) -> Motion:
    axes = _axes(now)
    return Motion(_axes(earlier).T @ axes, (now.position - earlier.position) @ axes)


def _axes(pose: Pose) -> Array:
    return pose.rotation.take((1, 2, 0), axis=1)


def _decode(jpeg: bytes, excess: float) -> Array:
    """Lets the decoder drop as much of the excess size as it can, which is far quicker."""
    modes = (mode for reduction, mode in GREY_BY_REDUCTION.items() if reduction <= excess)
    return decode_grey(jpeg, next(modes, cv2.IMREAD_GRAYSCALE))
