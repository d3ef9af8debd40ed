"""Colour and true depth from any pose, in any simulator. Only tools on the ground use it."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose

OVERHEAD_M = 1000.0  # so high, with so narrow a lens, that buildings hardly lean
OVERHEAD_FOV_DEG = 15.0


class Shot(NamedTuple):
    rgb: Array
    depth: Array  # planar metres at the size of `rgb`; sky is infinite
    camera: Camera
    pose: Pose
    inside: bool = False  # the camera is within a solid
    stable: bool = True  # false if the camera never reached the pose, or the scene kept changing

    def points(self) -> Array:
        """Where in the world each pixel is: (height, width, 3), not finite for the sky."""
        directions = self.camera.rays(*self.depth.shape) @ self.pose.rotation.T
        with np.errstate(invalid="ignore"):
            return self.pose.position + directions * self.depth[..., None]


class Surveyor(Protocol):
    def look(self, pose: Pose, time_s: float = 0.0) -> Shot:
        """Through the flight's camera, at a time of the flight if anything moves."""

    def look_down(self, x: float, y: float, px_per_m: float) -> Shot:
        """From overhead, with north at the top, and that fine if the simulator can."""


def overhead_camera(px_per_m: float) -> Camera:
    footprint_m = 2 * OVERHEAD_M * math.tan(math.radians(OVERHEAD_FOV_DEG) / 2)
    side = math.ceil(footprint_m * px_per_m)
    return Camera(side, side, OVERHEAD_FOV_DEG)


def downwards(x: float, y: float, altitude_m: float) -> Pose:
    return Pose(np.array([x, y, -altitude_m]), np.array([0.0, -math.pi / 2, 0.0]))
