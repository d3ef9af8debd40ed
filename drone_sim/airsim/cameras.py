"""Pictures from AirSim: checked, in RGB, and each with the pose that it was taken from."""

import math
from dataclasses import dataclass
from typing import Any

import cosysairsim
import cv2
import numpy as np

from drone_core.camera import Camera
from drone_core.errors import InfrastructureError, InputError
from drone_core.files.documents import suggest
from drone_core.geometry import Array, Pose
from drone_sim.airsim.connection import Connection
from drone_sim.airsim.protocol import Dialect, ImageType, degrees_apart, to_pose

ATTEMPTS = 2  # an empty image is usually followed by a good one
SETUP_ATTEMPTS = 5
SKY_M = 2000.0  # AirSim's sky is a dome, at a distance that depends on the level
FOV_TOLERANCE_DEG = 0.5
MAX_OFFSET_M = 0.6  # the built-in camera is at the nose, 0.46 m ahead
MAX_TILT_DEG = 2.0


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array  # RGB, or planar depth in metres with inf for sky and NaN for unknown
    pose: Pose  # of the camera
    stamp_ns: int


@dataclass(frozen=True, eq=False)
class Mount:
    """How a camera sits on the body."""

    offset: Array  # forward, right, down in metres
    tilt_deg: float

    @property
    def distance_m(self) -> float:
        return float(np.linalg.norm(self.offset))

    @property
    def fault(self) -> str:
        """Why the camera's pose cannot stand for the drone's; empty if it can."""
        if self.distance_m <= MAX_OFFSET_M and self.tilt_deg <= MAX_TILT_DEG:
            return ""
        return (
            f"it is {self.distance_m:.2f} m from the body's centre and turned by "
            f"{self.tilt_deg:.0f}°; set its X, Y, Z, Roll, Pitch and Yaw to 0 in settings.json"
        )


class RemoteCamera:
    """One of the vehicle's cameras. Images can hang alone, so give it a connection of its own."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection, self.name = connection, name
        self.last_failure = ""
        if not connection.settings_file.has_camera(name):  # asking about it would crash Unreal
            known = sorted({"front_center", *connection.settings_file.vehicle.cameras})
            raise InputError(
                f"airsim.camera: {connection.name} has no camera '{name}'; {suggest(name, known)}"
            )

    def capture(self, *types: ImageType, attempts: int = ATTEMPTS) -> list[Picture]:
        """One picture of each type, all of one instant, or none if the capture keeps failing."""
        requests = [
            cosysairsim.ImageRequest(self.name, int(kind), kind != ImageType.SCENE, False)
            for kind in types
        ]
        for _ in range(attempts):
            replies = self.connection.call_camera("simGetImages", requests)
            pictures = [picture for reply in replies if (picture := self._decode(reply))]
            if len(pictures) == len(types):
                return pictures
        return []

    def insist(self, *types: ImageType) -> list[Picture]:
        """As `capture`, where there is no going on without the pictures."""
        if pictures := self.capture(*types, attempts=SETUP_ATTEMPTS):
            return pictures
        raise InfrastructureError(self.failure_report())

    def failure_report(self) -> str:
        reason = f" ({self.last_failure})" if self.last_failure else ""
        return f"{self.connection.name} keeps returning empty images{reason}"

    def optics(self) -> Camera:
        """Of the colour frames, as they really come."""
        height, width = self.insist(ImageType.SCENE)[0].pixels.shape[:2]
        return Camera(width, height, self._fov_deg())

    def mount(self) -> Mount:
        """Measured, since a built-in camera's place is in no settings. The vehicle must rest."""
        eye = to_pose(*self.info().pose)
        body = to_pose(*self.connection.call("simGetVehiclePose"))
        return Mount(body.rotation.T @ (eye.position - body.position), degrees_apart(body, eye))

    def require_fit(self) -> Mount:
        """Refuses a camera that would give wrong results."""
        mount = self.mount()
        if fault := mount.fault or self.depth_fault():
            raise InputError(f"the camera '{self.name}' of {self.connection.name}: {fault}")
        return mount

    def depth_fault(self) -> str:
        """Why depth does not span the same angle as colour; empty if it does."""
        colour_deg, depth_deg = self._fov_deg(), self.declared(ImageType.DEPTH_PLANAR).fov_deg
        if abs(colour_deg - depth_deg) <= FOV_TOLERANCE_DEG:
            return ""
        return (
            f"colour spans {colour_deg:g}° but depth {depth_deg:g}°; give ImageTypes 0 and 1 "
            "the same FOV_Degrees in settings.json, and restart Unreal"
        )

    def declared(self, kind: ImageType) -> Camera:
        return self.connection.settings_file.optics(self.name, kind)

    def zoom_to(self, fov_deg: float) -> None:
        """For every type of image, until Unreal restarts."""
        self.connection.call_camera("simSetCameraFov", self.name, float(fov_deg))

    def info(self) -> Any:
        reply = self.connection.call_camera("simGetCameraInfo", self.name)
        return cosysairsim.CameraInfo.from_msgpack(reply)

    def _fov_deg(self) -> float:
        # The reply's own `fov` is that of the viewport, which can differ.
        zoom = self.info().proj_mat.matrix[0][1]
        if not zoom > 0.01:
            raise InputError(f"{self.connection.name}: '{self.name}' is not a perspective camera")
        return round(math.degrees(2 * math.atan(1 / zoom)), 3)

    def _decode(self, encoded: dict[str, Any]) -> Picture | None:
        reply = cosysairsim.ImageResponse.from_msgpack(encoded)
        if reply.pixels_as_float:
            pixels = _depth(reply, self.declared(ImageType.SCENE))
        else:
            pixels = _colour(reply, self.connection.dialect)
        if pixels is None:
            self.last_failure = reply.message
            return None
        pose = to_pose(reply.camera_position, reply.camera_orientation)
        return Picture(pixels, pose, int(reply.time_stamp))


def _colour(reply: Any, dialect: Dialect) -> Array | None:
    area = reply.width * reply.height
    if area == 0 or len(reply.image_data_uint8) not in (3 * area, 4 * area):
        return None
    pixels = np.frombuffer(reply.image_data_uint8, np.uint8).reshape(reply.height, reply.width, -1)
    if dialect is Dialect.MICROSOFT:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return pixels[..., :3]


def _depth(reply: Any, colour: Camera) -> Array | None:
    """With rows cut or added to cover the colour frame, whose proportions can be others."""
    area = reply.width * reply.height
    if area == 0 or len(reply.image_data_float) != area:
        return None
    depth = np.array(reply.image_data_float, np.float32).reshape(reply.height, reply.width)
    depth[depth >= SKY_M] = np.inf
    depth[depth <= 0] = np.nan
    missing = round((reply.width * colour.height / colour.width - reply.height) / 2)
    if missing < 0:
        return depth[-missing:missing]
    return np.pad(depth, [(missing, missing), (0, 0)], constant_values=np.nan)
