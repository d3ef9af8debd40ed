"""The checks that say whether a lote may be read as the evidence that it was declared to be."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from drone_analysis.comparisons import reference_cell
from drone_analysis.metrics import EARLY_CYCLES
from drone_analysis.study import LoteRuns, Sample
from drone_core.run_spec import DIRTY
from drone_core.settings.run import COUNTING_HZ


class Status(StrEnum):
    PASSED = "passed"
    NOTE = "note"
    UNCHECKED = "not checked"
    INCOMPLETE = "incomplete"  # this and the next keep a lote out of the verdicts
    INVALID = "invalid"


class Check(NamedTuple):
    lote: str
    name: str
    status: Status
    detail: str

    @property
    def blocking(self) -> bool:
        return self.status in (Status.INCOMPLETE, Status.INVALID)


def check_lote(lote: LoteRuns) -> list[Check]:
    rules = {
        "One committed code_version": _code,
        "Flown as declared": _as_declared,
        "Negative control": _negative_control,
        "No failure without obstacles": _no_failure,
        "The obstacle is met": _obstacle_met,
        "No false deadlock": _false_deadlocks,
        "One simulator session": _sessions,
    }
    return [Check(lote.name, name, *found) for name, rule in rules.items() for found in rule(lote)]


Found = Iterator[tuple[Status, str]]


def _code(lote: LoteRuns) -> Found:
    version = "".join(lote.distinct("code_version"))
    if version.endswith(DIRTY):
        status = Status.NOTE if lote.runs[0]["single"] else Status.INVALID
        yield status, f"every run flew uncommitted changes ({version})"
    elif lote.unreplaced:
        yield Status.INVALID, f"runs of other code were not flown again: {lote.unreplaced}"
    elif version:
        yield Status.PASSED, version
    else:
        yield Status.UNCHECKED, "the table has no code_version"


def _as_declared(lote: LoteRuns) -> Found:
    if not (declared := lote.declared):
        yield Status.NOTE, "these runs belong to no declared lote, so they are exploratory"
        return
    if any(lote.known("pilot")):
        yield Status.INCOMPLETE, "these are only its pilots"
        return
    if len(digests := lote.distinct("design_digest")) > 1:
        yield Status.INVALID, f"the declaration changed between runs: {', '.join(digests)}"
    wanted = declared.conditions * len(declared.cells) * len(declared.seeds)
    sizes = (len(sample) for _, cell, sample in lote.samples() if cell in declared.cells)
    flown = sum(min(size, len(declared.seeds)) for size in sizes)
    yield Status.INCOMPLETE if flown < wanted else Status.PASSED, f"{flown} of {wanted} runs count"
    if others := set(lote.known("seed")) - set(declared.seeds):
        yield Status.NOTE, f"seeds that were not declared: {len(others)}"


def _negative_control(lote: LoteRuns) -> Found:
    """Seeds are replicates only if even the arm with no slow loop flies each one differently."""
    cell = reference_cell(lote)
    samples = [sample for _, name, sample in lote.samples() if name == cell and len(sample) > 1]
    digests = [list(filter(None, sample.known("trajectory_digest"))) for sample in samples]
    spread = _spread(samples)
    if not samples:
        yield Status.UNCHECKED, f"it needs two seeds of {cell}"
    elif repeats := sum(len(found) - len(set(found)) for found in digests):
        yield Status.INVALID, f"{cell} runs that repeat another seed to the millimetre: {repeats}"
    elif any(digests):
        yield Status.PASSED, f"every seed of {cell} flew its own trajectory{spread}"
    else:
        yield Status.UNCHECKED, f"the table has no trajectories{spread}"


def _spread(samples: list[Sample]) -> str:
    parts = []
    for key, unit in (("path_length_m", "m of path"), ("duration_s", "s")):
        variances = [np.var(found, ddof=1) for s in samples if len(found := s.known(key)) > 1]
        if variances:
            parts.append(f"{np.sqrt(np.mean(variances)):.2f} {unit}")
    return f"; standard deviation between seeds {' and '.join(parts)}" if parts else ""


def _declared_runs(lote: LoteRuns) -> Sample:
    """A guest cell can neither invalidate a lote nor redeem it."""
    cells = lote.declared.cells if lote.declared else ()
    return Sample([run for run in lote.runs if run["cell"] in cells])


def _no_failure(lote: LoteRuns) -> Found:
    if lote.name in lote.rules.must_succeed:
        runs = _declared_runs(lote)
        if failed := len(runs) - runs.successes:
            yield Status.INVALID, f"{failed} of {len(runs)} runs failed, so the system has a fault"
        else:
            yield Status.PASSED, "every run succeeded"


def _obstacle_met(lote: LoteRuns) -> Found:
    if lote.name in lote.rules.must_deadlock:
        deadlocks = _declared_runs(lote).total("deadlock_events")
        if np.isnan(deadlocks):
            yield Status.UNCHECKED, "no count of deadlocks is known"
        elif deadlocks:
            yield Status.PASSED, f"deadlocks: {deadlocks:.0f}"
        else:
            yield (
                Status.INVALID,
                "no run met a deadlock; see with `dronelab check` that the way is blocked",
            )


def _false_deadlocks(lote: LoteRuns) -> Found:
    if not lote.known("early_deadlocks"):
        return
    control = lote.declared and lote.declared.role == "control"
    count = lote.total("deadlock_events" if control else "early_deadlocks")
    where = "on a clear route" if control else f"in the first {EARLY_CYCLES / COUNTING_HZ:g} s"
    yield Status.NOTE if count else Status.PASSED, f"deadlocks {where}: {count:.0f}"


def _sessions(lote: LoteRuns) -> Found:
    if len(sessions := lote.distinct("session")) > 1:
        yield Status.NOTE, f"flown over {len(sessions)} sessions of the simulator"
