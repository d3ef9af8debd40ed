"""The audit's own view of AirSim: true depth, and the camera that follows the drone."""

from drone_core.camera import encode_jpeg
from drone_core.geometry import Array, Pose
from drone_core.settings import Settings
from drone_sim.airsim.cameras import RemoteCamera
from drone_sim.airsim.connection import Connection
from drone_sim.airsim.protocol import ImageType
from drone_sim.vehicle import DepthProbe


class AirSimProbe(DepthProbe):
    """A simulator that hangs or dies raises InfrastructureError."""

    def __init__(self, settings: Settings) -> None:
        self._settings = airsim = settings.airsim
        self._connection = Connection(airsim, airsim.capture_timeout_s)
        self._front = RemoteCamera(self._connection, airsim.camera)
        # Once asked for a frame, Cosys-AirSim renders a camera until Unreal restarts.
        declared = airsim.follow_camera in self._connection.settings_file.vehicle.cameras
        self._follow = RemoteCamera(self._connection, airsim.follow_camera) if declared else None

    def planar_depth(self, pose: Pose, time_s: float = 0.0) -> Array | None:
        """From where the vehicle is now: AirSim cannot look from an earlier pose."""
        pictures = self._front.capture(ImageType.DEPTH_PLANAR)
        return pictures[0].pixels if pictures else None

    def follow_jpeg(self) -> bytes:
        """Empty when there is no follow camera, or its capture failed."""
        pictures = self._follow.capture(ImageType.SCENE) if self._follow else []
        return encode_jpeg(pictures[0].pixels, self._settings.jpeg_quality) if pictures else b""

    def close(self) -> None:
        self._connection.close()
