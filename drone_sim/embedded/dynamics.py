"""A multirotor that answers velocity commands as AirSim's SimpleFlight does."""

import math
from typing import NamedTuple

import numpy as np

from drone_core.geometry import Array, Pose, clip
from drone_core.watchdog import WATCHDOG_S
from drone_sim.world.distance import Vector
from drone_sim.world.scene import BODY_RADIUS_M, Point, Scene, as_vector

GRAVITY = 9.80665
STEP_S, STEP_M = 0.02, 0.3  # at most, so that no step carries the centre into a solid
TILT_PER_SPEED, MAX_TILT = math.radians(6.54), math.radians(32.7)
TILT_LAG_S, CLIMB_LAG_S, YAW_LAG_S = 0.14, 0.13, 0.26
DRAG, FALLING_DRAG = 0.007, 0.135  # m/s² at 1 m/s
MAX_CLIMB_ACCELERATION, MAX_SINK_ACCELERATION = 12.0, 6.0
BALLOONING = 6.5  # m/s of climb for a squared radian of tilt, fitted to the height gained
HOLD_GAIN, MAX_HOLD_SPEED = 1.5, 6.0
SKIN_M = 1e-4  # a vehicle is left this far off what it touched
LEVEL = -0.7  # a normal that points further up than this can be stood on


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
        self._position, self._velocity = as_vector(pose.position), as_vector(velocity)
        self._roll, self._pitch, self._yaw = as_vector(pose.attitude)
        self._nose = math.cos(self._yaw), math.sin(self._yaw)
        self._free_centre, self._free_m = (
            self._position,
            0.0,
        )  # a ball in which it can touch nothing
        self._pose: Pose | None = None
        self._rates: Vector = (0.0, 0.0, 0.0)  # of roll, pitch and yaw
        self._acceleration: Vector = (0.0, 0.0, 0.0)
        self.landed = self._position[2] >= 0
        self._has_flown = not self.landed
        self.command((0.0, 0.0, 0.0), 0.0, -WATCHDOG_S)

    def command(self, velocity: Point, yaw_rate_deg: float, duration_s: float) -> None:
        """A NED velocity to fly. 60 ms after it runs out, the vehicle holds where it then is."""
        self._goal, self._yaw_goal = as_vector(velocity), math.radians(yaw_rate_deg)
        self._goal_until_s = self.time_s + duration_s + WATCHDOG_S
        self._held: Vector | None = None

    def step(self, dt: float) -> None:
        steps = math.ceil(dt * max(1 / STEP_S, math.hypot(*self._velocity) / STEP_M))
        if steps <= 0:
            return
        dt /= steps
        paces = _response(TILT_LAG_S, dt), _response(YAW_LAG_S, dt), _response(CLIMB_LAG_S, dt)
        for _ in range(steps):
            self._advance(dt, paces)
        self._pose = None

    @property
    def pose(self) -> Pose:
        if not self._pose:
            attitude = self._roll, self._pitch, math.remainder(self._yaw, math.tau)
            self._pose = Pose(np.array(self._position), np.array(attitude))
        return self._pose

    @property
    def velocity(self) -> Array:
        return np.array(self._velocity)

    @property
    def acceleration(self) -> Array:
        """In the world, without gravity."""
        return np.array(self._acceleration)

    @property
    def specific_force(self) -> Array:
        """What an accelerometer reads."""
        north, east, down = self._acceleration
        return np.array((north, east, down - GRAVITY)).dot(self.pose.rotation)

    @property
    def angular_velocity(self) -> Array:
        """In the body frame."""
        roll, pitch, yaw = self._rates
        cos, sin, level = math.cos(self._roll), math.sin(self._roll), yaw * math.cos(self._pitch)
        forward = roll - yaw * math.sin(self._pitch)
        return np.array([forward, pitch * cos + level * sin, level * cos - pitch * sin])

    def _advance(self, dt: float, paces: Vector) -> None:
        if self.time_s < self._goal_until_s - 1e-9:
            goal, yaw_rate = self._goal, self._yaw_goal
        else:
            goal, yaw_rate = self._way_back(), 0.0
        self.time_s += dt
        if self.landed and (goal[2] >= 0 or not self.armed):
            self._velocity = self._acceleration = self._rates = (0.0, 0.0, 0.0)
            self._roll = self._pitch = 0.0
            return
        if self.armed:
            self._turn(goal, yaw_rate, dt, paces)
        (x, y, z), (vx, vy, vz) = self._position, self._velocity
        ax, ay, az = self._forces(goal[2], paces[2])
        self._velocity = ux, uy, uz = vx + ax * dt, vy + ay * dt, vz + az * dt
        self._move_to((x + (vx + ux) * dt / 2, y + (vy + uy) * dt / 2, z + (vz + uz) * dt / 2))
        ux, uy, uz = self._velocity
        self._acceleration = (ux - vx) / dt, (uy - vy) / dt, (uz - vz) / dt

    def _way_back(self) -> Vector:
        if self._held is None or self.landed:
            self._held = self._position
        errors = (held - now for held, now in zip(self._held, self._position, strict=True))
        return as_vector([clip(HOLD_GAIN * error, MAX_HOLD_SPEED) for error in errors])

    def _turn(self, goal: Vector, yaw_rate: float, dt: float, paces: Vector) -> None:
        (cos, sin), (tilting, yawing, _) = self._nose, paces
        north, east = goal[0] - self._velocity[0], goal[1] - self._velocity[1]
        pitch = -clip(TILT_PER_SPEED * (cos * north + sin * east), MAX_TILT)
        roll = clip(TILT_PER_SPEED * (cos * east - sin * north), MAX_TILT)
        yaw_rate = self._rates[2] + (yaw_rate - self._rates[2]) * yawing * dt
        self._rates = (roll - self._roll) * tilting, (pitch - self._pitch) * tilting, yaw_rate
        self._roll += self._rates[0] * dt
        self._pitch += self._rates[1] * dt
        self._yaw += yaw_rate * dt
        self._nose = math.cos(self._yaw), math.sin(self._yaw)

    def _forces(self, sink_goal: float, climbing: float) -> Vector:
        vx, vy, vz = self._velocity
        air, wind = self.air_velocity, self.wind
        north, east, down = vx - air[0], vy - air[1], vz - air[2]
        drag = DRAG * math.hypot(north, east)
        ax, ay = wind[0] - drag * north, wind[1] - drag * east
        if not self.armed:
            return ax, ay, GRAVITY - FALLING_DRAG * down * abs(down)
        cos, sin = self._nose
        forward, right = -GRAVITY * math.tan(self._pitch), GRAVITY * math.tan(self._roll)
        sink_goal -= BALLOONING * (self._roll**2 + self._pitch**2)
        az = (sink_goal - vz) * climbing
        if not -MAX_CLIMB_ACCELERATION < az < MAX_SINK_ACCELERATION:
            az = MAX_SINK_ACCELERATION if az > 0 else -MAX_CLIMB_ACCELERATION
        gust = 0.0 if self.landed else wind[2]
        return ax + cos * forward - sin * right, ay + sin * forward + cos * right, az + gust

    def _move_to(self, end: Vector) -> None:
        start, self._position, self.landed = self._position, end, False
        if math.dist(end, self._free_centre) >= self._free_m:
            self._meet_solids(start, end)
        if self._position[2] >= 0:
            self._touch("ground", (0.0, 0.0, -1.0), self._position[2])
        self._has_flown = self._has_flown or -self._position[2] > BODY_RADIUS_M / 5

    def _meet_solids(self, start: Vector, end: Vector) -> None:
        self.scene.set_time(self.time_s)
        if obstacle := self.scene.obstacle(start, end):
            self._touch(obstacle.name, obstacle.normal, BODY_RADIUS_M + SKIN_M - obstacle.distance)
        elif self._nothing_moves:
            self._free_centre = end
            self._free_m = self.scene.clearance(end) - BODY_RADIUS_M - SKIN_M

    def _touch(self, name: str, normal: Vector, depth: float) -> None:
        self._free_m = 0.0
        outward = np.array(normal)
        self._position = as_vector(self._position + max(depth, 0.0) * outward)
        self._velocity = as_vector(self._velocity - min(outward @ self._velocity, 0.0) * outward)
        self.landed = self.landed or normal[2] < LEVEL
        if self._has_flown or name != "ground":
            self.contact = Contact(self.time_s, name, self._position, normal)


def _response(lag_s: float, dt: float) -> float:
    """The rate, per unit of error, that makes a step of any length follow a first-order lag."""
    return -math.expm1(-dt / lag_s) / dt
