"""Kernels of the multirotor's motion in free air, under SimpleFlight's velocity control."""

import math

from drone_core.geometry import Array
from drone_sim.world.distance import Vector, inner, kernel, length

GRAVITY = 9.80665
TILT_PER_SPEED, MAX_TILT = math.radians(6.54), math.radians(32.7)
TILT_LAG_S, CLIMB_LAG_S, YAW_LAG_S = 0.14, 0.13, 0.26
DRAG, FALLING_DRAG = 0.007, 0.135  # m/s² at 1 m/s
MAX_CLIMB_ACCELERATION, MAX_SINK_ACCELERATION = 12.0, 6.0
BALLOONING = 6.5  # m/s of climb for a squared radian of tilt, fitted to the height gained
# The rows of a state. Rates are of roll, pitch and yaw; the last two are as they were a step ago.
POSITION, VELOCITY, ATTITUDE, RATES, OLD_POSITION, OLD_VELOCITY = ROWS = range(6)


@kernel
def fly(
    state: Array,
    goal: tuple[float, float, float, float],
    wind: Vector,
    air: Vector,
    armed: bool,
    dt: float,
    steps: int,
    free_centre: Vector,
    free_m: float,
) -> int:
    """Takes the steps, or stops after one that leaves the free ball or meets the ground.

    The goal is a NED velocity and a yaw rate. Gives the number of steps taken.
    """
    for step in range(steps):
        if armed:
            _turn(state, goal, dt)
        acceleration = _forces(state, goal[2], wind, air, armed, dt)
        for axis in range(3):
            was, speed = state[POSITION, axis], state[VELOCITY, axis]
            state[OLD_POSITION, axis], state[OLD_VELOCITY, axis] = was, speed
            state[VELOCITY, axis] = speed + acceleration[axis] * dt
            state[POSITION, axis] = was + (speed + state[VELOCITY, axis]) * dt / 2
        position = _row(state, POSITION)
        if position[2] >= 0 or length(position, free_centre) >= free_m:
            return step + 1
    return steps


@inner
def _turn(state: Array, goal: tuple[float, float, float, float], dt: float) -> None:
    roll, pitch, yaw = _row(state, ATTITUDE)
    cos, sin = math.cos(yaw), math.sin(yaw)
    north, east = goal[0] - state[VELOCITY, 0], goal[1] - state[VELOCITY, 1]
    pace = _response(TILT_LAG_S, dt)
    state[RATES, 0] = (_tilt(cos * east - sin * north) - roll) * pace
    state[RATES, 1] = (-_tilt(cos * north + sin * east) - pitch) * pace
    state[RATES, 2] += (goal[3] - state[RATES, 2]) * _response(YAW_LAG_S, dt) * dt
    for axis in range(3):
        state[ATTITUDE, axis] += state[RATES, axis] * dt


@inner
def _forces(
    state: Array, sink_goal: float, wind: Vector, air: Vector, armed: bool, dt: float
) -> Vector:
    (vx, vy, vz), (roll, pitch, yaw) = _row(state, VELOCITY), _row(state, ATTITUDE)
    north, east, down = vx - air[0], vy - air[1], vz - air[2]
    drag = DRAG * math.hypot(north, east)
    ax, ay = wind[0] - drag * north, wind[1] - drag * east
    if not armed:
        return ax, ay, GRAVITY - FALLING_DRAG * down * abs(down)
    cos, sin = math.cos(yaw), math.sin(yaw)
    forward, right = -GRAVITY * math.tan(pitch), GRAVITY * math.tan(roll)
    sink_goal -= BALLOONING * (roll * roll + pitch * pitch)
    az = (sink_goal - vz) * _response(CLIMB_LAG_S, dt)
    az = min(max(az, -MAX_CLIMB_ACCELERATION), MAX_SINK_ACCELERATION)
    return ax + cos * forward - sin * right, ay + sin * forward + cos * right, az + wind[2]


@inner
def _row(state: Array, row: int) -> Vector:
    return state[row, 0], state[row, 1], state[row, 2]


@inner
def _tilt(speed_error: float) -> float:
    return max(-MAX_TILT, min(MAX_TILT, TILT_PER_SPEED * speed_error))


@inner
def _response(lag_s: float, dt: float) -> float:
    """The rate, per unit of error, that makes a step of any length follow a first-order lag."""
    return -math.expm1(-dt / lag_s) / dt
