"""The offline bench on the runs of lotes 3 and 6."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, dronelab


def measure(scratch: Path) -> Iterator[Figure]:
    runs = scratch / "results"
    dronelab("lote", 3, 6, "--video", "none", "--allow-dirty", "--out", runs, cwd=scratch)
    out = scratch / "bench"
    first, again = (dronelab("bench", runs, "--out", out, cwd=scratch) for _ in range(2))
    results = [json.loads(path.read_bytes()) for path in out.glob("reports/*/*/results.json")]
    name = f"`bench` on {sum(each['runs'] for each in results)} runs in {len(results)} worlds"
    yield Figure(name, first.wall_s, "s")
    yield Figure("its CPU time", first.cpu_s, "CPU s")
    yield Figure("poses labelled", sum(each["poses"] for each in results), "")
    yield Figure("the same again, with nothing left to do", again.cpu_s, "CPU s")
