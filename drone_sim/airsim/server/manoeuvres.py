"""AirSim's motion calls, each a generator that gives a goal for every tick, and then its result."""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from drone_core.geometry import Array, wrap_degrees
from drone_sim.airsim.server.structs import YawMode
from drone_sim.embedded.dynamics import Multirotor

FORWARD_ONLY = 1
MIN_FACING_SPEED = 0.5
YAW_GAIN, MAX_YAW_RATE = 1.8, 143.0  # 1/s, degrees a second
POSITION_GAIN, MAX_SPEED = 1.0, 6.0
ARRIVED_M = 0.5
STILL_YAW_RATE = 0.01  # rad/s
TAKEOFF_M, TAKEOFF_SPEED = 2.0, 0.5
LANDING_SPEED, LANDED_SPEED, LANDED_S = 0.2, 0.05, 0.22


class Goal(NamedTuple):
    velocity: Array  # NED
    yaw_rate: float = 0.0


class Steering(NamedTuple):
    drivetrain: int = 0
    yaw: YawMode = YawMode()

    def goal(self, body: Multirotor, velocity: Array) -> Goal:
        if self.yaw.is_rate:
            return Goal(velocity, self.yaw.yaw_or_rate)
        heading = self.yaw.yaw_or_rate
        if self.drivetrain == FORWARD_ONLY:
            if math.hypot(*velocity[:2]) <= MIN_FACING_SPEED:
                return Goal(velocity)
            heading += math.degrees(math.atan2(velocity[1], velocity[0]))
        rate = YAW_GAIN * wrap_degrees(heading - body.pose.yaw_deg)
        return Goal(velocity, float(np.clip(rate, -MAX_YAW_RATE, MAX_YAW_RATE)))


Manoeuvre = Generator[Goal, None, bool]


def cruise(body: Multirotor, velocity: Array, seconds: float, steering: Steering) -> Manoeuvre:
    for _ in ticks(body, seconds):
        yield steering.goal(body, velocity)
    return True


def cruise_at_z(
    body: Multirotor, level: tuple[float, float], z: float, seconds: float, steering: Steering
) -> Manoeuvre:
    for _ in ticks(body, seconds):
        sink = np.clip(POSITION_GAIN * (z - body.pose.position[2]), -MAX_SPEED, MAX_SPEED)
        yield steering.goal(body, np.array([*level, sink]))
    return True


def go_to(
    body: Multirotor, target: Array, speed: float, timeout_s: float, steering: Steering
) -> Manoeuvre:
    for _ in ticks(body, timeout_s):
        gap = target - body.pose.position
        if (distance := float(np.linalg.norm(gap))) <= ARRIVED_M:
            return True
        yield steering.goal(body, gap * min(POSITION_GAIN, speed / distance))
    return False


def face(body: Multirotor, yaw_deg: float, margin_deg: float, timeout_s: float) -> Manoeuvre:
    """Like AirSim's, it stops turning once inside the margin, and so can end at its edge."""
    spot, turning = body.pose.position, Steering(yaw=YawMode(is_rate=False, yaw_or_rate=yaw_deg))
    for _ in ticks(body, timeout_s):
        within = abs(wrap_degrees(yaw_deg - body.pose.yaw_deg)) <= margin_deg
        if within and abs(body.angular_velocity[2]) <= STILL_YAW_RATE:
            return True
        yield (Steering() if within else turning).goal(body, _towards(body, spot))
    return timeout_s <= 0


def spin(body: Multirotor, rate_deg: float, seconds: float) -> Manoeuvre:
    spot = body.pose.position
    for _ in ticks(body, seconds):
        yield Goal(_towards(body, spot), rate_deg)
    return True


def take_off(body: Multirotor, timeout_s: float) -> Manoeuvre:
    target = body.pose.position - (0.0, 0.0, TAKEOFF_M)
    yield from go_to(body, target, TAKEOFF_SPEED, timeout_s, Steering())
    return False  # as AirSim does, since it stops short


def land(body: Multirotor, timeout_s: float) -> Manoeuvre:
    """Like AirSim's, it takes any pause in the descent for the ground."""
    sank_s = body.time_s
    for _ in ticks(body, timeout_s):
        if body.velocity[2] > LANDED_SPEED:
            sank_s = body.time_s
        elif body.time_s - sank_s >= LANDED_S:
            return True
        yield Goal(np.array([0.0, 0.0, LANDING_SPEED]))
    return False


def _towards(body: Multirotor, spot: Array) -> Array:
    return np.clip(POSITION_GAIN * (spot - body.pose.position), -MAX_SPEED, MAX_SPEED)


def ticks(body: Multirotor, seconds: float) -> Iterator[None]:
    end_s = body.time_s + seconds
    while body.time_s < end_s:
        yield
