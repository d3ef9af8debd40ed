"""A multirotor in a world: its commands, their watchdog, and what it touches."""

import math
from typing import NamedTuple

import numpy as np

from drone_core.geometry import Array, Pose, clip
from drone_core.watchdog import WATCHDOG_S
from drone_sim.embedded.airframe import (
    ATTITUDE,
    GRAVITY,
    OLD_POSITION,
    OLD_VELOCITY,
    POSITION,
    RATES,
    ROWS,
    VELOCITY,
    fly,
)
from drone_sim.world.distance import Vector
from drone_sim.world.scene import BODY_RADIUS_M, Point, Scene, as_vector

STEP_S, STEP_M = 0.02, 0.3  # at most, so that no step carries the centre into a solid
HOLD_GAIN, MAX_HOLD_SPEED = 1.5, 6.0
SKIN_M = 1e-4  # a vehicle is left this far off what it touched
LEVEL = -0.7  # a normal that points further up than this can be stood on
FALLING = np.array([0.0, 0.0, GRAVITY])
NOWHERE = (0.0, 0.0, 0.0), 0.0


class Contact(NamedTuple):
    time_s: float
    name: str
    position: Vector  # of the vehicle
    normal: Vector


class Multirotor:
    """A sphere 1 m across, whose centre is at z = 0 when it stands on the ground.

    It slides along what it hits. `contact` is the latest touch since it first left the ground.
    """

    def __init__(self, scene: Scene, pose: Pose, time_s: float = 0.0) -> None:
        self.scene, self.time_s = scene, time_s
        self.armed = True
        self.wind: Vector = (0.0, 0.0, 0.0)  # m/s²
        self.air_velocity: Vector = (0.0, 0.0, 0.0)  # a steady wind, felt through drag
        self.contact: Contact | None = None
        self._nothing_moves = not scene.solids["lane_m"].any()
        self.place(pose)

    def place(self, pose: Pose, velocity: Point = (0.0, 0.0, 0.0)) -> None:
        """Puts the vehicle somewhere, to hold that position until it is told otherwise."""
        self._state = np.zeros((len(ROWS), 3))
        self._state[: ATTITUDE + 1] = pose.position, velocity, pose.attitude
        self._position, self._velocity = self._state[POSITION], self._state[VELOCITY]
        self._free_ball = NOWHERE  # a centre and radius within which it can touch nothing
        self._pose: Pose | None = None
        self.acceleration = np.zeros(3)  # in the world, without gravity
        self.landed = bool(self._position[2] >= 0)
        self._has_flown = not self.landed
        self.command((0.0, 0.0, 0.0), 0.0, -WATCHDOG_S)

    def command(self, velocity: Point, yaw_rate_deg: float, duration_s: float) -> None:
        """A NED velocity to fly. 60 ms after it runs out, the vehicle holds where it then is."""
        self._goal = (*as_vector(velocity), math.radians(yaw_rate_deg))
        self._goal_until_s = self.time_s + duration_s + WATCHDOG_S
        self._held: Array | None = None

    def step(self, dt: float) -> None:
        left = steps = math.ceil(
            dt * max(1 / STEP_S, math.hypot(*self._velocity.tolist()) / STEP_M)
        )
        steady = self.time_s + dt < self._goal_until_s
        while left > 0:
            undisturbed = steady and self._has_flown and not self.landed
            left -= self._advance(dt / steps, left if undisturbed else 1)
        self._pose = None

    @property
    def pose(self) -> Pose:
        if not self._pose:
            roll, pitch, yaw = self._state[ATTITUDE].tolist()
            attitude = np.array((roll, pitch, math.remainder(yaw, math.tau)))
            self._pose = Pose(self._position.copy(), attitude)
        return self._pose

    @property
    def velocity(self) -> Array:
        return self._velocity.copy()

    @property
    def specific_force(self) -> Array:
        """What an accelerometer reads."""
        return (self.acceleration - FALLING).dot(self.pose.rotation)

    @property
    def angular_velocity(self) -> Array:
        """In the body frame."""
        (banked, pitched, _), (roll, pitch, yaw) = self._state[ATTITUDE : RATES + 1].tolist()
        cos, sin, level = math.cos(banked), math.sin(banked), yaw * math.cos(pitched)
        forward = roll - yaw * math.sin(pitched)
        return np.array([forward, pitch * cos + level * sin, level * cos - pitch * sin])

    def _advance(self, dt: float, most: int) -> int:
        """Takes steps until one may have touched something, and gives their number."""
        state, goal = self._state, self._setpoint()
        if self.landed and (goal[2] >= 0 or not self.armed):
            self.time_s += dt
            state[VELOCITY] = state[RATES] = state[ATTITUDE, :2] = 0.0
            self.acceleration = np.zeros(3)
            return 1
        wind = (*self.wind[:2], 0.0) if self.landed else self.wind
        taken = fly(state, goal, wind, self.air_velocity, self.armed, dt, most, *self._free_ball)
        for _ in range(taken):
            self.time_s += dt
        self._collide()
        self.acceleration = (self._velocity - state[OLD_VELOCITY]) / dt
        return taken

    def _setpoint(self) -> tuple[float, ...]:
        if self.time_s < self._goal_until_s - 1e-9:
            return self._goal
        if self._held is None or self.landed:
            self._held = self._position.copy()
        errors = (self._held - self._position).tolist()
        return *(clip(HOLD_GAIN * error, MAX_HOLD_SPEED) for error in errors), 0.0

    def _collide(self) -> None:
        end, (centre, free_m) = self._position.tolist(), self._free_ball
        self.landed = False
        if math.dist(end, centre) >= free_m - SKIN_M:
            self.scene.set_time(self.time_s)
            if hit := self.scene.obstacle(self._state[OLD_POSITION], end):
                self._touch(hit.name, hit.normal, BODY_RADIUS_M + SKIN_M - hit.distance)
            elif self._nothing_moves:
                self._free_ball = as_vector(end), self.scene.clearance(end) - BODY_RADIUS_M - SKIN_M
        if (z := self._position.item(2)) >= 0:
            self._touch("ground", (0.0, 0.0, -1.0), z)
        self._has_flown = self._has_flown or -z > BODY_RADIUS_M / 5

    def _touch(self, name: str, normal: Vector, depth: float) -> None:
        outward, self._free_ball = np.array(normal), NOWHERE
        self._position += max(depth, 0.0) * outward
        self._velocity -= min(outward @ self._velocity, 0.0) * outward
        self.landed = self.landed or normal[2] < LEVEL
        if self._has_flown or name != "ground":
            self.contact = Contact(self.time_s, name, as_vector(self._position), normal)
