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
ONE, TWO = np.uint64(1), np.uint64(2)  # an unsigned index needs no test for wrapping round
MOTION_STEPS = 2
MOTION_PATCHES = 3  # one patch in each square of this many on a side corrects the motion
MOTION_PRIOR = np.diag(np.repeat([math.radians(0.3), 0.05], 3) ** -2)  # radians, then metres


class Patches(NamedTuple):
    """Each patch of the current view less its mean, with what every fit needs of it."""

    pixels: Array  # (rows, columns, 3, PIXELS): grey level, its slope in x, its slope in y
    moments: Array  # (rows, columns, 4): sums of grey², x², xy and y² of those

    @property
    def contrast(self) -> Array:
        """The standard deviation of each patch, in grey levels."""
        return np.sqrt(self.moments[..., 0] / PIXELS)

    @property
    def textured(self) -> Array:
        return self.moments[..., 0] > PIXELS * MIN_CONTRAST**2


class Fit(NamedTuple):
    inverse_depth: Array  # 1/m; NaN where the views do not match
    error: Array  # its standard deviation
    leverage: Array  # pixels of parallax for each 1/m


def cut_patches(view: View) -> Patches:
    return Patches(*_cut(cv2.copyMakeBorder(view.image, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)))


def correct_motion(patches: Patches, guess: Array, earlier: View, motion: Motion) -> Motion:
    """The motion that best explains the flow, by robust least squares, starting from odometry."""
    sample = _strongest(patches.moments, guess)
    correction, corrected = np.zeros(6), motion
    for _ in range(MOTION_STEPS):
        normal, pull = _motion_equations(*patches, sample, earlier.image, earlier.lens, *corrected)
        pull -= MOTION_PRIOR.dot(correction)
        correction += cv2.solve(normal + MOTION_PRIOR, pull[:, None])[1][:, 0]
        turn = cv2.Rodrigues(correction[:3])[0]
        corrected = Motion(motion.rotation @ turn, motion.shift + correction[3:])
    return corrected


def fit_depths(patches: Patches, guess: Array, earlier: View, motion: Motion) -> Fit:
    """Refines each inverse depth that is not NaN."""
    return Fit(*_fit_depths(*patches, guess, earlier.image, earlier.lens, *motion))


@compiled(fastmath=True)
def _cut(padded: Array) -> tuple[Array, Array]:
    rows, columns = (padded.shape[0] - 2) // PATCH, (padded.shape[1] - 2) // PATCH
    pixels = np.empty((rows, columns, 3, PIXELS), np.float32)
    moments = np.empty((rows, columns, 4), np.float32)
    for row in range(rows):
        for column in range(columns):
            left = np.uint64(column * PATCH)
            for j in range(PATCH):
                y = np.uint64(row * PATCH + j)
                for i in range(PATCH):
                    x, at = left + np.uint64(i), np.uint64(j * PATCH + i)
                    pixels[row, column, 0, at] = padded[y + ONE, x + ONE]
                    pixels[row, column, 1, at] = padded[y + ONE, x + TWO] - padded[y + ONE, x]
                    pixels[row, column, 2, at] = padded[y + TWO, x + ONE] - padded[y, x + ONE]
            mean = mean_x = mean_y = f32(0)
            for k in range(PIXELS):
                mean += pixels[row, column, 0, k] * f32(1 / PIXELS)
                mean_x += pixels[row, column, 1, k] * f32(1 / PIXELS)
                mean_y += pixels[row, column, 2, k] * f32(1 / PIXELS)
            variance = xx = xy = yy = f32(0)
            for k in range(PIXELS):
                grey = pixels[row, column, 0, k] = pixels[row, column, 0, k] - mean
                gx = pixels[row, column, 1, k] = f32(0.5) * (pixels[row, column, 1, k] - mean_x)
                gy = pixels[row, column, 2, k] = f32(0.5) * (pixels[row, column, 2, k] - mean_y)
                variance, xx, xy, yy = (
                    variance + grey * grey,
                    xx + gx * gx,
                    xy + gx * gy,
                    yy + gy * gy,
                )
            moments[row, column, 0], moments[row, column, 1] = variance, xx
            moments[row, column, 2], moments[row, column, 3] = xy, yy
    return pixels, moments


@compiled(allocates=False, inner=True)
def _moments_at(moments: Array, row: int, column: int) -> tuple[float, float, float, float]:
    at = moments[row, column]
    return at[0], at[1], at[2], at[3]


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
                    _, xx, xy, yy = _moments_at(moments, row, column)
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
    pixels: Array,
    row: int,
    column: int,
    image: Array,
    lens: Lens,
    rotation: Array,
    point: tuple[float, float, float],
    work: Array,
    places: Array,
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
    along_u, along_v = (f32(u), f32(ui), f32(uj)), (f32(v), f32(vi), f32(vj))
    for k in range(PIXELS):
        at_u = along_u[0] + ACROSS[k] * along_u[1] + DOWN[k] * along_u[2]
        at_v = along_v[0] + ACROSS[k] * along_v[1] + DOWN[k] * along_v[2]
        left, top = np.floor(at_u), np.floor(at_v)
        places[k] = np.int32(top * f32(width) + left)
        work[k], work[PIXELS + k] = at_u - left, at_v - top
    for k in range(PIXELS):
        at = np.uint64(places[k])  # along the first row, which runs on into the rest
        work[2 * PIXELS + 2 * k], work[2 * PIXELS + 2 * k + 1] = image[0, at], image[0, at + ONE]
        work[4 * PIXELS + 2 * k], work[4 * PIXELS + 2 * k + 1] = image[1, at], image[1, at + ONE]
    total = rx = ry = rr = f32(0)
    for k in range(PIXELS):
        a, b = work[2 * PIXELS + 2 * k], work[2 * PIXELS + 2 * k + 1]
        c, d = work[4 * PIXELS + 2 * k], work[4 * PIXELS + 2 * k + 1]
        upper, lower = a + work[k] * (b - a), c + work[k] * (d - c)
        residual = upper + work[PIXELS + k] * (lower - upper) - pixels[row, column, 0, k]
        total += residual
        rx += residual * pixels[row, column, 1, k]
        ry += residual * pixels[row, column, 2, k]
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
    work, places = np.empty(6 * PIXELS, np.float32), np.empty(PIXELS, np.uint32)
    height, width = image.shape
    for row, column in np.ndindex(guess.shape):
        inverse_depth = float(guess[row, column])
        variance, xx, xy, yy = _moments_at(moments, row, column)
        if np.isnan(inverse_depth) or variance <= PIXELS * MIN_CONTRAST**2:
            continue
        # A far surface that was out of the earlier frame could only match something nearer.
        x, y, z = _point(lens, shift, row, column, 0.0)
        u, v = _project(lens, rotation, x, y, z)
        if not (0 <= u < width and 0 <= v < height):
            continue
        for _ in range(3):
            point = _point(lens, shift, row, column, inverse_depth)
            seen, rx, ry, rr = _compare(
                pixels, row, column, image, lens, rotation, point, work, places
            )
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
    work, places = np.empty(6 * PIXELS, np.float32), np.empty(PIXELS, np.uint32)
    for row, column in np.ndindex(sample.shape):
        inverse_depth = float(sample[row, column])
        if np.isnan(inverse_depth):
            continue
        x, y, z = point = _point(lens, shift, row, column, inverse_depth)
        seen, rx, ry, rr = _compare(pixels, row, column, image, lens, rotation, point, work, places)
        variance, xx, xy, yy = _moments_at(moments, row, column)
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
