"""What the slow loop tells `slm` about blank walls, which give no flow.

Only the depth of blank parts of a frame is kept: wherever there is texture, flow measures better.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from drone_agents.contract import Situation
from drone_core.camera import Camera, Frame, decode_grey
from drone_core.geometry import Array, Pose
from drone_core.settings.memory import MemorySettings
from drone_core.surroundings import LAYER_M, Surroundings
from drone_core.tubes import measure_room

GRID = (24, 36)
BLANK_LEVELS = 2.0  # spread of grey in a cell, little more than the camera's noise
PATCH = np.ones((7, 5), np.uint8)  # cells; flow sees the edges of anything smaller
BLANK_AHEAD = 0.5  # share of the frame's middle
RANGE_M = 14.0
KEPT_S = 15.0
SEEN_THROUGH = 1.5  # times a point's depth


def blank_cells(frame: Frame) -> Array:
    """Which cells of a grid over the frame lie in a wide patch without texture."""
    grey = decode_grey(frame.jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_2).astype(np.float32)
    mean, square = (
        cv2.resize(values, GRID[::-1], interpolation=cv2.INTER_AREA) for values in (grey, grey**2)
    )
    flat = (square - mean**2 < BLANK_LEVELS**2).astype(np.uint8)
    return cv2.morphologyEx(flat, cv2.MORPH_OPEN, PATCH).astype(bool)


def blank_ahead(blank: Array) -> bool:
    rows, columns = (slice(size // 3, 2 * size // 3) for size in GRID)
    return bool(blank[rows, columns].mean() > BLANK_AHEAD)


@dataclass(frozen=True, eq=False)
class Sighting:
    time_s: float
    pose: Pose
    camera: Camera
    blank: Array


class BlankWalls:
    def __init__(self, settings: MemorySettings) -> None:
        self._settings = settings
        self._points = np.empty((0, 3))
        self._times_s = np.empty(0)

    def add(self, sighting: Sighting, depth: Array) -> None:
        """`depth` covers the whole frame, at any size."""
        pose, camera = sighting.pose, sighting.camera
        depth = cv2.resize(depth, GRID[::-1], interpolation=cv2.INTER_NEAREST)
        used = sighting.blank & (depth < RANGE_M)
        used[::2] = False  # tubes are tall, and need fewer rows
        if not (used.any() or len(self._points)):
            return
        offsets = camera.offsets(depth, used, pose)
        fresh = pose.position + offsets[np.abs(offsets[:, 2]) < 2 * LAYER_M]
        fresh = fresh[fresh[:, 2] < -1]  # not the ground
        kept = (self._times_s > sighting.time_s - KEPT_S) & ~self._seen_through(sighting, depth)
        self._points = np.vstack([self._points[kept], fresh])
        self._times_s = np.append(self._times_s[kept], np.full(len(fresh), sighting.time_s))

    def room(self, now: Situation) -> Surroundings:
        """The field's surroundings, with the blank walls added."""
        points = self._points[self._times_s > now.time_s - KEPT_S]
        if not len(points):
            return now.field.surroundings
        return now.field.surroundings.joined(measure_room(points, now.pose, self._settings))

    def _seen_through(self, sighting: Sighting, depth: Array) -> Array:
        camera = sighting.camera
        ahead, right, down = ((self._points - sighting.pose.position) @ sighting.pose.rotation).T
        scale = camera.focal / np.maximum(ahead, 1e-3)
        rows = np.floor((down * scale / camera.height + 0.5) * GRID[0]).astype(int)
        columns = np.floor((right * scale / camera.width + 0.5) * GRID[1]).astype(int)
        in_view = (
            (ahead > 0) & (rows >= 0) & (rows < GRID[0]) & (columns >= 0) & (columns < GRID[1])
        )
        cells = rows * in_view, columns * in_view
        # From close by a blank wall looks farther than it is, so only texture can erase it.
        return in_view & ~sighting.blank[cells] & (depth[cells] > SEEN_THROUGH * ahead)
