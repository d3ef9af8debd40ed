"""Facts of AirSim's protocol that the adapter and our own server both need."""

import math
from enum import IntEnum, StrEnum
from typing import Any

import numpy as np

from drone_core.geometry import Array, Pose, euler_from_quaternion, quaternion_from_euler

UPRIGHT_LIMIT = 1 - 1e-6  # sine of the pitch beyond which roll and yaw are one angle


class Dialect(StrEnum):
    """Microsoft's sends BGR, and its camera calls take a last argument, `external`."""

    COSYS = "cosys"
    MICROSOFT = "microsoft"

    @property
    def product(self) -> str:
        return "Cosys-AirSim" if self is Dialect.COSYS else "Microsoft AirSim"


class ImageType(IntEnum):
    SCENE = 0
    DEPTH_PLANAR = 1
    DEPTH_PERSPECTIVE = 2
    DEPTH_VIS = 3


def to_array(vector: Any) -> Array:
    """A Vector3r."""
    return np.array([vector.x_val, vector.y_val, vector.z_val], float)


def to_pose(position: Any, orientation: Any) -> Pose:
    """A Vector3r and a Quaternionr."""
    parts = (getattr(orientation, f"{axis}_val") for axis in "wxyz")
    return Pose(to_array(position), to_attitude(*parts))


def to_attitude(w: float, x: float, y: float, z: float) -> Array:
    """Of any quaternion, even one that points straight down."""
    norm = math.hypot(w, x, y, z) or 1.0
    roll, pitch, yaw = euler_from_quaternion(w / norm, x / norm, y / norm, z / norm)
    if abs(math.sin(pitch)) > UPRIGHT_LIMIT:
        roll, yaw = 0.0, math.remainder(2 * math.atan2(z, w), math.tau)
    return np.array([roll, pitch, yaw])


def vector_struct(vector: Array) -> dict[str, float]:
    return {f"{axis}_val": float(value) for axis, value in zip("xyz", vector, strict=True)}


def pose_struct(pose: Pose) -> dict[str, dict[str, float]]:
    parts = zip("wxyz", quaternion_from_euler(*pose.attitude), strict=True)
    return {
        "position": vector_struct(pose.position),
        "orientation": {f"{axis}_val": float(value) for axis, value in parts},
    }


def kinematics_struct(pose: Pose, rates: Array) -> dict[str, dict[str, float]]:
    """`rates` has four rows: linear and angular velocity, then linear and angular acceleration."""
    keys = ("linear_velocity", "angular_velocity", "linear_acceleration", "angular_acceleration")
    return pose_struct(pose) | dict(zip(keys, map(vector_struct, rates), strict=True))


def degrees_apart(first: Pose, second: Pose) -> float:
    """The angle of the one rotation that takes one attitude to the other."""
    cosine = (np.trace(first.rotation.T @ second.rotation) - 1) / 2
    return math.degrees(math.acos(np.clip(cosine, -1, 1)))
