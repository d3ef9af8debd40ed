"""All that a seed changes in the embedded simulator: wind, timing and the errors of its sensors."""

import cmath
import math
from collections import deque
from typing import Protocol

import cv2
import numpy as np

from drone_core.experiment.noise import noise_stream
from drone_core.geometry import Array, Pose
from drone_core.settings.embedded import EmbeddedSettings
from drone_core.settings.run import JITTER_DEG, JITTER_M
from drone_core.vehicle_records import Telemetry

GUST_TIME_S, DRIFT_TIME_S = 2.0, 20.0
MAX_CYCLE_CHANGE = 0.5  # of a period
_GRAIN_LEVELS = 32  # one standard deviation of the stored grain


class Body(Protocol):
    """The truth that the sensors measure."""

    @property
    def pose(self) -> Pose: ...
    @property
    def velocity(self) -> Array: ...
    @property
    def angular_velocity(self) -> Array: ...
    @property
    def specific_force(self) -> Array: ...
    @property
    def landed(self) -> bool: ...


def spawn_jitter(noise_key: str) -> Pose:
    x, y, yaw = noise_stream(noise_key, "spawn").uniform(-1, 1, 3)
    return Pose.at(JITTER_M * x, JITTER_M * y, 0.0, JITTER_DEG * yaw)


class Wander:
    """Three values that start at zero and wander with a given spread and memory (Gauss-Markov)."""

    def __init__(self, rng: np.random.Generator, spread: float, memory_s: float) -> None:
        self._rng, self._spread, self._memory_s = rng, spread, memory_s
        self.value = np.zeros(3)

    def step(self, dt: float) -> Array:
        kept = math.exp(-dt / self._memory_s)
        fresh = self._rng.normal(0, self._spread * math.sqrt(1 - kept * kept), 3)
        self.value = kept * self.value + fresh
        return self.value


class Grain:
    """Image noise. Drawing it for every frame would cost more than rendering, so it is reused."""

    def __init__(self, rng: np.random.Generator, grey_levels: float) -> None:
        self._rng, self._weight = rng, grey_levels / _GRAIN_LEVELS
        self._store = np.empty(0, np.uint8)

    def add(self, rgb: Array) -> Array:
        if len(self._store) < 3 * rgb.size:
            draws = self._rng.standard_normal(3 * rgb.size, np.float32)
            self._store = np.clip(draws * _GRAIN_LEVELS + 128.5, 0, 255).astype(np.uint8)
        start = self._rng.integers(2 * rgb.size)
        grain = self._store[start : start + rgb.size].reshape(rgb.shape)
        return cv2.addWeighted(rgb, 1, grain, self._weight, -128 * self._weight)


class DeadReckoning:
    """Odometry that adds up level travel with a wrong scale, along a heading that wanders."""

    def __init__(self, rng: np.random.Generator, distance_error: float, yaw_walk: float) -> None:
        self._rng, self._scale, self._yaw_walk = rng, max(0.0, 1 + distance_error), yaw_walk
        self._last: complex | None = None
        self._offset, self._yaw = 0j, 0.0

    def step(self, dt: float) -> None:
        self._yaw += self._rng.normal(0, self._yaw_walk * math.sqrt(dt))

    def errors(self, position: Array, velocity: Array) -> tuple[complex, complex, float]:
        """Of the level position and velocity, as north + i east, and of the yaw."""
        here, excess = complex(position[0], position[1]), cmath.rect(self._scale, self._yaw) - 1
        if self._last is not None:
            self._offset += excess * (here - self._last)
        self._last = here
        return self._offset, excess * complex(velocity[0], velocity[1]), self._yaw


class LateCamera:
    """Remembers the vehicle's poses, to say where it was when a late frame was taken."""

    def __init__(self, lag_s: float, time_s: float, pose: Pose) -> None:
        self.lag_s = lag_s
        self._past = deque([(time_s - lag_s, pose), (time_s, pose)])

    def record(self, time_s: float, pose: Pose) -> None:
        self._past.append((time_s, pose))
        while self._past[1][0] < time_s - self.lag_s:
            self._past.popleft()

    def pose(self) -> Pose:
        (first_s, first), (second_s, second) = self._past[0], self._past[1]
        share = (self._past[-1][0] - self.lag_s - first_s) / (second_s - first_s)
        turn = (second.attitude - first.attitude + math.pi) % math.tau - math.pi
        shift = second.position - first.position
        return Pose(first.position + share * shift, first.attitude + share * turn)


class Disturbances:
    def __init__(self, settings: EmbeddedSettings, noise_key: str) -> None:
        s, scale = settings, settings.noise_scale
        self.grain = Grain(noise_stream(noise_key, "image"), scale * s.image_noise)
        self._gusts = Wander(noise_stream(noise_key, "gusts"), scale * s.gust, GUST_TIME_S)
        drift = scale * s.drift_scale
        self._reckoning = DeadReckoning(
            noise_stream(noise_key, "heading"),
            drift * s.distance_error,
            drift * math.radians(s.yaw_drift_deg),
        )
        drift_m = drift * s.position_drift_m
        self._drift = Wander(noise_stream(noise_key, "drift"), drift_m, DRIFT_TIME_S)
        self._timing, self._jitter = noise_stream(noise_key, "cycle"), scale * s.cycle_jitter
        self._errors = noise_stream(noise_key, "odometry")
        attitude = math.radians(s.attitude_noise_deg)
        spreads = s.position_noise_m, attitude, s.velocity_noise, s.gyro_noise
        self._spreads = scale * np.array([*spreads, s.accelerometer_noise])[:, None]

    def cycle_length(self, period_s: float) -> float:
        change = self._timing.normal(0, self._jitter)
        return period_s * (1 + min(max(change, -MAX_CYCLE_CHANGE), MAX_CYCLE_CHANGE))

    def step(self, dt: float) -> Array:
        """Lets time pass, and returns the push of the wind during it."""
        self._drift.step(dt)
        self._reckoning.step(dt)
        return self._gusts.step(dt)

    def telemetry(self, stamp_ns: int, body: Body) -> Telemetry:
        errors = self._errors.standard_normal((5, 3)) * self._spreads
        position, attitude, velocity, gyro, accelerometer = errors
        pose = body.pose
        # Drift is level, as that of satellite positioning beside a barometer.
        position[:2] += self._drift.value[:2]
        offset, slip, yaw = self._reckoning.errors(pose.position, body.velocity)
        position[:2] += offset.real, offset.imag
        velocity[:2] += slip.real, slip.imag
        attitude[2] += yaw
        return Telemetry(
            stamp_ns,
            Pose(pose.position + position, pose.attitude + attitude),
            body.velocity + velocity,
            body.angular_velocity + gyro,
            body.specific_force + accelerometer,
            body.landed,
        )
