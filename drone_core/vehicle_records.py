"""What the vehicle reports and what it is told. The .msg files describe the fields of each."""

from dataclasses import dataclass
from enum import StrEnum

from drone_core.geometry import Array, Pose


@dataclass(frozen=True, eq=False)
class Telemetry:
    """What the vehicle believes about itself, with its sensors' errors."""

    stamp_ns: int  # on the simulator's clock
    pose: Pose
    velocity: Array  # NED, m/s
    angular_velocity: Array  # body, rad/s
    acceleration: Array  # body, specific force in m/s²: z is near -9.8 at rest
    landed: bool = False
    valid: bool = True  # false when the simulator gave nothing, and the rest repeats the last


@dataclass(frozen=True)
class Command:
    """Velocity in the level frame that turns with the vehicle's yaw."""

    vx: float = 0.0  # forward, m/s
    vy: float = 0.0  # right
    vz: float = 0.0  # down
    yaw_rate: float = 0.0  # degrees a second, to the right


@dataclass(frozen=True, eq=False)
class VehicleStatus:
    stamp_ns: int
    cycle: int
    landed: bool
    valid: bool
    captured_s: float


@dataclass(frozen=True, eq=False)
class GroundTruth:
    stamp_ns: int
    position: Array
    velocity: Array
    attitude: Array
    contact: bool = False
    contact_object: str = ""
    clearance_m: float = float("nan")

    @property
    def pose(self) -> Pose:
        return Pose(self.position, self.attitude)


@dataclass(frozen=True, eq=False)
class DistMin:
    stamp_ns: int
    dist_m: float
    position: Array


class Termination(StrEnum):
    SUCCESS = "success"
    FALSE_ARRIVAL = "false_arrival"
    COLLISION = "collision"
    TIME_LIMIT = "time_limit"
    CYCLE_LIMIT = "cycle_limit"
    PHYSICS_LOCKED = "physics_locked"
    NOT_AIRBORNE = "not_airborne"
    ARM_ERROR = "arm_error"


@dataclass(frozen=True)
class RunEnd:
    stamp_ns: int
    reason: Termination
    detail: str
    cycles: int
    queries: int
