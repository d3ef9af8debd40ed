"""What surfaces look like: a grey pattern, its size, and the colours of its black and white."""

from typing import NamedTuple

import numpy as np

from drone_core.geometry import Array
from drone_sim.render.textures import BAYS, TEXTURE_IDS, texture_bank

Rgb = tuple[int, int, int]


class Finish(NamedTuple):
    pattern: str
    size_m: tuple[float, float]  # the range of one repeat
    dark: Rgb
    light: tuple[Rgb, ...]  # one is chosen
    top: str = ""  # the material of the top and underside, if it is another


WALLS = (
    (238, 222, 190), (214, 140, 105), (176, 104, 84), (232, 228, 220), (224, 190, 130),
    (170, 172, 176), (196, 176, 156), (186, 200, 184), (226, 176, 160), (150, 132, 118),
)  # fmt: skip
PANES = ((150, 190, 220), (140, 185, 185), (170, 180, 195), (190, 175, 150), (115, 145, 185))
LEAVES = ((130, 175, 70), (105, 155, 75), (160, 180, 70), (85, 135, 80), (185, 165, 70))
COACHWORK = ((220, 60, 50), (235, 235, 235), (60, 100, 190), (230, 190, 60), (110, 115, 120))
MATERIALS = {
    "facade": Finish("windows", (10, 17), (14, 22, 34), WALLS, "roof"),
    "glass": Finish("curtain", (9, 17), (16, 28, 44), PANES, "roof"),
    "brick": Finish("blocks", (5, 10), (50, 40, 36), WALLS, "concrete"),
    "concrete": Finish("stains", (6, 12), (70, 68, 66), ((225, 220, 210), (200, 200, 200))),
    "metal": Finish("panels", (4, 7), (25, 25, 30), COACHWORK),
    "bark": Finish("bark", (2.5, 4), (28, 20, 14), ((140, 112, 84), (150, 140, 122))),
    "foliage": Finish("leaves", (9, 16), (10, 26, 12), LEAVES),
    "roof": Finish("stains", (14, 30), (44, 42, 44), ((175, 170, 165), (185, 125, 100))),
    "road": Finish("road", (24, 24), (28, 29, 33), ((240, 238, 225),)),
    "grass": Finish("turf", (30, 44), (38, 62, 28), ((140, 165, 84), (155, 165, 90))),
    "soil": Finish("turf", (22, 36), (44, 40, 26), ((160, 140, 96), (135, 135, 85))),
    "paving": Finish("blocks", (14, 22), (84, 80, 76), ((205, 196, 182), (190, 188, 186))),
    "asphalt": Finish("stains", (18, 30), (38, 39, 43), ((118, 118, 120),)),
    "water": Finish("stains", (30, 50), (24, 62, 92), ((90, 140, 170),)),
    "checkerboard": Finish("checks", (16, 16), (30, 30, 34), ((235, 235, 235),)),
}
MATERIAL_IDS = {name: i for i, name in enumerate(MATERIALS)}
_BY_ID = tuple(MATERIALS.items())
STYLES = 4096  # owners this far apart look alike

# One for each of a solid's axes. Faces across x run along y and z; those across z, along x and y.
FACE = np.dtype(
    [
        ("texture", np.int32),
        ("scale_u", np.float32),  # repeats to a metre
        ("scale_v", np.float32),
        ("shift_u", np.float32),
        ("dark", np.float32, 3),
        ("light", np.float32, 3),
    ]
)


def paint(solids: Array, seed: int, texture_scale: float) -> Array:
    """The faces of each solid, (n, 3). The parts of one thing get the same draws."""
    styles = solids["owner"] % STYLES
    draws = np.random.default_rng([seed, 1]).random((styles.max(initial=0) + 1, 6))
    faces = np.zeros((len(solids), 3), FACE)
    for material in np.flatnonzero(np.bincount(solids["material"])):
        name, finish = _BY_ID[material]
        rows = np.flatnonzero(solids["material"] == material)
        some, own = solids.take(rows), draws.take(styles[rows], axis=0)
        sides = _face(finish, own, texture_scale, some["contrast"], some["colour"])
        faces[rows] = sides[:, None]
        if finish.top:
            top = MATERIALS[finish.top]
            faces[rows, 2] = _face(top, own[:, ::-1], texture_scale, some["contrast"], None)
        if name in ("facade", "glass"):  # no window is cut by a corner or by the roof
            for axis, half in enumerate((some["hy"], some["hx"])):
                faces["scale_u"][rows, axis] = _fitted(sides["scale_u"], 2 * half, BAYS)
                faces["scale_v"][rows, axis] = _fitted(sides["scale_v"], 2 * some["hz"], BAYS)
        if name == "road":
            faces["scale_u"][rows, 2] = _fitted(sides["scale_u"], 2 * some["hx"], 1)
            faces["scale_v"][rows, 2] = 0.5 / some["hy"]
    return faces


def _face(
    finish: Finish, draws: Array, texture_scale: float, contrast: Array, colour: Array | None
) -> Array:
    pattern, size, aspect, hue, brightness, shift = draws.T
    face = np.zeros(len(draws), FACE)
    face["texture"] = _pick(TEXTURE_IDS[finish.pattern], pattern)
    face["scale_v"] = 1 / (np.interp(size, (0, 1), finish.size_m) * texture_scale)
    face["scale_u"] = face["scale_v"] * (0.8 + 0.4 * aspect if finish.top else 1)
    face["shift_u"] = np.floor(shift * BAYS) / BAYS
    light = _pick(finish.light, hue) * (0.85 + 0.2 * brightness[:, None])
    if colour is not None and colour.max() >= 0:
        light = np.where(colour[:, None] < 0, light, colour[:, None] >> [16, 8, 0] & 255)
    mean = finish.dark + (light - finish.dark) * texture_bank().means[face["texture"], None]
    face["dark"] = mean + (finish.dark - mean) * contrast[:, None]
    face["light"] = mean + (light - mean) * contrast[:, None]
    return face


def _pick(choices: tuple, draws: Array) -> Array:
    return np.array(choices)[(draws * len(choices)).astype(int)]


def _fitted(scale: Array, length: Array, parts: int) -> Array:
    """The nearest scale that fits a whole number of a pattern's parts into a length."""
    return np.maximum(1, np.round(scale * length * parts)) / parts / length
