"""The main job: lote 4."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.protocol import lote_figures


def measure(scratch: Path) -> Iterator[Figure]:
    yield from lote_figures(scratch, "4")
