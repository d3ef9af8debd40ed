"""Flies a path as AirSim does, by chasing a point that runs ahead on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drone_core.geometry import Array
from drone_sim.airsim.server.manoeuvres import (
    ARRIVED_M,
    FORWARD_ONLY,
    POSITION_GAIN,
    Manoeuvre,
    Steering,
    ticks,
)
from drone_sim.airsim.server.rpc import CallError
from drone_sim.embedded.dynamics import Multirotor

COMMAND_S = 0.02  # AirSim's period, by which it scales the lookahead
STUCK_SHARE, STUCK_S = 0.02, 0.5  # of the speed asked for, and for how long
TINY_M = 1e-9


class Lookahead(NamedTuple):
    metres: float
    adaptive: float  # metres more for each metre off the path

    @classmethod
    def checked(cls, metres: float, adaptive: float, speed: float) -> "Lookahead":
        """A negative distance asks for AirSim's own choice."""
        if metres < 0:
            periods = 30 if adaptive > 0 else 40
            metres = max(speed * COMMAND_S * periods, 1.5 * ARRIVED_M)
        elif metres < (least := max(speed * COMMAND_S, ARRIVED_M)):
            raise CallError(f"at {speed:g} m/s the lookahead must be at least {least:g} m")
        return cls(metres, max(adaptive, 0.0))


class _Path:
    def __init__(self, corners: Array) -> None:
        self._axes = np.ascontiguousarray(corners.T)
        self._marks = np.append(0.0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
        self.last_leg_m, self.length_m = self._marks[-2:].tolist()

    def at(self, metres: float) -> Array:
        return np.array([np.interp(metres, self._marks, axis) for axis in self._axes])


def require_path_steering(steering: Steering) -> None:
    if steering.drivetrain == FORWARD_ONLY and steering.yaw.is_rate:
        raise CallError("with the ForwardOnly drivetrain, yaw cannot be a rate")


def follow(
    body: Multirotor,
    points: Sequence[Array],
    speed: float,
    timeout_s: float,
    steering: Steering,
    lookahead: Lookahead,
) -> Manoeuvre:
    """True at the last point; false if the time runs out, or something bars the last leg."""
    path = _Path(np.array([body.pose.position, *points]))
    done_m, ahead_m, moved_s = 0.0, lookahead.metres, body.time_s
    for _ in ticks(body, timeout_s):
        position, target = body.pose.position, path.at(ahead_m)
        distance = float(np.linalg.norm(target - position))
        closing = ahead_m >= path.length_m
        if closing and distance <= ARRIVED_M:
            return True
        if np.linalg.norm(body.velocity) > STUCK_SHARE * min(speed, distance):
            moved_s = body.time_s
        elif ahead_m >= path.last_leg_m and body.time_s - moved_s >= STUCK_S:
            return False
        pace = min(speed, POSITION_GAIN * (distance + max(path.length_m - ahead_m, 0.0)))
        yield steering.goal(body, (target - position) * pace / max(distance, TINY_M))
        along_m, aside_m = _resolve(body.pose.position, path.at(done_m), target)
        done_m += max(along_m, 0.0)
        ahead_m = done_m + lookahead.metres + lookahead.adaptive * aside_m
    return False


def _resolve(position: Array, start: Array, end: Array) -> tuple[float, float]:
    """How far a position lies along a chord, and beside it."""
    direction = (end - start) / max(float(np.linalg.norm(end - start)), TINY_M)
    along = float((position - start) @ direction)
    return along, float(np.linalg.norm(position - start - along * direction))
