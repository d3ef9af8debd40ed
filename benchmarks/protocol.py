"""The whole protocol: 210 runs, their report, and the commands that read them."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, timed
from benchmarks.watching import watch_lote


def measure(scratch: Path) -> Iterator[Figure]:
    yield from lote_figures(scratch / "runs", "all")
    yield from campaign_figures(scratch / "runs", "all")


def lote_figures(out: Path, lote: str) -> Iterator[Figure]:
    flown, name = watch_lote(out, lote), f"`lote {lote} --video none`"
    wall_s, cpu_s = flown.cost
    yield Figure(name, flown.simulated_s / cpu_s, "simulated s per CPU s")
    yield Figure(f"its {flown.runs} runs and report", wall_s / 60, "min")
    yield Figure("cores busy", 100 * cpu_s / wall_s / len(os.sched_getaffinity(0)), "%")
    yield Figure("peak memory of a run", flown.run_mb, "MB")
    yield Figure("disk for a cycle, all files", flown.disk_bytes / flown.cycles / 1000, "kB")


def campaign_figures(root: Path, *lote: str) -> Iterator[Figure]:
    """`lote` is the words that flew the runs under `root`."""
    command = partial(timed, root.parent)
    again = command("lote", *lote, unnamed=("--out", root, "--video", "none", "--allow-dirty"))
    yield again._replace(name=f"{again.name} again, with nothing left to fly")
    yield command("status", root)
    yield command("analyze", root)
    yield command("analyze", root / "runs.csv", unnamed=("--out", root.parent / "from_table"))
    yield command("export", root)
    yield command("analyze", root.parent / f"{root.name}.zip")
