"""Fast perception: one ObstacleField for each frame."""

import math
from dataclasses import replace

import cv2
import numpy as np

from drone_core.camera import Camera, Frame, encode_jpeg
from drone_core.field import DepthGrid, FieldSource, ObstacleField
from drone_core.geometry import Array, Pose
from drone_core.settings import Settings
from drone_perception.flow.cells import summarise, time_to_collision
from drone_perception.flow.stereo import Measurement, MotionStereo
from drone_perception.flow.view import View
from drone_perception.memory import ObstacleMemory

MIN_DT_S = 0.001
HOLDOVER_TURN_DEG = 15.0  # half a cell: beyond it, the old cells look somewhere else


class FieldEstimator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.flow
        self._stereo = MotionStereo(settings.flow)
        self._memory = ObstacleMemory(settings.memory)
        self._previous: View | None = None
        self._last_good: tuple[ObstacleField, View] | None = None
        self._frames_since_good = 0

    def update(self, frame: Frame) -> ObstacleField:
        self._frames_since_good += 1
        field = self._field(frame)
        return replace(
            field, surroundings=self._memory.update(frame.pose, frame.camera, field.depth)
        )

    def _field(self, frame: Frame) -> ObstacleField:
        view, previous = _view_of(frame), self._previous
        if view is None or (previous and view.stamp_ns - previous.stamp_ns <= MIN_DT_S * 1e9):
            return ObstacleField(frame.stamp_ns, FieldSource.DEGRADED)
        measurement = self._stereo.measure(view)
        self._stereo.remember(view)
        self._previous = view
        if previous is None or measurement is None or np.isnan(measurement.depth).all():
            return self._held_over(view)
        field = self._measured(frame, measurement, _closing_speed(previous, view))
        self._last_good, self._frames_since_good = (field, view), 0
        return field

    def _measured(self, frame: Frame, measurement: Measurement, speed: float) -> ObstacleField:
        cells = summarise(
            measurement.depth, measurement.textured, speed * self._settings.blocked_ttc_s
        )
        ttc_s = time_to_collision(cells.depth_m, speed)
        confidence = cells.coverage * math.sqrt(measurement.agreement)
        return ObstacleField(
            frame.stamp_ns,
            FieldSource.FLOW,
            dt_s=measurement.dt_s,
            foe=_focus_of_expansion(frame.camera, measurement.motion.shift),
            foe_confidence=measurement.agreement,
            ttc_s=ttc_s,
            occupancy=cells.occupancy,
            confidence=confidence,
            blocked=self._blocked(ttc_s, confidence),
            depth=DepthGrid.from_metres(measurement.depth),
        )

    def _held_over(self, view: View) -> ObstacleField:
        """The last good cells, aged by the time since; no evidence once they are stale."""
        if self._last_good and self._frames_since_good <= self._settings.holdover_frames:
            good, seen_from = self._last_good
            if view.axes[:, 2] @ seen_from.axes[:, 2] >= math.cos(math.radians(HOLDOVER_TURN_DEG)):
                ttc_s = np.maximum(good.ttc_s - (view.stamp_ns - good.stamp_ns) / 1e9, 0.0)
                return replace(
                    good,
                    stamp_ns=view.stamp_ns,
                    source=FieldSource.HOLDOVER,
                    ttc_s=ttc_s,
                    blocked=self._blocked(ttc_s, good.confidence),
                    depth=DepthGrid(),  # the memory already holds it, where it belongs
                )
        return ObstacleField(view.stamp_ns, FieldSource.NONE)

    def _blocked(self, ttc_s: Array, confidence: Array) -> Array:
        settings = self._settings
        return (ttc_s <= settings.blocked_ttc_s) & (confidence >= settings.min_confidence)


def _view_of(frame: Frame) -> View | None:
    try:
        return View.of(frame) if frame.jpeg else None
    except ValueError:
        return None


def _closing_speed(previous: View, view: View) -> float:
    """Along the optical axis, in m/s."""
    advance = (view.position - previous.position) @ view.axes[:, 2]
    return float(advance) / ((view.stamp_ns - previous.stamp_ns) / 1e9)


def _focus_of_expansion(camera: Camera, shift: Array) -> Array:
    if shift[2] <= 0:
        return np.full(2, math.nan)
    return (camera.matrix @ shift)[:2] / shift[2]


def warm_up() -> None:
    """Compiles or loads every kernel, the memory's included, by flying at a picture of noise."""
    cv2.setNumThreads(0)  # frames this small gain nothing from a pool, and runs are forked
    camera = Camera(96, 64)
    picture = np.random.default_rng(0).integers(0, 256, (camera.height, camera.width, 3), np.uint8)
    estimator = FieldEstimator(Settings())
    for step in range(6):
        jpeg = encode_jpeg(np.roll(picture, -2 * step, axis=1))
        estimator.update(Frame(step * 200_000_000, jpeg, Pose.at(0, step / 2, -10), camera))
