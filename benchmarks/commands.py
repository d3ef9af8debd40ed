"""The everyday commands, on a small input and a large one."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, dronelab
from benchmarks.watching import watch_lote


def measure(scratch: Path) -> Iterator[Figure]:
    def timed(*words: object, target: str = "", shown: str = "") -> Figure:
        cost = dronelab(*words, cwd=scratch)
        return Figure(f"`{shown or ' '.join(map(str, words))}`", cost.wall_s, "s", target)

    yield timed("--help", target="under 0.3")
    yield timed("lote", "--help")
    yield timed("lote", "all", "--dry-run")
    yield timed("doctor")
    yield timed("world", "maze")
    for mission in ("minisim_clear", "citysim_pilot"):
        yield timed("check", mission)
        out = scratch / mission
        words = ("fly", mission, "--video", "none")
        yield timed(*words, "--out", out, "--allow-dirty", shown=" ".join(words))
        (run,) = out.glob(f"{mission}/*/*/seed_*")
        for command, *more in (["view"], ["verify"], ["replay", "--arm"]):
            yield timed(command, run, *more, shown=" ".join([command, "RUN", *more]))
    yield _overhead(scratch)


def _overhead(scratch: Path) -> Figure:
    """From two batches of one-cycle runs, whose difference leaves out the lote's own start."""
    brief = ("4", "--set", "run.max_cycles=1")
    few = watch_lote(scratch / "few", *brief, "--seeds", "1")
    many = watch_lote(scratch / "many", *brief, "--seeds", "1-6")
    each = (many.cost.cpu_s - few.cost.cpu_s) / (many.runs - few.runs)
    return Figure("a run outside its cycles", each, "CPU s", "under 1")
