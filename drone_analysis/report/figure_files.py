"""Where figures are drawn in one style, and saved as SVG and PDF."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drone_analysis import palette
from drone_analysis.report.blocks import Picture
from drone_core.files.atomic import write_whole

WIDTH = 10.0  # inches
FOOT = 0.3  # kept for the line that names the simulator
_STYLE: Any = {
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "text.color": palette.INK,
    "text.parse_math": False,  # labels are the user's text
    "text.hinting": "no_hinting",
    "axes.edgecolor": palette.MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": palette.INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # fixed, since finding room for a title measures every tick
    "xtick.color": palette.MUTED,
    "ytick.color": palette.MUTED,
    "grid.color": "#e9ebef",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "dronelab",
    "pdf.fonttype": 42,  # publishers refuse type 3
}


class FigureFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def finish(self, figure: Figure, name: str, title: str, caption: str, source: str) -> Picture:
        figure.text(0.005, 0.07 / figure.get_figheight(), source, size=7.5, color=palette.MUTED)
        self.folder.mkdir(exist_ok=True)
        saved = {}
        for kind, undated in (("pdf", "CreationDate"), ("svg", "Date")):
            figure.savefig(buffer := io.BytesIO(), format=kind, metadata={undated: None})
            saved[kind] = buffer.getvalue()
            write_whole(self.folder / f"{name}.{kind}", saved[kind])
        return Picture(name, title, caption, saved["svg"])


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        yield


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a place given in inches. A layout engine would draw every figure twice."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def panels(count: int, height: float, left: float = 0.65, gap: float = 0.75) -> list[Axes]:
    """A new figure with axes side by side."""
    figure = Figure(figsize=(WIDTH, height + FOOT + 0.85))
    width = (WIDTH - left - 0.2 - gap * (count - 1)) / count
    return [
        place(figure, left + i * (width + gap), FOOT + 0.5, width, height) for i in range(count)
    ]


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def shortened(text: str, most: int = 44) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
