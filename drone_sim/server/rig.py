"""The drone's cameras as settings.json declares them, and the pictures that they take."""

import math
import threading
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_sim.airsim.protocol import ImageType, to_attitude
from drone_sim.airsim.settings_file import BUILT_IN_CAMERAS, CameraBlock, SettingsFile
from drone_sim.render import Renderer
from drone_sim.scene import Scene
from drone_sim.server.rpc import CallError

SKY_M = 10_000.0
DEPTH_VIS_M = 100.0  # shown as white
VIEWPORT_FOV_DEG = 89.90362  # of a camera whose field of view no call has set
KEPT_RENDERERS = 8
BUILT_IN_MOUNTS = {
    "front_center": CameraBlock(X=0.46),
    "front_right": CameraBlock(X=0.46, Y=0.12),
    "front_left": CameraBlock(X=0.46, Y=-0.12),
    "bottom_center": CameraBlock(Pitch=-90),
    "back_center": CameraBlock(X=-0.46, Yaw=180),
}


class Rig:
    def __init__(self, scene: Scene, settings: SettingsFile) -> None:
        self._settings = settings
        self.lighting = "world"
        self._zooms: dict[str, float] = {}
        self._rendering = threading.Lock()
        self._renderer = lru_cache(KEPT_RENDERERS)(lambda *looks: Renderer(scene, *looks))

    def warm_up(self) -> None:
        for name in {"front_center", *self._settings.vehicle.cameras}:
            for kind in (ImageType.SCENE, ImageType.DEPTH_PLANAR):
                self.picture(name, kind, Pose.at(0, 0, 0))

    def pose(self, name: str, body: Pose) -> Pose:
        declared = self._settings.vehicle.cameras.get(self._known(name))
        mount = (declared or BUILT_IN_MOUNTS[BUILT_IN_CAMERAS[name]]).pose
        x, y, z, w = Rotation.from_matrix(body.rotation @ mount.rotation).as_quat()
        return Pose(body.position + body.rotation @ mount.position, to_attitude(w, x, y, z))

    def optics(self, name: str, kind: ImageType) -> Camera:
        camera = self._settings.optics(self._known(name), kind)
        return replace(camera, fov_deg=self._zooms.get(name, camera.fov_deg))

    def zoom(self, name: str, fov_deg: float) -> None:
        self._zooms[self._known(name)] = fov_deg

    def viewport_fov_deg(self, name: str) -> float:
        return self._zooms.get(name, VIEWPORT_FOV_DEG)

    def picture(self, name: str, kind: ImageType, pose: Pose) -> Array:
        """RGB as uint8, or one channel at the half precision that Unreal reads back."""
        camera = self.optics(name, kind)
        with self._rendering:
            renderer = self._renderer(camera, self.lighting)
            if kind is ImageType.SCENE:
                return renderer.colour(pose)
            depth = np.minimum(renderer.depth(pose), SKY_M)
        if kind is not ImageType.DEPTH_PLANAR:
            depth *= np.linalg.norm(camera.rays(*depth.shape), axis=-1)
        if kind is ImageType.DEPTH_VIS:
            depth = np.minimum(depth / DEPTH_VIS_M, 1)
        return np.minimum(depth, np.finfo(np.float16).max).astype(np.float16)

    def projection(self, name: str) -> list[list[float]]:
        """Unreal's matrix for the colour capture, from NED axes, with its near plane at 10 cm."""
        camera = self.optics(name, ImageType.SCENE)
        zoom = 1 / math.tan(math.radians(camera.fov_deg) / 2)
        upward = -zoom * camera.width / camera.height
        return np.array([[0, zoom, 0, 0], [0, 0, upward, 0], [0, 0, 0, 10], [-1, 0, 0, 0]]).tolist()

    def _known(self, name: str) -> str:
        if not self._settings.has_camera(name):
            raise CallError(f"there is no camera '{name}', and asking for it can crash Unreal")
        return name
