"""The mapper arm, in one generated world of each obstructed kind."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.watching import watch_lote

WORDS = "mapper_worlds", "--cells", "mapper", "--seeds", "3000,3001"


def measure(scratch: Path) -> Iterator[Figure]:
    flown, name = watch_lote(scratch, *WORDS), f"`lote {' '.join(WORDS)} --video none`"
    yield Figure(name, flown.simulated_s / flown.cost.cpu_s, "simulated s per CPU s")
    yield Figure("peak memory of a run", flown.run_mb, "MB")
