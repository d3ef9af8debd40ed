"""All that a seed changes in the embedded simulator: wind, timing and the errors of its sensors."""

import math
from typing import TYPE_CHECKING

import cv2
import numpy as np

from drone_core.experiment.noise import noise_stream
from drone_core.geometry import Array, Pose
from drone_core.settings.embedded import EmbeddedSettings
from drone_core.settings.run import JITTER_DEG, JITTER_M
from drone_core.vehicle_records import Telemetry

if TYPE_CHECKING:  # AirSim flights use the jitter too, and need no numba
    from drone_sim.embedded.dynamics import Multirotor

GUST_TIME_S, DRIFT_TIME_S = 2.0, 20.0
MAX_CYCLE_CHANGE = 0.5  # of a period
_GRAIN_LEVELS = 32  # one standard deviation of the stored grain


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


class Disturbances:
    def __init__(self, settings: EmbeddedSettings, noise_key: str) -> None:
        s, scale = settings, settings.noise_scale
        self.grain = Grain(noise_stream(noise_key, "image"), scale * s.image_noise)
        self._gusts = Wander(noise_stream(noise_key, "gusts"), scale * s.gust, GUST_TIME_S)
        drift_m = scale * s.position_drift_m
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
        return self._gusts.step(dt)

    def telemetry(self, stamp_ns: int, body: "Multirotor") -> Telemetry:
        errors = self._errors.standard_normal((5, 3)) * self._spreads
        position, attitude, velocity, gyro, accelerometer = errors
        pose = body.pose
        # Drift is level, as that of satellite positioning beside a barometer.
        position[:2] += self._drift.value[:2]
        return Telemetry(
            stamp_ns,
            Pose(pose.position + position, pose.attitude + attitude),
            body.velocity + velocity,
            body.angular_velocity + gyro,
            body.specific_force + accelerometer,
            body.landed,
        )
