"""Draws cards: parallelograms with an outline and a pattern. Points are north, east and up."""

import math
from typing import Any, NamedTuple

import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.runtime.kernels import compiled
from drone_lab.training.collage.patterns import LEVELS, SIZE

NEAR_M = 0.05
GROUND_M = 0.05  # what is lower takes shadows
CARD = np.dtype(
    [
        ("frame", float, (3, 3)),  # two edges, and the corner that they start from
        ("outline", int),
        ("pattern", int),
        ("repeats", float, 2),  # of the pattern, along each edge
        ("colours", float, (2, 3)),
        ("grain", float),
        ("shading", float),  # 0 for what looks the same in any light, and 1 for a matt surface
    ]
)
kernel = compiled(error_model="numpy")


class Light(NamedTuple):
    sun: Array  # a unit vector towards it
    ambient: float
    direct: float
    haze: Array
    visibility_m: float  # where half of a colour is haze


def shadows_of(cards: Array, sun: Array) -> Array:
    """The same cards, pressed on to the ground along the sun's rays."""
    shadows = cards.copy()
    shadows["frame"] -= cards["frame"][..., 2:] * sun / sun[2]
    return shadows


def draw(
    cards: Array,
    shadows: Array,
    light: Light,
    sheets: tuple[Array, Array],
    camera: Camera,
    pose: Pose,
) -> tuple[Array, Array]:
    """RGB and planar depth, as the embedded renderer gives them."""
    patterns, outlines = sheets
    eye, to_body = pose.position * (1, 1, -1), pose.rotation * np.array([[1], [1], [-1]])
    # A point times this is its pixel's column and row times its depth, and that depth.
    to_pixel = to_body[:, [1, 2, 0]] @ camera.matrix.T

    def cover(some: Array) -> tuple[Array, Array, Array]:
        seen = some["frame"].reshape(-1, 3) @ to_pixel
        seen[2::3] -= eye @ to_pixel
        size = camera.height, camera.width
        return _cover(seen.reshape(-1, 3, 3), some["outline"].copy(), outlines, size)

    shown, nearness, maps = cover(cards)
    rise = np.linalg.inv(to_pixel)[:, 2].copy()
    rgb = _paint(cards, maps, shown, cover(shadows)[0], patterns, light, eye, rise)
    with np.errstate(divide="ignore"):
        return rgb, 1 / nearness


@kernel
def _cover(
    frames: Array, outline_of: Array, outlines: Array, size: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """The card at each pixel or -1, its inverse depth, and each card's map.

    A map takes (column, row, 1) to the place along each edge over depth, and to inverse depth.
    """
    shown, nearness = np.full(size, -1, np.int32), np.zeros(size, np.float32)
    maps = np.empty((len(frames), 3, 3))
    for card in range(len(frames)):
        top, bottom = _rows(frames[card], size)
        if top >= bottom or not _invert(frames[card], maps[card]):
            continue
        to, outline = maps[card], outlines[outline_of[card]]
        for y in range(top, bottom):
            u, v, w = to[0, 1] * y + to[0, 2], to[1, 1] * y + to[1, 2], to[2, 1] * y + to[2, 2]
            du, dv, dw = to[0, 0], to[1, 0], to[2, 0]
            left, right = 0.0, size[1] - 1.0
            for start, slope in (u, du), (v, dv), (w - u, dw - du), (w - v, dw - dv):
                if slope >= 0:
                    left = max(left, -start / (slope + 1e-30))
                else:
                    right = min(right, -start / slope)
            if left > right:
                continue
            for x in range(math.ceil(left), math.floor(right) + 1):
                near = w + dw * x
                if near > nearness[y, x]:
                    texels = (SIZE - 0.01) / near
                    row, column = int((v + dv * x) * texels), int((u + du * x) * texels)
                    if outline[row % SIZE, column % SIZE]:
                        shown[y, x], nearness[y, x] = card, near
    return shown, nearness, maps


@kernel
def _rows(frame: Array, size: tuple[int, int]) -> tuple[int, int]:
    """Those that a card may cover. None, if all its corners are off one side of the view."""
    top, bottom, off_left, off_right, behind = math.inf, -math.inf, 0, 0, 0
    for u, v in (0, 0), (0, 1), (1, 0), (1, 1):
        x = frame[2, 0] + u * frame[0, 0] + v * frame[1, 0]
        y = frame[2, 1] + u * frame[0, 1] + v * frame[1, 1]
        depth = frame[2, 2] + u * frame[0, 2] + v * frame[1, 2]
        off_left, off_right = off_left + (x < 0), off_right + (x > size[1] * depth)
        behind += depth < NEAR_M
        top, bottom = min(top, y / depth), max(bottom, y / depth)
    if max(off_left, off_right, behind) == 4:
        return 0, 0
    if behind:
        return 0, size[0]
    return max(math.ceil(top), 0), min(math.floor(bottom) + 1, size[0])


@kernel
def _invert(frame: Array, inverse: Array) -> bool:
    """Of the frame's transpose; false for a card seen edge on. LAPACK's call costs far more."""
    for i in range(3):
        a, b = frame[(i + 1) % 3], frame[(i + 2) % 3]
        for j in range(3):
            inverse[i, j] = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3]
    volume = inverse[0, 0] * frame[0, 0] + inverse[0, 1] * frame[0, 1] + inverse[0, 2] * frame[0, 2]
    inverse /= volume
    return abs(volume) > 1e-6


@kernel
def _paint(
    cards: Array,
    maps: Array,
    shown: Array,
    shadowed: Array,
    patterns: Array,
    light: Light,
    eye: Array,
    rise: Array,
) -> Array:
    rgb, sunlit = np.empty((*shown.shape, 3), np.uint8), np.full(len(cards), np.nan)
    for y, x in np.ndindex(shown.shape):
        index = shown[y, x]
        if index < 0:
            for i in range(3):
                rgb[y, x, i] = light.haze[i]
            continue
        card: Any = cards[index]
        if np.isnan(sunlit[index]):
            sunlit[index] = _sunlit(card.frame, eye, light.sun)
        depth = 1 / (maps[index, 2, 0] * x + maps[index, 2, 1] * y + maps[index, 2, 2])
        u, step_u = _along(maps, index, 0, x, y, depth, card.repeats[0] * SIZE)
        v, step_v = _along(maps, index, 1, x, y, depth, card.repeats[1] * SIZE)
        share, grain = _sample(patterns, card.pattern, u, v, 0.7 * max(step_u, step_v))
        height = eye[2] + depth * (rise[0] * x + rise[1] * y + rise[2])
        sun = 0.0 if shadowed[y, x] >= 0 and height < GROUND_M else sunlit[index]
        gain = 1 + card.shading * (light.ambient + light.direct * sun - 1)
        clear = light.visibility_m / (light.visibility_m + depth)
        gain *= clear * (1 + card.grain * grain)
        for i in range(3):
            colour = card.colours[0, i] + share * (card.colours[1, i] - card.colours[0, i])
            rgb[y, x, i] = min(max(colour * gain + (1 - clear) * light.haze[i], 0), 255)
    return rgb


@kernel
def _sunlit(frame: Array, eye: Array, sun: Array) -> float:
    """How squarely the sun meets the side that is seen."""
    normal = np.cross(frame[0], frame[1])
    side = np.sign((normal * (eye - frame[2])).sum())
    return max(side * (normal * sun).sum() / math.sqrt((normal**2).sum()), 0.0)


@compiled(inline="always")
def _along(
    maps: Array, card: int, edge: int, x: int, y: int, depth: float, texels: float
) -> tuple[float, float]:
    """A pixel's place along an edge, and how far that is from the next pixel's, in texels."""
    across, down = maps[card, edge, 0], maps[card, edge, 1]
    place = (across * x + down * y + maps[card, edge, 2]) * depth
    step = max(abs(across - place * maps[card, 2, 0]), abs(down - place * maps[card, 2, 1]))
    return place * texels, step * depth * texels


@compiled(inline="always")
def _sample(patterns: Array, pattern: int, u: float, v: float, step: float) -> tuple[float, float]:
    """Bilinear, in the halving whose texels are about `step` apart."""
    side = SIZE
    for _ in range(LEVELS - 1):
        if step * side < SIZE:
            break
        side >>= 1
    u, v, start = u * side / SIZE, v * side / SIZE, 2 * (SIZE - side)
    share = grain = 0.0
    for j in range(2):
        for i in range(2):
            weight = abs(1 - i - (u - int(u))) * abs(1 - j - (v - int(v)))
            row, column = (int(v) + j) & (side - 1), start + ((int(u) + i) & (side - 1))
            share += weight * patterns[pattern, row, column, 0]
            grain += weight * patterns[pattern, row, column, 1]
    return share, grain
