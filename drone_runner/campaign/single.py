"""One flight outside any lote, as `fly`, `verify` and flight.launch.py make it."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import wait
from pathlib import Path

from tqdm import tqdm

from drone_core.errors import InfrastructureError
from drone_core.files.paths import RESULTS
from drone_core.ros.transport import watch_hint
from drone_core.run_spec import RunFolder
from drone_core.runtime.progress import LINE_PERIOD_S, Progress
from drone_runner.batches.batch import Batch
from drone_runner.batches.selection import version_of
from drone_runner.campaign import readiness
from drone_runner.campaign.attempt import Job, Outcome, attempt
from drone_runner.campaign.executors import local_workers
from drone_runner.graph import domains
from drone_sim.backend import backend_for
from drone_sim.world.world import world_of


def prepare(batch: Batch, out: Path | None, allow_dirty: bool, separate: bool = False) -> Job:
    batch.check()
    version = version_of([batch], allow_dirty)
    # Kept apart from the campaign's folder, whose report would count it.
    root = (out or RESULTS / "flights" / batch.settings.run.sim / str(version)).resolve()
    readiness.check_sources(batch)
    readiness.plan_routes(batch, root)
    slot = next(batch.slots())
    spec = batch.spec(slot, version).model_copy(update={"lote": "", "design": None})
    return Job(spec, root, slot.place, version, separate, again=True)


@contextlib.contextmanager
def claim_simulator(job: Job) -> Iterator[None]:
    """Takes it, and refuses a level that is known not to be the mission's."""
    backend = backend_for(job.spec.settings, world_of(job.spec) or job.spec.world_name)
    with backend.claim():
        backend.check(strictly=False)
        yield


def fly_once(job: Job) -> RunFolder:
    """Shows the simulated time as it goes. Raises InfrastructureError if the run is not whole."""
    run, cycles = job.spec.settings.run, [0]
    with claim_simulator(job), local_workers(1) as workers:
        Progress.say(watch_hint(domains.reserve(1, users_own=job.spec.settings.wall_clock)))
        flight = workers.executor.submit(attempt, job, cycles.append)
        with tqdm(bar_format="flying: {n:.0f} s", disable=None, leave=False) as bar:
            while not wait([flight], LINE_PERIOD_S if bar.disable else 0.2).done:
                bar.update(cycles[-1] * run.period_s - bar.n)
                if bar.disable:
                    Progress.say(f"flying: {cycles[-1] * run.period_s:.0f} s")
    return whole_run(flight.result())


def whole_run(outcome: Outcome) -> RunFolder:
    if outcome.error or not outcome.folder:
        kept = f" (log in {outcome.folder})" if outcome.folder else ""
        raise InfrastructureError(outcome.error + kept)
    return RunFolder(outcome.folder)
