"""Flies a run again from its own record, and compares the true trajectories bit for bit."""

import tempfile
from pathlib import Path

import numpy as np

from drone_agents.registry import arm_class
from drone_analysis.flight import Flight, load_flight
from drone_core.errors import InputError
from drone_core.run_spec import RunFolder
from drone_runner.campaign.attempt import Job, sources_of
from drone_runner.campaign.single import fly_once
from drone_runner.campaign.version import current_version, outside_files


def refly(run: RunFolder, separate: bool) -> tuple[Flight, Flight]:
    """The recorded flight, and the new one."""
    first = load_flight(run)
    settings = first.spec.settings
    if settings.run.wall_clock or "vlm" in sources_of(settings, first.spec.cell):
        raise InputError(
            f"{run.path}: flights in real time or with a VLM do not repeat exactly; "
            "`dronelab replay --arm` checks their decisions"
        )
    arm_class(first.spec.arm)  # an outside arm's file may have gone
    version = current_version(outside_files(first.spec.arm, settings))
    spec = first.spec.model_copy(update={"code_version": str(version)})
    with tempfile.TemporaryDirectory(prefix="dronelab-verify-") as scratch:
        job = Job(spec, Path(scratch), Path("run"), version, separate)
        return first, load_flight(fly_once(job))


def difference(first: Flight, second: Flight) -> str | None:
    ours, theirs = _track(first), _track(second)
    shared = min(len(ours), len(theirs))
    if len(rows := np.flatnonzero((ours[:shared] != theirs[:shared]).any(axis=1))):
        apart = np.linalg.norm(first.position[rows[0]] - second.position[rows[0]])
        return f"the trajectories part in cycle {rows[0] + 1}, by {apart:.3g} m"
    if (first.end.reason, first.end.cycles) != (second.end.reason, second.end.cycles):
        endings = (f"{f.end.reason} in cycle {f.end.cycles}" for f in (first, second))
        return "the endings differ: " + ", then ".join(endings)
    return None


def _track(flight: Flight) -> np.ndarray:
    return np.column_stack(
        [flight.t, *(flight.truth[n] for n in ("position", "velocity", "attitude"))]
    )
