"""Kernels that lay poles and wires over a finished frame, by the share of each pixel they cover.

Sampled at the centres of pixels, as thicker solids are, they would flicker and then vanish.
"""

import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.stack import on_stack
from drone_sim.render import shade
from drone_sim.render.raster import (
    COLUMN,
    PIXELS,
    ROW,
    SIDE,
    Ramp,
    at,
    bounds_in,
    eye_from,
    f32,
    inner,
    kernel,
)
from drone_sim.render.shade import RANGE, SCRATCH, STEP_U, STEP_V, Corner, U, V

COVER = SCRATCH  # after the shader's own quantities
WORK = COVER + PIXELS
SUMS = 4 * PIXELS  # blue, green and red times cover, and cover
FAINTEST = 0.002  # of a pixel: less than half a grey level


@inner
def _overlap(middle: np.float32, step: np.float32, length: np.float32) -> np.float32:
    """The share of a pixel's step that lies between 0 and `length`."""
    half = f32(0.5) * max(step, f32(1e-6))
    return max(min(middle + half, length) - max(middle - half, f32(0)), f32(0)) / (f32(2) * half)


@inner
def _cover(
    work: Array, corner: Corner, closing: Ramp, size: Corner, shift: np.float32, behind: Array
) -> bool:
    """Fills COVER for the face that is mapped in `work`, and says whether any of it shows."""
    shown = 0
    for k in range(PIXELS):
        share = _overlap(work[U + k] - shift, work[STEP_U + k], size[0])
        share *= _overlap(work[V + k], work[STEP_V + k], size[1])
        ahead = at(closing, corner[0] + COLUMN[k], corner[1] + ROW[k]) > 0
        work[COVER + k] = share if ahead & (work[RANGE + k] < behind[k]) else f32(0)
        shown += work[COVER + k] > f32(FAINTEST)
    return shown > 0


@inner
def _add_face(sums: Array, work: Array, words: Array) -> None:
    """The faces of a box lie side by side, so their shares add; none hides another."""
    for k in range(PIXELS):
        cover = work[COVER + k]
        sums[k] += cover * f32(words[k] & 255)
        sums[PIXELS + k] += cover * f32(words[k] >> 8 & 255)
        sums[2 * PIXELS + k] += cover * f32(words[k] >> 16)
        sums[3 * PIXELS + k] += cover


@inner
def _lay_over(image: Array, top: int, left: int, sums: Array) -> None:
    for k in range(PIXELS):
        share = sums[3 * PIXELS + k]
        if share > 0:
            y, x, pixel = top + k // SIDE, left + k % SIDE, 0
            for i in range(3):
                under = (image[y, x] >> 8 * i & 255) * max(1 - share, 0)
                pixel |= int(under + sums[i * PIXELS + k] / max(share, 1) + 0.5) << 8 * i
            image[y, x] = pixel


@kernel
def draw_thin(
    views: Array,
    lights: Array,
    solids: Array,
    rows: Array,
    outlines: Array,
    order: Array,
    faces: Array,
    quads: Array,
    depth: Array,
    image: Array,
) -> None:
    """Draws those `rows` of the solids from far to near, wherever they are nearer than `depth`."""
    view, light = views[0], lights[0]
    work, sums = on_stack(WORK, np.float32), on_stack(SUMS, np.float32)
    words, unlabelled = on_stack(PIXELS, np.int32), on_stack(PIXELS, np.int32)
    unlabelled.fill(0)
    for index in order[::-1]:
        s, (_, left, right, top, bottom) = solids[rows[index]], bounds_in(outlines[index])
        half, place_of_eye = (s.hx, s.hy, s.hz), eye_from(view, s)
        for place in range((right - left) * (bottom - top)):
            row, column = top + place // (right - left), left + place % (right - left)
            corner = f32(column * SIDE), f32(row * SIDE)
            behind = depth[row * view.tile_columns + column]
            sums.fill(0)
            for axis in range(3):
                if abs(place_of_eye[axis]) <= half[axis]:  # neither face shows
                    continue
                (rays, eye, normal), face = shade.box_plane(view, s, axis), faces[rows[index], axis]
                shade.map_plane(work, corner, rays, eye, face, shade.lit(light, normal))
                wide, tall = half[1 if axis == 0 else 0], half[1 if axis == 2 else 2]
                size = f32(2 * wide * face.scale_u), f32(2 * tall * face.scale_v)
                closing = shade.scaled(rays[2], f32(-eye[2]))
                if _cover(work, corner, closing, size, face.shift_u, behind):
                    shade.keep(work, work, unlabelled, 0, face, light)
                    shade.finish(work, words, quads, light)
                    _add_face(sums, work, words)
            _lay_over(image, row * SIDE, column * SIDE, sums)
