"""What is printed on a card, and the outline that it is cut to."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from drone_core.geometry import Array

SIZE = 128
LEVELS = SIZE.bit_length()
EACH = 100  # patterns or outlines of each kind
_ACROSS, _UP = np.meshgrid(*[(np.arange(SIZE) + 0.5) / SIZE] * 2)


def _noise(rng: Generator) -> Array:
    """Seamless, of unit variance, from smooth to grainy, and at times streaked."""
    across, up = np.fft.rfftfreq(SIZE, 1 / SIZE), np.fft.fftfreq(SIZE, 1 / SIZE)[:, None]
    stretch = rng.choice([1, 1, 1, 1, 0.15, 7])
    amplitude = (across**2 + (stretch * up) ** 2 + 2) ** -rng.uniform(0.25, 1)
    field = np.fft.irfft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape)))
    return (field - field.mean()) / field.std()


def _mottled(rng: Generator) -> Array:
    return 0.5 + 0.5 * np.tanh(_noise(rng) * rng.lognormal(-0.3, 0.7) + rng.normal(0, 0.5))


def _courses(rng: Generator) -> Array:
    """Bricks, tiles, planks or stripes."""
    rows, columns = rng.choice([1, 4, 8, 16, 32]), rng.choice([1, 2, 4, 8, 16])
    row, up = np.divmod(_UP * rows, 1)
    column, across = np.divmod((_ACROSS * columns + rng.choice([0, 0.5]) * row) % columns, 1)
    shades = rng.uniform(0, rng.random(), (rows, columns))[row.astype(int), column.astype(int)]
    joints = rng.uniform(0.03, 0.35, 2) * (rows > 1, columns > 1)
    return np.where((up < joints[0]) | (across < joints[1]), 1, shades)


def _windows(rng: Generator) -> Array:
    rows, columns = rng.integers(1, 5, 2)
    (row, up), (column, across) = np.divmod(_UP * rows, 1), np.divmod(_ACROSS * columns, 1)
    panes = rng.random((3, rows, columns))[:, row.astype(int), column.astype(int)]
    wide, tall = rng.uniform(0.1, 0.42, 2)
    outside = np.maximum(abs(across - 0.5) - wide, abs(up - 0.5) - tall) + (panes[0] < 0.2)
    wall = 0.2 + rng.uniform(0, 0.25) * _courses(rng)
    return np.select([outside < 0, outside < rng.uniform(0, 0.08)], [1 - 0.3 * panes[1], 0], wall)


def _posters(rng: Generator) -> Array:
    """Shapes of all sizes that overlap, as things do in a photograph."""
    sheet: Array = np.full((SIZE, SIZE), rng.random())
    for size in np.sort(SIZE / rng.uniform(2, 30, rng.integers(3, 120)))[::-1].astype(int):
        (x, y), shade = rng.integers(SIZE, size=2), (rng.random(),)
        if rng.random() < 0.3:
            cv2.circle(sheet, (x, y), size // 2, shade, -1)
        else:
            cv2.rectangle(sheet, (x, y), (x + size, y + int(size * rng.lognormal())), shade, -1)
    return sheet


def _whole(rng: Generator) -> Array:
    return _UP > 0


def _gable(rng: Generator) -> Array:
    return 1 - abs(2 * _ACROSS - 1) > _UP


def _tuft(rng: Generator) -> Array:
    """A ragged clump of leaves, with holes."""
    inside = 1 - 2 * np.hypot(_ACROSS - 0.5, _UP - 0.5)
    return np.minimum(inside, rng.uniform(0.1, 0.6)) > 0.15 + rng.uniform(0, 0.3) * _noise(rng)


def _spray(rng: Generator) -> Array:
    """Twigs that fan out, with leaves or needles along them."""
    sheet: Array = np.zeros((SIZE, SIZE), np.uint8)
    root, leaf = np.array([SIZE / 2, 0]), int(rng.integers(1, 6))
    for tip in rng.uniform((8, 30), SIZE - 8, (rng.integers(4, 14), 2)):
        cv2.line(sheet, root.astype(int).tolist(), tip.astype(int).tolist(), (1,), 1)
        for along in rng.uniform(0.25, 1, 80 // leaf):
            place = rng.normal(root + along * (tip - root), 5).astype(int).tolist()
            cv2.ellipse(sheet, place, (leaf + 2, leaf // 2), rng.uniform(0, 180), 0, 360, (1,), -1)
    return sheet > 0


def _bars(rng: Generator) -> Array:
    """A fence, a railing or a frame."""
    rows, columns = rng.integers(1, 5), rng.integers(2, 24)
    return (_ACROSS * columns % 1 < rng.uniform(0.15, 0.7)) | (_UP * rows % 1 > 0.88)


_Kinds = tuple[Callable[[Generator], Array], ...]
_PATTERNS: _Kinds = _mottled, _courses, _windows, _posters
_OUTLINES: _Kinds = _whole, _gable, _tuft, _spray, _bars
MOTTLED, COURSES, WINDOWS, POSTERS = range(len(_PATTERNS))
WHOLE, GABLE, TUFT, SPRAY, BARS = range(len(_OUTLINES))


def one_of(rng: Generator, *kinds: int) -> int:
    """The index of a pattern or an outline of one of these kinds."""
    return int(kinds[rng.integers(len(kinds))] * EACH + rng.integers(EACH))


def draw_outlines(rng: Generator) -> Array:
    return np.array([draw(rng) for draw in _OUTLINES for _ in range(EACH)])


def draw_patterns(rng: Generator) -> Array:
    """(patterns, SIZE, 2 SIZE, 2): the share of a card's second colour, and a grain of brightness.

    Each is followed by its halvings: one of n texels starts at column 2 (SIZE - n).
    """
    sheets = np.zeros((len(_PATTERNS) * EACH, SIZE, 2 * SIZE, 2), np.float32)
    for index, sheet in enumerate(sheets):
        full = np.dstack([_PATTERNS[index // EACH](rng), _noise(rng)])
        for side in SIZE >> np.arange(LEVELS):
            start = 2 * (SIZE - side)
            halved = cv2.resize(full, (side, side), interpolation=cv2.INTER_AREA)
            sheet[:side, start : start + side] = halved
    return sheets
