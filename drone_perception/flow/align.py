"""The fine fit: patch depths and the motion itself, adjusted until the two views agree.

Odometry that is off by a twentieth of a degree moves the picture as much as a wall ahead does, so
the images correct the motion before they give depths. Both steps are Gauss-Newton on grey levels.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_perception.flow.view import PATCH, Lens, Motion, View

PIXELS = PATCH * PATCH
MIDDLE = (PATCH - 1) / 2
DOWN, ACROSS = np.indices((PATCH, PATCH), np.float32).reshape(2, -1) - np.float32(MIDDLE)
MIN_CONTRAST = 0.7  # standard deviation of a patch in grey levels; below it there is only noise
MAX_UNEXPLAINED = 0.45  # share of a patch's variance that a match may leave
NOISE = 2.0  # grey levels, raised because smoothing makes neighbouring pixels err together
EDGE_ERROR_PX = 0.08  # how far aliasing and compression displace even a sharp edge
SETTLED_PX = 0.35
ROUNDING_PX = 0.01  # kept clear of the image's edge, as the kernels check no index
MOTION_STEPS = 2
MOTION_PATCHES = 3  # one patch in each square of this many on a side corrects the motion
MOTION_PRIOR = np.diag(np.repeat([math.radians(0.3), 0.05], 3) ** -2)  # radians, then metres

_LINE = np.dtype((np.void, 4 * PATCH))  # a patch's row as one item, which copies far faster


class Patches(NamedTuple):
    """Each patch of the current view less its mean, with what every fit needs of it."""

    pixels: Array  # (rows, columns, 3, PIXELS): grey level, its slope in x, its slope in y
    moments: Array  # (rows, columns, 4): sums of grey², x², xy and y² of those

    @property
    def textured(self) -> Array:
        return self.moments[..., 0] > PIXELS * MIN_CONTRAST**2


class Fit(NamedTuple):
    inverse_depth: Array  # 1/m; NaN where the views do not match
    error: Array  # its standard deviation
    leverage: Array  # pixels of parallax for each 1/m


def cut_patches(view: View) -> Patches:
    rows, columns = (side // PATCH for side in view.image.shape)
    pixels = np.empty((rows, columns, 3, PIXELS), np.float32)
    lines = pixels.view(_LINE).reshape(rows, columns, 3, PATCH)
    slopes = (cv2.Sobel(view.image, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
    for layer, image in enumerate((view.image, *slopes)):
        lines[:, :, layer] = image.view(_LINE).reshape(rows, PATCH, columns).swapaxes(1, 2)
    return Patches(pixels, _centre(pixels))


def correct_motion(patches: Patches, guess: Array, earlier: View, motion: Motion) -> Motion:
    """The motion that best explains the flow, by robust least squares, starting from odometry."""
    sample = _strongest(patches.moments, guess)
    correction, corrected = np.zeros(6), motion
    for _ in range(MOTION_STEPS):
        normal, pull = _motion_equations(*patches, sample, earlier.image, earlier.lens, *corrected)
        correction += np.linalg.solve(normal + MOTION_PRIOR, pull - MOTION_PRIOR @ correction)
        turn = cv2.Rodrigues(correction[:3])[0]
        corrected = Motion(motion.rotation @ turn, motion.shift + correction[3:])
    return corrected


def fit_depths(patches: Patches, guess: Array, earlier: View, motion: Motion) -> Fit:
    """Refines each inverse depth that is not NaN."""
    return Fit(*_fit_depths(*patches, guess, earlier.image, earlier.lens, *motion))


@compiled(fastmath=True)
def _centre(pixels: Array) -> Array:
    """Removes each layer's mean in place, and returns the moments."""
    moments = np.empty((*pixels.shape[:2], 4), np.float32)
    for row, column in np.ndindex(moments.shape[:2]):
        for layer in range(3):
            total = f32(0)
            for k in range(PIXELS):
                total += pixels[row, column, layer, k]
            for k in range(PIXELS):
                pixels[row, column, layer, k] -= total / f32(PIXELS)
        variance = xx = xy = yy = f32(0)
        for k in range(PIXELS):
            gx, gy = pixels[row, column, 1, k], pixels[row, column, 2, k]
            variance += pixels[row, column, 0, k] * pixels[row, column, 0, k]
            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
        for i, value in enumerate((variance, xx, xy, yy)):
            moments[row, column, i] = value
    return moments


@compiled()
def _strongest(moments: Array, guess: Array) -> Array:
    """The guess, kept only at the most corner-like patch of each square."""
    rows, columns = guess.shape
    sample = np.full((rows, columns), np.nan)
    for top in range(0, rows, MOTION_PATCHES):
        for left in range(0, columns, MOTION_PATCHES):
            best, at = 0.0, (top, left)
            for row in range(top, min(top + MOTION_PATCHES, rows)):
                for column in range(left, min(left + MOTION_PATCHES, columns)):
                    xx, xy, yy = moments[row, column, 1:]
                    strength = (xx * yy - xy * xy) / (xx + yy + 1)
                    if strength > best and not np.isnan(guess[row, column]):
                        best, at = strength, (row, column)
            sample[at] = guess[at]
    return sample


@compiled(allocates=False, inner=True, fastmath=True, error_model="numpy")
def _project(lens: Lens, rotation: Array, x: float, y: float, z: float) -> tuple[float, float]:
    depth = max(rotation[2, 0] * x + rotation[2, 1] * y + rotation[2, 2] * z, 1e-3)
    right = (rotation[0, 0] * x + rotation[0, 1] * y + rotation[0, 2] * z) / depth
    down = (rotation[1, 0] * x + rotation[1, 1] * y + rotation[1, 2] * z) / depth
    return lens.fx * right + lens.cx, lens.fy * down + lens.cy


@compiled(allocates=False, inner=True, fastmath=True, error_model="numpy")
def _point(
    lens: Lens, shift: Array, row: int, column: int, inverse_depth: float
) -> tuple[float, float, float]:
    """A patch's centre as seen from the earlier position, in units of its present depth."""
    x = (column * PATCH + MIDDLE - lens.cx) / lens.fx + inverse_depth * shift[0]
    y = (row * PATCH + MIDDLE - lens.cy) / lens.fy + inverse_depth * shift[1]
    return x, y, max(1 + inverse_depth * shift[2], 0.1)


@compiled(allocates=False, inner=True, fastmath=True, error_model="numpy")
def _parallax(lens: Lens, shift: Array, point: tuple[float, float, float]) -> tuple[float, float]:
    """The pixels that a patch moves by for each 1/m of inverse depth."""
    x, y, z = point
    return lens.fx * (shift[0] - x / z * shift[2]), lens.fy * (shift[1] - y / z * shift[2])


@compiled(allocates=False, inner=True, fastmath=True, error_model="numpy")
def _compare(
    patch: Array,
    image: Array,
    lens: Lens,
    rotation: Array,
    point: tuple[float, float, float],
    work: Array,
) -> tuple[bool, float, float, float]:
    """Whether the earlier view holds the patch; if so, the residual times slope x, y and itself."""
    x, y, z = point
    u, v = _project(lens, rotation, x, y, z)
    u_right, v_right = _project(lens, rotation, x + 1 / lens.fx, y, z)
    u_down, v_down = _project(lens, rotation, x, y + 1 / lens.fy, z)
    ui, vi, uj, vj = u_right - u, v_right - v, u_down - u, v_down - v
    reach_u = MIDDLE * (abs(ui) + abs(uj)) + ROUNDING_PX
    reach_v = MIDDLE * (abs(vi) + abs(vj)) + ROUNDING_PX
    height, width = image.shape
    if not (reach_u <= u < width - 1 - reach_u and reach_v <= v < height - 1 - reach_v):
        return False, 0.0, 0.0, 0.0
    # Three loops, so that the first and the last vectorise.
    corner, across, down, corners = work[0].view(np.uint32), work[1], work[2], work[3:]
    along_u, along_v = (f32(u), f32(ui), f32(uj)), (f32(v), f32(vi), f32(vj))
    for k in range(PIXELS):
        at_u = along_u[0] + ACROSS[k] * along_u[1] + DOWN[k] * along_u[2]
        at_v = along_v[0] + ACROSS[k] * along_v[1] + DOWN[k] * along_v[2]
        left, top = np.floor(at_u), np.floor(at_v)
        corner[k], across[k], down[k] = np.int32(top * f32(width) + left), at_u - left, at_v - top
    flat, one, stride = image.reshape(-1), np.uint32(1), np.uint32(width)
    for k in range(PIXELS):
        at = corner[k]
        corners[0, k], corners[1, k] = flat[at], flat[at + one]
        corners[2, k], corners[3, k] = flat[at + stride], flat[at + stride + one]
    total = rx = ry = rr = f32(0)
    for k in range(PIXELS):
        upper = corners[0, k] + across[k] * (corners[1, k] - corners[0, k])
        lower = corners[2, k] + across[k] * (corners[3, k] - corners[2, k])
        residual = upper + down[k] * (lower - upper) - patch[0, k]
        total += residual
        rx += residual * patch[1, k]
        ry += residual * patch[2, k]
        rr += residual * residual
    return True, float(rx), float(ry), float(rr - total * total / PIXELS)


@compiled(error_model="numpy")
def _fit_depths(
    pixels: Array,
    moments: Array,
    guess: Array,
    image: Array,
    lens: Lens,
    rotation: Array,
    shift: Array,
) -> tuple[Array, Array, Array]:
    found, error = np.full(guess.shape, np.nan), np.full(guess.shape, np.inf)
    leverage = np.zeros(guess.shape)
    work = np.empty((7, PIXELS), np.float32)
    height, width = image.shape
    for row, column in np.ndindex(guess.shape):
        inverse_depth = float(guess[row, column])
        variance, xx, xy, yy = moments[row, column]
        if np.isnan(inverse_depth) or variance <= PIXELS * MIN_CONTRAST**2:
            continue
        # A far surface that was out of the earlier frame could only match something nearer.
        x, y, z = _point(lens, shift, row, column, 0.0)
        u, v = _project(lens, rotation, x, y, z)
        if not (0 <= u < width and 0 <= v < height):
            continue
        for _ in range(3):
            point = _point(lens, shift, row, column, inverse_depth)
            seen, rx, ry, rr = _compare(pixels[row, column], image, lens, rotation, point, work)
            if not seen:
                break
            dx, dy = _parallax(lens, shift, point)
            weight = xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy + 1e-9
            step = -(rx * dx + ry * dy) / weight
            inverse_depth += step
            length = math.sqrt(dx * dx + dy * dy)
            if abs(step) * length < SETTLED_PX:
                left_over = max(rr - step * step * weight, 0.0)
                if left_over < MAX_UNEXPLAINED * variance:
                    doubt = NOISE**2 + left_over / PATCH + EDGE_ERROR_PX**2 * (xx + yy)
                    found[row, column] = inverse_depth
                    error[row, column] = math.sqrt(doubt / weight)
                    leverage[row, column] = length
                break
    return found, error, leverage


@compiled(error_model="numpy")
def _motion_equations(
    pixels: Array,
    moments: Array,
    sample: Array,
    image: Array,
    lens: Lens,
    rotation: Array,
    shift: Array,
) -> tuple[Array, Array]:
    """Normal equations for a small turn and shift. Each patch's own depth is eliminated, which
    leaves only its flow across the line that depth can move it along."""
    normal, pull = np.zeros((6, 6)), np.zeros(6)
    work = np.empty((7, PIXELS), np.float32)
    for row, column in np.ndindex(sample.shape):
        inverse_depth = float(sample[row, column])
        if np.isnan(inverse_depth):
            continue
        x, y, z = point = _point(lens, shift, row, column, inverse_depth)
        seen, rx, ry, rr = _compare(pixels[row, column], image, lens, rotation, point, work)
        variance, xx, xy, yy = moments[row, column]
        determinant = xx * yy - xy * xy
        if not seen or determinant < 1:
            continue
        flow_x, flow_y = (xy * ry - yy * rx) / determinant, (xy * rx - xx * ry) / determinant
        left_over = max(rr + flow_x * rx + flow_y * ry, 0.0)
        if left_over >= MAX_UNEXPLAINED * variance:
            continue
        dx, dy = _parallax(lens, shift, point)
        length = math.sqrt(dx * dx + dy * dy) + 1e-9
        nx, ny = -dy / length, dx / length
        stray = nx * flow_x + ny * flow_y
        softness = (yy * nx * nx - 2 * xy * nx * ny + xx * ny * ny) / determinant
        doubt = (NOISE**2 + left_over / PATCH) * softness + EDGE_ERROR_PX**2
        weight = 1 / (doubt + stray * stray / 4)  # Cauchy's, so that false matches fade
        gx, gy = lens.fx * nx, lens.fy * ny
        gz = -(gx * x + gy * y) / z
        by_turn = (y * gz - z * gy, z * gx - x * gz, x * gy - y * gx)
        slopes = (*by_turn, inverse_depth * gx, inverse_depth * gy, inverse_depth * gz)
        for i in range(6):
            pull[i] += weight * slopes[i] * stray
            for j in range(6):
                normal[i, j] += weight * slopes[i] * slopes[j]
    return normal, pull
