"""One try at one run: the function that every executor calls, on this machine or another."""

import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from drone_analysis.derive import read_summary
from drone_core.design import Cell
from drone_core.digests import digest
from drone_core.errors import DronelabError, InfrastructureError, InputError
from drone_core.judgment import QueryKind, source_for
from drone_core.run_spec import RunFolder, RunSpec
from drone_core.settings import Settings
from drone_perception.model_host import HostedSource, ModelHost, is_large
from drone_runner.campaign import store
from drone_runner.campaign.version import Version
from drone_runner.graph import domains
from drone_runner.graph.child import die_with_parent
from drone_runner.graph.description import lay_out
from drone_runner.graph.processes import fork_context, run_graph, stopping

SLOW_SOURCE_S = 120.0  # a flight off the wall clock waits for its judge
RESERVE_BYTES = 200 << 20

_host_lock = threading.Lock()
_hosts: list[ModelHost] = []


@dataclass(frozen=True)
class Job:
    spec: RunSpec
    lote_folder: Path
    place: Path  # within the lote's folder
    version: Version
    separate: bool = False
    again: bool = False  # fly even if this run is there already


@dataclass(frozen=True)
class Outcome:
    folder: Path | None = None  # of the whole run, or of what was kept of the attempt
    summary: dict[str, Any] | None = None
    error: str = ""


def attempt(job: Job, on_cycle: Callable[[int], None] = lambda cycle: None) -> Outcome:
    """Safe to call twice for one run, at once or in turn: the second call finds it done."""
    place = job.lote_folder / job.place
    lock = job.lote_folder / ".locks" / digest(str(job.place), job.spec.seed)
    try:
        place.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            whole = store.clear_way(place, job.lote_folder, job.spec)
            if whole and not job.again:
                return Outcome(whole.path, read_summary(whole))
            return _fly(job, store.draft_folder(place, job.spec.seed), on_cycle)
    except OSError as error:
        return Outcome(error=str(error))


def _fly(job: Job, draft: RunFolder, on_cycle: Callable[[int], None]) -> Outcome:
    spec, run = job.spec, job.spec.settings.run
    if shutil.disk_usage(job.lote_folder).free < RESERVE_BYTES:
        return Outcome(error=f"the disk that holds {job.lote_folder} is full")
    if changed := job.version.departures():
        raise InputError(f"the {' and '.join(changed)} changed while the lote was flying")
    sources = sources_of(spec.settings, spec.cell)
    large = [name for name in sources if is_large(spec.settings, name)]
    graph = lay_out(spec, draft, _model_host(spec, large) if large else "")
    for file in (path for path in job.version.outside if path.suffix == ".py"):
        shutil.copy(file, draft.path)
    quick = not large and set(sources) <= {"depth", "motion"}
    try:
        with domains.lease(users_own=run.wall_clock) as domain:
            run_graph(
                graph,
                separate=job.separate or run.wall_clock,
                domain=domain,
                console=draft.file("console.log"),
                stall_s=run.stall_s + (0 if quick or run.wall_clock else SLOW_SOURCE_S),
                on_cycle=on_cycle,
            )
    except (DronelabError, EOFError) as error:
        cause = str(error) or "the process that runs are forked from died"
    else:
        cause = ""
    # A whole record counts whatever came after it, or a failed landing would re-roll a success.
    if flaw := store.damage(draft) or _lost_vlm(spec, draft):
        cause = cause or flaw
        return Outcome(store.set_aside(draft, job.lote_folder, spec, cause), error=cause)
    whole = store.publish(draft)
    return Outcome(whole.path, read_summary(whole))


def _lost_vlm(spec: RunSpec, run: RunFolder) -> str:
    """Unanswered queries are the arm's lot only while its server is alive."""
    if "vlm" in sources_of(spec.settings, spec.cell) and read_summary(run)["slm_timeout_rate"]:
        from drone_perception.vlm.source import require_vlm

        try:
            require_vlm(spec.settings)
        except DronelabError as error:
            return str(error)
    return ""


def sources_of(settings: Settings, cell: Cell) -> list[str]:
    """The sources that a run may ask."""
    kinds = [] if cell.arm in ("fsm", "reactive") else [QueryKind.STRATEGIC]
    if cell.strategy not in ("", "blind"):
        kinds.append(QueryKind.SCAN)
    names = {source_for(kind, settings.judge.source, cell.strategy) for kind in kinds}
    return sorted(names - {"off"})


def _model_host(spec: RunSpec, sources: list[str]) -> str:
    """The address of the process that holds these sources, loaded before the flight starts."""
    with _host_lock:
        while True:
            if fresh := not _hosts:
                _hosts.append(ModelHost(ctx=fork_context()))
                _hosts[0].start(die_with_parent)
            address = str(_hosts[0].address)
            try:
                for name in sources:
                    HostedSource(address, spec.settings, name)
            except (EOFError, ConnectionError, FileNotFoundError) as error:
                _hosts.clear()
                if fresh or stopping.is_set():
                    raise InfrastructureError("the process that loads the model died") from error
            else:
                return address
