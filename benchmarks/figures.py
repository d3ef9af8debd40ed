"""What a benchmark reports, and how it times."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # of the command and all its children


def dronelab(*words: object, cwd: Path | None = None, checkout: Path | None = None) -> Cost:
    """Runs a command as a user would, from this `checkout` or another, and says what it cost."""
    program, env = [sys.executable, "-m", "drone_runner"], dict(os.environ)
    if checkout:  # which must find none of our packages
        program, cwd = [str(checkout / "run")], checkout
        env.pop("PYTHONPATH", None)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [*program, *map(str, words)]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def timed(cwd: Path, *words: object, unnamed: Sequence[object] = ()) -> Figure:
    """A command's wall time, under its own words. A path among them is shown by its name."""
    shown = (word.name if isinstance(word, Path) else str(word) for word in words)
    return Figure(f"`{' '.join(shown)}`", dronelab(*words, *unnamed, cwd=cwd).wall_s, "s")


def cpu_ms(call: Callable[[], object], repeats: int = 50) -> float:
    """Mean CPU time of a call, after one to warm up."""
    call()
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats * 1000
