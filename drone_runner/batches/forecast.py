"""What a batch will cost, and whether its seeds can show anything, before it flies."""

import math
import shutil
from collections.abc import Sequence, Sized
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from drone_core.errors import InfrastructureError
from drone_core.experiment.design import Design
from drone_core.geometry import path_length
from drone_runner.batches.batch import Batch, Slot
from drone_runner.batches.version import Version
from drone_sim.backend import backend_class

# Round figures from docs/benchmarks.md.
OTHER_BYTES = 5_000
DETOUR = 1.4  # a typical flight against its route at cruise speed


class Cost(NamedTuple):
    wall_s: float
    disk_bytes: float


def cost(batch: Batch, jobs: int, at_most: bool = False) -> Cost:
    """Of a typical batch, or of one whose every run uses its whole budget."""
    wall_s = disk = 0.0
    kind = backend_class(batch.settings.run.sim)
    for scenario, levels in batch.conditions:
        settings = batch.settings_at(levels)
        mission = batch.venue(Slot(scenario, levels, batch.cells[0], batch.seeds[0])).mission
        run = settings.run
        typical_s = DETOUR * path_length(mission.route) / settings.flight.cruise_speed
        flown_s = min(
            run.max_seconds,
            run.cycles(run.max_cycles) / run.loop_hz,
            math.inf if at_most else typical_s,
        )
        flown_s *= len(batch.cells) * len(batch.seeds)
        wall_s += flown_s if settings.wall_clock else flown_s / kind.pace / jobs
        disk += flown_s * run.loop_hz * (OTHER_BYTES + kind.frame_bytes * run.record_frames)
    return Cost(wall_s, disk)


def require_disk(root: Path, needed_bytes: float) -> None:
    free = shutil.disk_usage(root).free
    if free < needed_bytes:
        raise InfrastructureError(
            f"{root} has {_size(free)} free, and these runs need about {_size(needed_bytes)}; "
            "free some, choose another --out, or --set run.record_frames=false"
        )


def describe(batches: Sequence[Batch], jobs: int) -> str:
    lines = []
    for batch in batches:
        typical, most = cost(batch, jobs), cost(batch, jobs, at_most=True)
        lines += [
            f"lote {batch.lote.name}: {_count(batch, 'run')}"
            f" = {_count(batch.conditions, 'condition')} × {_count(batch.cells, 'cell')}"
            f" × {_count(batch.seeds, 'seed')}",
            f"  time: about {tqdm.format_interval(typical.wall_s)},"
            f" at most {tqdm.format_interval(most.wall_s)}, with --jobs {jobs}",
            f"  disk: about {_size(typical.disk_bytes)}, at most {_size(most.disk_bytes)}",
            f"  {_power(batch.design, len(batch.seeds))}",
        ]
        if departures := _departures(batch):
            lines.append(
                f"  but it is not as declared, so it can claim none: {', '.join(departures)}"
            )
    return "\n".join([*lines, f"declaration: {batches[0].design.digest}"])


def _departures(batch: Batch) -> list[str]:
    from drone_analysis.study.set_up import changed_settings

    lote = batch.lote
    specs = (batch.spec(slot, Version({})) for slot in islice(batch.slots(), len(batch.cells)))
    changed = (changed_settings(s.settings.in_effect(), lote, s.factors, s) for s in specs)
    found = list(dict.fromkeys(text for each in changed for text in each.values()))
    found += ["--world"] * bool(batch.choices.world)
    found += ["other seeds"] * (not set(batch.seeds) >= set(lote.seeds))
    return found if batch.design.family_size else []


def _power(design: Design, seeds: int) -> str:
    from drone_analysis.study.statistics import (
        least_p,  # SciPy is slow to load, and flights need none
    )

    if not design.family_size:
        return "no comparisons are declared, so every result is exploratory"
    alpha = design.alpha / design.family_size
    needed = next(count for count in range(1, 1000) if least_p(count, count) < alpha)
    verdict = "can" if seeds >= needed else "cannot"
    return (
        f"{seeds} seeds {verdict} reach significance: the smallest p is"
        f" {least_p(seeds, seeds):.2g} against {alpha:.2g} for a family of"
        f" {design.family_size}, which takes {needed} seeds"
    )


def _count(things: Sized, noun: str) -> str:
    return f"1 {noun}" if len(things) == 1 else f"{len(things)} {noun}s"


def _size(size: float) -> str:
    return tqdm.format_sizeof(size, "B")
