"""Batches of many short runs: what a run costs outside its cycles, and how a batch grows."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, dronelab
from benchmarks.watching import watch_lote

TEN_SECONDS = "{mission_id: HOP, world: minisim, waypoints: [{x: 12, y: 0, z: -6}]}"
EXPERIMENT = (
    "lotes: [{name: hops, scenarios: [hop.yaml], cells: [slm, fsm, reactive], seeds: 1-700}]"
)


def measure(scratch: Path) -> Iterator[Figure]:
    (scratch / "hop.yaml").write_text(TEN_SECONDS)
    (experiment := scratch / "hops.yaml").write_text(EXPERIMENT)
    small = watch_lote(scratch / "small", experiment, "--seeds", "1-70")
    large = watch_lote(scratch / "large", experiment)
    for flown in (small, large):
        batch = f"{flown.runs} runs of {flown.simulated_s / flown.runs:.0f} s"
        yield Figure(f"{batch}: time a run", flown.cost.cpu_s / flown.runs, "CPU s")
        yield Figure(f"{batch}: the runner's memory", flown.runner_mb, "MB")
    yield Figure("ten times the runs take", large.cost.cpu_s / small.cost.cpu_s, "× as long")
    yield Figure(
        f"`status` of {large.runs} runs", dronelab("status", scratch / "large").wall_s, "s"
    )
