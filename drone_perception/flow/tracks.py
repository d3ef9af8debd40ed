"""Corners followed from one view to another wherever they went, and not only along the line that
odometry predicts. That costs more, but it can show that odometry, or a still scene, is wrong."""

from typing import NamedTuple

import cv2
import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_perception.flow.view import Lens, View

WINDOW, LEVELS = (16, 16), 3
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
NEAREST_M = 1.5  # that a still point is taken to be


class Tracks(NamedTuple):
    """Rays of the same corners in two views, each (n, 3) with a depth of 1."""

    now: Array
    then: Array
    residual: Array  # mean difference of the two windows, in grey levels


def follow(pixels: Array, view: View, earlier: View) -> Tracks:
    """`pixels` is (n, 2), in `view`. Those that are lost are left out."""
    if not len(pixels):
        return Tracks(np.empty((0, 3)), np.empty((0, 3)), np.empty(0))
    turn = view.lens.matrix @ view.motion_since(earlier).rotation @ view.lens.inverse
    now = pixels.astype(np.float32)[:, None]
    then, found, residual = cv2.calcOpticalFlowPyrLK(
        view.grey,
        earlier.grey,
        now,
        cv2.perspectiveTransform(now, turn),
        winSize=WINDOW,
        maxLevel=LEVELS,
        criteria=STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    kept = found.ravel() == 1
    rays = (_rays(view.lens, each[kept, 0]) for each in (now, then))
    return Tracks(next(rays), next(rays), residual[kept, 0])


def _rays(lens: Lens, pixels: Array) -> Array:
    slopes = (pixels.astype(float) - (lens.cx, lens.cy)) / (lens.fx, lens.fy)
    return np.column_stack([slopes, np.ones(len(slopes))])


@compiled(error_model="numpy")
def strays(now: Array, then: Array, rotation: Array, shift: Array) -> Array:
    """Radians right and down by which each track misses all that a still point could do."""
    missed = np.empty((len(now), 2))
    for n in range(len(now)):
        x = y = z = 0.0
        for axis in range(3):
            x += rotation[axis, 0] * then[n, axis]
            y += rotation[axis, 1] * then[n, axis]
            z += rotation[axis, 2] * then[n, axis]
        flow_x, flow_y = x / z - now[n, 0], y / z - now[n, 1]
        reach = 1 / max(NEAREST_M + shift[2], 0.3)
        most_x = reach * (shift[0] - now[n, 0] * shift[2])
        most_y = reach * (shift[1] - now[n, 1] * shift[2])
        share = (flow_x * most_x + flow_y * most_y) / (most_x**2 + most_y**2 + 1e-12)
        share = min(max(share, 0.0), 1.0)
        missed[n, 0], missed[n, 1] = flow_x - share * most_x, flow_y - share * most_y
    return missed
