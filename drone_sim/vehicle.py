"""What the graph asks of a simulator in flight."""

from dataclasses import dataclass
from typing import Protocol

from drone_core.camera import Camera, Frame
from drone_core.geometry import Array, Pose
from drone_core.vehicle_records import Command, GroundTruth, Telemetry


@dataclass(frozen=True, eq=False)
class Reading:
    """One instant. Its stamp is later than that of the reading before."""

    telemetry: Telemetry
    jpeg: bytes  # empty when the capture failed
    truth: GroundTruth

    def frame(self, camera: Camera) -> Frame:
        """As perception gets it, for tools that fly without the graph."""
        t = self.telemetry
        return Frame(t.stamp_ns, self.jpeg, t.pose, camera, None, t.velocity, t.angular_velocity)


class Vehicle(Protocol):
    """Stands at the spawn, armed, once built. A lost simulator raises InfrastructureError."""

    camera: Camera

    def sense(self) -> Reading: ...

    def apply(self, command: Command) -> None:
        """Flies the command for one period: at once or, on the wall clock, without waiting."""

    def rearm(self) -> None:
        """Takes control again, after the vehicle has sat on the ground."""

    def close(self) -> None:
        """Leaves the vehicle hovering, or disarmed if it is on the ground."""


def middle_third(height: int, width: int) -> tuple[slice, slice]:
    return slice(height // 3, 2 * height // 3), slice(width // 3, 2 * width // 3)


class DepthProbe:
    """True depth for the audit, which shares nothing with the vehicle. This one has none."""

    def planar_depth(self, pose: Pose, time_s: float) -> Array | None:
        """Metres along the camera's axis, at any size; None when the capture failed."""
        return None

    def middle_depth(self, pose: Pose, time_s: float) -> Array | None:
        depth = self.planar_depth(pose, time_s)
        return None if depth is None else depth[middle_third(*depth.shape)]

    def follow_jpeg(self) -> bytes:
        """The drone seen from behind; empty where that picture can be rendered afterwards."""
        return b""

    def close(self) -> None:
        pass
