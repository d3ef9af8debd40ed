"""Colour and true depth from any pose in an AirSim level, for the bench and for maps."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Self

import cv2
import numpy as np

from drone_core.errors import InfrastructureError
from drone_core.geometry import Pose
from drone_core.settings import Settings
from drone_sim.airsim import preparation
from drone_sim.airsim.cameras import Picture, RemoteCamera
from drone_sim.airsim.connection import Connection
from drone_sim.airsim.lock import simulator_lock
from drone_sim.airsim.protocol import ImageType, degrees_apart
from drone_sim.survey import OVERHEAD_FOV_DEG, OVERHEAD_M, Shot, downwards

MAX_CAPTURES = 6
TICK_S = 0.005  # AirSim runs at least one frame, and the drone falls meanwhile
POSE_TOLERANCE_M = 0.1
POSE_TOLERANCE_DEG = 1.0
DEPTH_TOLERANCE = 0.02
STEADY_SHARE = 0.98  # leaves move in the wind
INSIDE_M = 0.3  # AirSim has no test for a camera in a solid, but then all it sees is this near
LOADING_M = 40.0  # Unreal loads its scenery only round a camera that comes near


class AirSimSurveyor:
    """Holds the simulator's lock until it is closed."""

    def __init__(self, settings: Settings) -> None:
        airsim = settings.airsim
        with ExitStack() as opened:
            opened.enter_context(simulator_lock(settings))
            self._connection = opened.enter_context(Connection(airsim, airsim.capture_timeout_s))
            self._eye = RemoteCamera(self._connection, airsim.camera)
            preparation.reset(self._connection)
            preparation.light(self._eye, settings)
            self._offset = self._eye.require_fit().offset
            self.camera = self._eye.optics()
            self._opened = opened.pop_all()

    def look(self, pose: Pose, time_s: float = 0.0) -> Shot:
        return self.capture(pose)

    def look_down(self, x: float, y: float, px_per_m: float) -> Shot:
        self.capture(downwards(x, y, LOADING_M))
        return self.capture(downwards(x, y, OVERHEAD_M), OVERHEAD_FOV_DEG)

    def capture(self, pose: Pose, fov_deg: float | None = None) -> Shot:
        """From the camera at `pose`, with the flight's field of view unless another is given."""
        camera = replace(self.camera, fov_deg=fov_deg or self.camera.fov_deg)
        with ExitStack() as undo:
            self._connection.call("simPause", True)
            undo.callback(self._connection.call, "simPause", False)
            if camera != self.camera:
                self._eye.zoom_to(camera.fov_deg)
                undo.callback(self._eye.zoom_to, self.camera.fov_deg)
            colour, depth, stable = self._settled_pictures(pose)
        size = camera.width, camera.height
        full_depth = cv2.resize(depth.pixels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        inside = bool(np.median(full_depth) < INSIDE_M)
        return Shot(colour.pixels, full_depth, camera, pose, inside, stable)

    def _settled_pictures(self, pose: Pose) -> tuple[Picture, Picture, bool]:
        """The first frames after a teleport can show the old place, or a level still loading."""
        body = Pose(pose.position - pose.rotation @ self._offset, pose.attitude)
        earlier: Picture | None = None
        for _ in range(MAX_CAPTURES):
            preparation.place(self._connection, body)
            self._connection.call("simContinueForTime", TICK_S)
            colour, depth = self._eye.insist(ImageType.SCENE, ImageType.DEPTH_PLANAR)
            arrived = _is_at(depth.pose, pose)
            if arrived and earlier and _is_steady(earlier, depth):
                return colour, depth, True
            earlier = depth if arrived else None
        return colour, depth, False

    def close(self) -> None:
        with self._opened, suppress(InfrastructureError):
            self._connection.call("reset")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _is_at(seen: Pose, wanted: Pose) -> bool:
    near = np.linalg.norm(seen.position - wanted.position) <= POSE_TOLERANCE_M
    return bool(near) and degrees_apart(seen, wanted) <= POSE_TOLERANCE_DEG


def _is_steady(first: Picture, second: Picture) -> bool:
    same = np.isclose(first.pixels, second.pixels, rtol=DEPTH_TOLERANCE, equal_nan=True)
    return bool(same.mean() >= STEADY_SHARE)
