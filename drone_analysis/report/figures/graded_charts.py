"""The figures of a graded suite."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from drone_analysis import palette
from drone_analysis.language import NONE, _, decimal, number, percent, term
from drone_analysis.palette import Colours
from drone_analysis.report.figures.figure_files import (
    FOOT,
    LETTER,
    SMALL_PT,
    WIDTH,
    figure_of,
    legend,
    legend_height,
    place,
    shortened,
)
from drone_analysis.study.comparisons import Comparison
from drone_analysis.study.graded import Curve, Suite, endings
from drone_analysis.study.inference.differences import Reading
from drone_analysis.study.sample import merged
from drone_analysis.study.study import LoteRuns

MOST_LOTES, MOST_CELLS = 12, 10  # that a figure can hold
_ENDINGS = {"success": "#1f5f99", "collision": "#e8833a", "time-out": "#d5d9e0", "other": "#8f7aa8"}
_READINGS = {
    Reading.BETTER: ("#1f5f99", "white"),
    Reading.WORSE: ("#c2500f", "white"),
    Reading.EQUIVALENT: ("#dfe3e8", palette.INK),
    Reading.UNRESOLVED: ("white", palette.MUTED),
}
_SMALL: dict[str, Any] = {"size": SMALL_PT, "ha": "center", "va": "center"}
_Box = tuple[float, float, float, float, str]  # its corner, width, height and colour
_ACROSS = 3  # panels in a row


def _matrix(
    rows: Sequence[str], columns: Sequence[str], row_height: float, key: Sequence[Patch]
) -> Axes:
    """Axes on which the box of a row and a column spans one unit from (column, row)."""
    left = 0.1 + 0.9 * LETTER * max(len(line) for row in rows for line in row.splitlines())
    width = min(WIDTH - left - 0.03, 1.5 * len(columns))
    left = max(left, (WIDTH - width) / 2)
    heads = [shortened(name, 14) for name in columns]
    fits = 0.85 * LETTER * max(map(len, heads)) <= width / len(columns)
    top = legend_height([str(patch.get_label()) for patch in key]) + (0.22 if fits else 0.7)
    figure = Figure(figsize=(WIDTH, FOOT + 0.08 + row_height * len(rows) + top))
    axes = place(figure, left, FOOT + 0.08, width, row_height * len(rows))
    axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    axes.set_axis_off()
    slant: dict[str, Any] = {"ha": "center"} if fits else {"rotation": 90, "ha": "center"}
    for column, head in enumerate(heads):
        axes.text(column + 0.5, -0.06, head, size=SMALL_PT, va="bottom", **slant)
    for row, label in enumerate(rows):
        lines = label.splitlines()  # each on its own, or a page's other font would misalign them
        for n, line in enumerate(lines):
            y = row + (0.5 + (n - 0.5) * 0.13 / row_height if lines[1:] else 0.4)
            axes.text(-0.06 * len(columns) / width, y, line, size=SMALL_PT, ha="right", va="center")
    legend(figure, key)
    return axes


def _boxes(axes: Axes, boxes: list[_Box]) -> None:
    """As one collection, which is drawn far sooner."""
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h, _colour in boxes]
    axes.add_collection(PolyCollection(corners, facecolors=[box[4] for box in boxes], lw=0))


def overview(suite: Suite) -> Figure:
    """Cells against lotes: a bar for each level, split by how its runs ended."""
    lotes, cells = suite.lotes[:MOST_LOTES], suite.cells[:MOST_CELLS]
    key = [
        Patch(color=_ENDINGS[code], label=term(code))
        for code in _ENDINGS
        if endings(suite.whole)[code]
    ]
    columns = [lote.lote for lote in lotes] + [_("all")] * bool(lotes[1:])
    axes = _matrix([shortened(cell, 16) for cell in cells], columns, 0.54, key)
    boxes: list[_Box] = []
    for row, cell in enumerate(cells):
        found = [suite.curves[lote].get(cell) for lote in lotes]
        for column, curve in enumerate(found):
            boxes += _bars(curve, column + 0.08, row + 0.62) if curve else []
            sample = curve.whole if curve else merged([])
            share = percent(sample.mean("success")) + "*" * bool(sample.missing)
            axes.text(column + 0.5, row + 0.75, share, **_SMALL)
        if lotes[1:]:
            score = percent(suite.score(cell, "success").value)
            score += "*" * bool(suite.whole.cells[cell].missing and score != NONE)
            axes.text(len(lotes) + 0.5, row + 0.4, score, ha="center", va="center", weight="bold")
    _boxes(axes, boxes)
    return figure_of(axes)


def _bars(curve: Curve, x: float, foot: float) -> Iterator[_Box]:
    step = 0.86 / len(curve.samples)
    for level, sample in enumerate(curve.samples.values()):
        y, counts = foot, endings(sample)
        for code in filter(counts.get, _ENDINGS):
            height = 0.56 * counts[code] / (len(sample) + sample.missing)
            y -= height
            yield x + level * step, y, 0.86 * step, height, _ENDINGS[code]


def steps(
    lotes: Sequence[LoteRuns], rows: Mapping[tuple[str, str], Sequence[Comparison | None]]
) -> Figure:
    """What each step adds in each lote, and then in all."""
    key = [
        Patch(facecolor=face, edgecolor=palette.RULE, label=term(reading))
        for reading, (face, _ink) in _READINGS.items()
    ]
    labels = [f"{shortened(a, 14)}\n− {shortened(b, 12)}" for a, b in rows]
    columns = [lote.lote for lote in lotes] + [_("all")] * bool(lotes[1:])
    axes, boxes = _matrix(labels, columns, 0.36, key), []
    for row, found in enumerate(rows.values()):
        axes.axhline(row + 1, color=palette.RULE, linewidth=0.5)
        for column, c in enumerate(found):
            face, ink = _READINGS[c.reading if c else Reading.UNRESOLVED]
            boxes.append((column + 0.03, row + 0.06, 0.94, 0.88, face))
            text = number(c.difference.value if c else None, 2, signed=True)
            axes.text(column + 0.5, row + 0.52, text, color=ink, **_SMALL)
    _boxes(axes, boxes)
    return figure_of(axes)


def _by_lote(suite: Suite, height: float, left: float, top: float) -> list[tuple[LoteRuns, Axes]]:
    """A panel for each lote, with its levels from easy to hard along the foot."""
    lotes = suite.lotes[:MOST_LOTES]
    across, gap, below, above = min(_ACROSS, len(lotes)), 0.2, 0.42, 0.22
    down, width = math.ceil(len(lotes) / across), (WIDTH - left + gap - 0.08) / across - gap
    figure = Figure(figsize=(WIDTH, FOOT + down * (below + height + above) + top))
    found = []
    for index, lote in enumerate(lotes):
        bottom = FOOT + below + (down - 1 - index // across) * (below + height + above)
        axes = place(figure, left + index % across * (width + gap), bottom, width, height)
        levels = [*next(iter(suite.curves[lote].values())).samples]
        every = math.ceil(len(levels) * 0.28 / width)
        labels = [decimal(shortened(level, 6)) for level in levels[::every]]
        axes.set_xticks(range(0, len(levels), every), labels)
        axes.set_xlim(-0.45, len(levels) - 0.55)
        axes.set_title(shortened(lote.lote, 20), pad=3)
        axes.set_xlabel(
            shortened(str(lote.difficulty).rpartition(".")[2], 24), size=SMALL_PT, labelpad=1
        )
        axes.tick_params(labelsize=SMALL_PT, length=2, pad=2, labelleft=index % across == 0)
        found.append((lote, axes))
    return found


def success_curves(suite: Suite, colours: Colours) -> Figure:
    cells = suite.cells[:MOST_CELLS]
    styles: dict[str, dict[str, Any]] = {
        cell: {"color": colours[cell], "marker": marker, "markersize": 3.2, "linewidth": 1.1}
        for cell, marker in zip(cells, cycle("xv^sDo*"), strict=False)
    }
    labels = [shortened(cell, 24) for cell in cells]
    found = _by_lote(suite, 1.15 if suite.lotes[1:] else 2.2, 0.5, legend_height(labels))
    for lote, axes in found:
        axes.axhline(0.5, color=palette.RULE, linewidth=0.8)
        axes.set_yticks([0, 0.5, 1], ["0 %", "50 %", "100 %"])
        axes.set_ylim(-0.09, 1.09)
        for index, cell in enumerate(cells):
            if curve := suite.curves[lote].get(cell):
                rates = np.array([sample.mean("success") for sample in curve.samples.values()])
                aside = (index - (len(cells) - 1) / 2) / len(cells)
                axes.plot(np.arange(len(rates)) + 0.4 * aside, rates + 0.08 * aside, **styles[cell])
    handles = [Line2D([], [], label=n, **s) for n, s in zip(labels, styles.values(), strict=True)]
    figure = figure_of(found[0][1])
    legend(figure, handles)
    return figure


def thresholds(suite: Suite, colours: Colours) -> Figure:
    cells = suite.cells[:MOST_CELLS]
    labels = [shortened(cell, 14) for cell in cells]
    left = 0.15 + 0.9 * LETTER * max(map(len, labels))
    found = _by_lote(suite, 0.135 * len(cells) + 0.1, left, 0.02)
    for lote, axes in found:
        axes.set_yticks(range(len(cells)), labels)
        axes.tick_params(axis="y", length=0, labelcolor=palette.INK)
        axes.set_ylim(len(cells) - 0.4, -0.6)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        for row, cell in enumerate(cells):
            if curve := suite.curves[lote].get(cell):
                value, low, high = np.clip(curve.halfway, -0.3, len(curve.samples) - 0.7)
                marker = {"hardest": ">", "easiest": "<"}.get(curve.beyond, "o")
                axes.plot([low, high], [row, row], color=colours[cell], linewidth=1.3)
                axes.plot(value, row, marker, color=colours[cell], markersize=4.5)
    return figure_of(found[0][1])
