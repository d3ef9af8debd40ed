"""Between our NED and forward-right-down, and Gazebo's ENU and forward-left-up."""

import math

import numpy as np

from drone_core.geometry import Array, Pose
from drone_sim.gazebo.sidecar.records import Place, Triple
from drone_sim.world.scene import Point


def enu(ned: Point) -> Triple:
    return float(ned[1]), float(ned[0]), -float(ned[2])


def ned(vector: Triple) -> Array:
    return np.array(enu(vector))  # the exchange is its own inverse


def place_of(pose: Pose) -> Place:
    return Place(enu(pose.position), _other_attitude(*pose.attitude.tolist()))


def pose_of(place: Place) -> Pose:
    return Pose(ned(place.position), np.array(_other_attitude(*place.attitude)))


def _other_attitude(roll: float, pitch: float, yaw: float) -> Triple:
    return roll, -pitch, math.remainder(math.pi / 2 - yaw, math.tau)
