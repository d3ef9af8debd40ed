"""The three kinds of daylight, and the shadows that the sun casts on the ground."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_sim.render.materials import FACE, Rgb
from drone_sim.render.textures import TEXTURE_IDS, pack_quads
from drone_sim.world.solids import footprints

SHADOW_SIZE, SHADOW_SPAN_M = 768, 640.0  # texels and metres across a square round the spawn
CLOUD_REPEAT_M = 2200.0
CROWN_SHADE = 215  # of 255
_SUBTEXEL_BITS = 4


class Daylight(NamedTuple):
    sun_elevation_deg: float
    ambient: float
    direct: float
    visibility_m: float  # where half of a colour is haze
    tint: tuple[float, float, float]
    haze: Rgb
    sky: Rgb
    cloud: Rgb


DAYLIGHTS = {
    "noon": Daylight(
        55, 0.7, 0.5, 1300, (1, 0.99, 0.96), (200, 215, 232), (52, 112, 215), (255, 255, 255)
    ),
    "dusk": Daylight(
        12, 0.48, 0.45, 1100, (1, 0.82, 0.7), (196, 140, 108), (30, 58, 150), (215, 165, 190)
    ),
    "overcast": Daylight(
        60, 0.78, 0.05, 600, (0.96, 0.98, 1), (186, 190, 196), (200, 203, 208), (135, 140, 150)
    ),
}
LIGHT = np.dtype(
    [
        ("sun", float, 3),  # towards it
        *((name, float) for name in ("ambient", "direct", "visibility_m")),
        *((name, np.float32, 3) for name in ("tint", "haze")),
    ]
)


def light_record(day: Daylight, azimuth_deg: float) -> Array:
    elevation = math.radians(day.sun_elevation_deg)
    level = cmath.rect(math.cos(elevation), math.radians(azimuth_deg))
    sun = level.real, level.imag, -math.sin(elevation)
    return np.array([(sun, day.ambient, day.direct, day.visibility_m, day.tint, day.haze)], LIGHT)


def sky_face(day: Daylight, seed: int) -> Array:
    scale, shift = 1 / CLOUD_REPEAT_M, seed % 16 / 16
    return np.array([(*TEXTURE_IDS["clouds"], scale, scale, shift, day.sky, day.cloud)], FACE)


def shadow_map(solids: Array, sun: Array) -> Array:
    """How much of the sun each texel of ground loses, as one texture of quads. Rows run north."""
    per_m, per_texel = SHADOW_SIZE / SHADOW_SPAN_M, 1 << _SUBTEXEL_BITS
    fall = complex(sun[0], sun[1]) / -sun[2]  # a point at z casts its shadow z times this away

    def texels(points: Array) -> Array:
        places = np.stack([points.imag, points.real], axis=-1) * per_m + SHADOW_SIZE / 2
        return (places * per_texel).astype(np.int32)

    near = np.maximum(np.abs(solids["x"]), np.abs(solids["y"])) < SHADOW_SPAN_M / 2
    casting = near & ~solids["paint"] & ~solids["thin"] & (solids["lane_m"] == 0)
    lobes = solids.compress(casting & (solids["radius"] > 0))
    boxes = solids.compress(casting & (solids["radius"] == 0) & (solids["hx"] + solids["hy"] > 1))
    image: Array = np.zeros((SHADOW_SIZE, SHADOW_SIZE), np.uint8)
    centres = np.round(texels(lobes["x"] + 1j * lobes["y"] + lobes["z"] * fall) / per_texel)
    _fill_discs(image, centres.astype(int), np.round(lobes["radius"] * per_m).astype(int))
    ends = (footprints(boxes) + fall * (boxes["z"] + s * boxes["hz"])[:, None] for s in (-1, 1))
    for corners in texels(np.hstack(list(ends))):
        cv2.fillConvexPoly(image, cv2.convexHull(corners), (255,), shift=_SUBTEXEL_BITS)
    return _softened_quads(image)


@compiled()
def _fill_discs(image: Array, centres: Array, radii: Array) -> None:
    for disc, radius in enumerate(radii):
        x, y = centres[disc]
        for row in range(max(y - radius, 0), min(y + radius + 1, SHADOW_SIZE)):
            half = int(math.sqrt(radius**2 - (row - y) ** 2))
            image[row, max(x - half, 0) : max(x + half + 1, 0)] = CROWN_SHADE


def _softened_quads(image: Array) -> Array:
    """Works only on the part that has shadows, with an empty rim, since most worlds are small."""
    left, top, width, height = cv2.boundingRect(image)
    part = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    image[part] = cv2.GaussianBlur(image[part], (3, 3), 0)
    image[[0, -1]] = image[:, [0, -1]] = 0  # the edge stands for all the ground beyond it
    quads, texels = np.zeros(image.shape, np.uint32), image[part]
    below = np.roll(texels, -1, axis=0)
    quads[part] = pack_quads(texels, np.roll(texels, -1, axis=1), below, np.roll(below, -1, axis=1))
    return quads.reshape(1, -1)
