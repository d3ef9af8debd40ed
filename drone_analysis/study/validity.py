"""The checks that say whether a lote may be read as the evidence that it was declared to be."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from drone_analysis.run.metrics import EARLY_CYCLES
from drone_analysis.study.comparisons import reference_cell
from drone_analysis.study.set_up import SEPARATOR
from drone_analysis.study.study import LoteRuns, Sample
from drone_core.run_spec import DIRTY
from drone_core.settings.run import COUNTING_HZ


class Status(StrEnum):
    PASSED = "passed"
    NOTE = "note"
    UNCHECKED = "not checked"
    EXPLORATORY = "exploratory"  # this and the next two keep a lote out of the verdicts
    INCOMPLETE = "incomplete"
    INVALID = "invalid"


class Check(NamedTuple):
    lote: str
    name: str
    status: Status
    detail: str

    @property
    def blocking(self) -> bool:
        return self.status in (Status.EXPLORATORY, Status.INCOMPLETE, Status.INVALID)


def check_lote(lote: LoteRuns) -> list[Check]:
    if not lote.runs:
        return [Check(lote.name, "Complete", *found) for found in _complete(lote)]
    rules = {
        "One committed code_version": _code,
        "Flown as declared": _as_declared,
        "Complete": _complete,
        "Negative control": _negative_control,
        "No failure without obstacles": _no_failure,
        "The obstacle is met": _obstacle_met,
        "No false deadlock": _false_deadlocks,
        "One simulator session": _sessions,
        "Commands without gaps": _watchdog,
    }
    return [Check(lote.name, name, *found) for name, rule in rules.items() for found in rule(lote)]


Found = Iterator[tuple[Status, str]]


def _code(lote: LoteRuns) -> Found:
    versions = lote.distinct("code_version")
    ousted = [s for s in lote.ousted if not lote.declaration or lote.declaration.asks_for(s)]
    if dirty := ", ".join(version for version in versions if version.endswith(DIRTY)):
        if lote.single:
            yield Status.NOTE, f"flown with uncommitted changes: {dirty}"
        else:
            yield Status.INVALID, f"every run flew uncommitted changes ({dirty})"
    elif ousted:
        yield Status.INVALID, f"runs of other code were not flown again: {len(ousted)}"
    elif versions:
        yield Status.NOTE if versions[1:] else Status.PASSED, ", ".join(versions)
    else:
        yield Status.UNCHECKED, "the table has no code_version"


def _as_declared(lote: LoteRuns) -> Found:
    if lote.departures:
        yield Status.EXPLORATORY, f"flown with {SEPARATOR.join(lote.departures)}"
    if lote.beside:
        yield Status.EXPLORATORY, f"{lote.beside} stay out of the declared tests"
    elif not lote.declared:
        yield Status.NOTE, "these runs belong to no declared lote, so they are exploratory"
    yield from ((Status.UNCHECKED, doubt) for doubt in lote.doubts)
    if not lote.exploratory and not lote.doubts:
        yield Status.PASSED, "its settings, worlds and seeds are the declared ones"


def _complete(lote: LoteRuns) -> Found:
    if lote.declaration and not lote.beside:
        wanted = lote.declaration.runs
        if lote.unfilled:
            yield Status.INCOMPLETE, f"declared runs with no result: {lote.unfilled} of {wanted}"
        else:
            yield Status.PASSED, f"{wanted} of {wanted} runs count"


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
    if lote.name in lote.rules.must_succeed and (runs := _declared_runs(lote)):
        if failed := len(runs) - runs.successes:
            yield Status.INVALID, f"{failed} of {len(runs)} runs failed, so the system has a fault"
        else:
            yield Status.PASSED, "every run of a declared cell succeeded"


def _obstacle_met(lote: LoteRuns) -> Found:
    if lote.name in lote.rules.must_deadlock:
        deadlocks = _declared_runs(lote).total("deadlock_events")
        if np.isnan(deadlocks):
            yield Status.UNCHECKED, "no count of deadlocks is known"
        elif deadlocks:
            yield Status.PASSED, f"deadlocks: {deadlocks:.0f}"
        elif lote.unfilled:
            yield Status.UNCHECKED, "no run has met a deadlock, but some are missing"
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


def _watchdog(lote: LoteRuns) -> Found:
    gaps = lote.known("watchdog_gaps")
    if any(gaps):
        runs = f"{np.count_nonzero(gaps)} of {len(gaps)} runs"
        yield Status.NOTE, f"gaps that fired AirSim's hover watchdog: {sum(gaps):.0f}, in {runs}"
    elif gaps:
        yield Status.PASSED, "no gap fired AirSim's hover watchdog"


def _sessions(lote: LoteRuns) -> Found:
    if len(sessions := lote.distinct("session")) > 1:
        yield Status.NOTE, f"flown over {len(sessions)} sessions of the simulator"
