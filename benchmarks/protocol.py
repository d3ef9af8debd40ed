"""The whole protocol: 210 runs and their report."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.watching import watch_lote


def measure(scratch: Path) -> Iterator[Figure]:
    yield from lote_figures(scratch, "all")


def lote_figures(out: Path, lote: str) -> Iterator[Figure]:
    flown, name = watch_lote(out, lote), f"`lote {lote} --video none`"
    wall_s, cpu_s = flown.cost
    yield Figure(name, flown.simulated_s / cpu_s, "simulated s per CPU s", "at least 30")
    yield Figure(f"its {flown.runs} runs and report", wall_s / 60, "min")
    yield Figure(
        "cores busy", 100 * cpu_s / wall_s / len(os.sched_getaffinity(0)), "%", "at least 90"
    )
    yield Figure("peak memory of a run", flown.run_mb, "MB", "under 300")
    yield Figure(
        "disk for a cycle, all files", flown.disk_bytes / flown.cycles / 1000, "kB", "under 20"
    )
