"""Fast perception: one ObstacleField for each frame."""

import math
from dataclasses import replace

import cv2
import numpy as np

from drone_core.camera import Camera, Frame, encode_jpeg
from drone_core.field import DepthGrid, FieldSource, ObstacleField
from drone_core.geometry import Array, Pose
from drone_core.runtime.kernels import loads_kernels
from drone_core.settings import Settings
from drone_perception.flow.cells import summarise, time_to_collision
from drone_perception.flow.holdover import Holdover
from drone_perception.flow.stereo import Measurement, MotionStereo
from drone_perception.flow.view import View
from drone_perception.memory import ObstacleMemory
from drone_perception.sources.depth import load_depth_model

MIN_DT_NS = 1_000_000


class FieldEstimator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.flow
        self._stereo = MotionStereo(settings)
        self._holdover = Holdover(settings.run.cycles(settings.flow.holdover_frames))
        self._memory = ObstacleMemory(settings)
        self._previous: View | None = None

    def update(self, frame: Frame) -> ObstacleField:
        field, settings = self._field(frame), self._settings
        trusted = field.confidence >= settings.min_confidence
        return replace(
            field,
            blocked=trusted & (field.ttc_s <= settings.blocked_ttc_s),
            surroundings=self._memory.update(frame.pose, frame.camera, field.depth),
        )

    def _field(self, frame: Frame) -> ObstacleField:
        view, previous = _view_of(frame), self._previous
        if view is None or (previous and view.stamp_ns - previous.stamp_ns <= MIN_DT_NS):
            return self._holdover.skip(ObstacleField(frame.stamp_ns, FieldSource.DEGRADED))
        measurement = self._stereo.measure(view)
        self._stereo.remember(view)
        self._previous = view
        if previous is None or measurement is None or np.isnan(measurement.depth).all():
            fresh = ObstacleField(frame.stamp_ns, FieldSource.NONE)
        else:
            fresh = self._measured(frame, measurement, _closing_speed(previous, view))
        return self._holdover.fill(fresh, view.ahead)

    def _measured(self, frame: Frame, measurement: Measurement, speed: float) -> ObstacleField:
        near_m = speed * self._settings.blocked_ttc_s
        cells = summarise(measurement.depth, measurement.textured, near_m)
        return ObstacleField(
            frame.stamp_ns,
            FieldSource.FLOW,
            dt_s=measurement.dt_s,
            foe=_focus_of_expansion(frame.camera, measurement.motion.shift),
            foe_confidence=measurement.agreement,
            ttc_s=time_to_collision(cells.depth_m, speed),
            occupancy=cells.occupancy,
            confidence=cells.coverage * math.sqrt(measurement.agreement),
            depth=DepthGrid.from_metres(measurement.depth),
        )


def _view_of(frame: Frame) -> View | None:
    try:
        return View.of(frame) if frame.jpeg else None
    except ValueError:
        return None


def _closing_speed(previous: View, view: View) -> float:
    """Along the optical axis, in m/s."""
    advance = (view.position - previous.position) @ view.ahead
    return float(advance) / ((view.stamp_ns - previous.stamp_ns) / 1e9)


def _focus_of_expansion(camera: Camera, shift: Array) -> Array:
    if shift[2] <= 0:
        return np.full(2, math.nan)
    return (camera.matrix @ shift)[:2] / shift[2]


@loads_kernels
def warm_up() -> None:
    """Loads the compact network and every kernel, by flying past a picture of noise."""
    cv2.setNumThreads(0)  # frames this small gain nothing from a pool, and runs are forked
    load_depth_model("compact")
    camera = Camera(96, 64)
    picture = np.random.default_rng(0).integers(0, 256, (camera.height, camera.width, 3), np.uint8)
    estimator = FieldEstimator(Settings())
    for step in range(6):
        jpeg = encode_jpeg(np.roll(picture, -2 * step, axis=1))
        estimator.update(Frame(step * 200_000_000, jpeg, Pose.at(0, step / 2, -10), camera))
