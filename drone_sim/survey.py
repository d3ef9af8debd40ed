"""Colour and true depth from any pose, in either simulator. Only tools on the ground use it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.settings import Settings
from drone_sim.embedded.vehicle import camera_of
from drone_sim.render.render import Renderer
from drone_sim.world.scene import Scene
from drone_sim.world.world import World

if TYPE_CHECKING:
    from drone_sim.airsim.survey import AirSimSurveyor

OVERHEAD_M = 1000.0  # so high, with so narrow a lens, that buildings hardly lean
OVERHEAD_FOV_DEG = 15.0
INSIDE_M = 0.3  # AirSim has no test for a camera in a solid, but then all it sees is this near
LOADING_M = 40.0  # Unreal loads its scenery only round a camera that comes near


class Shot(NamedTuple):
    rgb: Array
    depth: Array  # planar metres at the size of `rgb`; sky is infinite
    camera: Camera
    pose: Pose
    inside: bool = False  # the camera is within a solid
    stable: bool = True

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


class EmbeddedSurveyor:
    def __init__(self, world: World, settings: Settings) -> None:
        self._scene, self._camera = Scene(world, settings.embedded.traffic), camera_of(settings)
        self._renderer = Renderer(self._scene, self._camera, settings.embedded.lighting)

    def look(self, pose: Pose, time_s: float = 0.0) -> Shot:
        rgb, depth = self._renderer.render(pose, time_s)
        return Shot(rgb, depth, self._camera, pose, self._scene.clearance(pose.position) <= 0)

    def look_down(self, x: float, y: float, px_per_m: float) -> Shot:
        footprint_m = 2 * OVERHEAD_M * math.tan(math.radians(OVERHEAD_FOV_DEG) / 2)
        side = math.ceil(footprint_m * px_per_m)
        camera, pose = Camera(side, side, OVERHEAD_FOV_DEG), downwards(x, y, OVERHEAD_M)
        return Shot(*Renderer(self._scene, camera, haze=False).render(pose), camera, pose)


class RemoteSurveyor:
    def __init__(self, airsim: "AirSimSurveyor") -> None:
        self._airsim = airsim

    def look(self, pose: Pose, time_s: float = 0.0) -> Shot:
        return self._capture(pose)

    def look_down(self, x: float, y: float, px_per_m: float) -> Shot:
        self._capture(downwards(x, y, LOADING_M))
        return self._capture(downwards(x, y, OVERHEAD_M), OVERHEAD_FOV_DEG)

    def _capture(self, pose: Pose, fov_deg: float | None = None) -> Shot:
        rgb, depth, camera, stable = self._airsim.capture(pose, fov_deg)
        return Shot(rgb, depth, camera, pose, bool(np.median(depth) < INSIDE_M), stable)


@contextmanager
def open_surveyor(world: World | None, settings: Settings) -> Iterator[Surveyor]:
    """In a world of the embedded simulator or, given none, in the level that AirSim has open."""
    if world is not None:
        yield EmbeddedSurveyor(world, settings)
        return
    from drone_sim.airsim.survey import AirSimSurveyor

    with AirSimSurveyor(settings) as airsim:
        yield RemoteSurveyor(airsim)


def downwards(x: float, y: float, altitude_m: float) -> Pose:
    return Pose(np.array([x, y, -altitude_m]), np.array([0.0, -math.pi / 2, 0.0]))
