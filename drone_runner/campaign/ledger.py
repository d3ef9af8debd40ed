"""A lote's folder: who holds it, what its runs were flown with, and which runs are wanted."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from drone_core.atomic import write_json
from drone_core.documents import parse_document
from drone_core.errors import InputError
from drone_core.run_spec import FORMAT_VERSION
from drone_runner.campaign import store
from drone_runner.campaign.version import Version, comparable, digest

if TYPE_CHECKING:  # `status` reads ledgers, and should not wait for the simulator to load
    from drone_runner.campaign.batch import Batch, Slot

LEDGER = "lote.json"
CAMPAIGN_WIDE = ("code", "missions", "weights", "outside code", "run.sim", "declaration")


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / ".lock")
        self._log = folder / f"batch_{datetime.now(UTC):%Y%m%dT%H%M%SZ}.log"

    @contextlib.contextmanager
    def held(self) -> Iterator["Ledger"]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(timeout=0.5)  # `status` takes it for an instant
        except Timeout:
            raise InputError(f"another runner is flying in {self.folder}") from None
        try:
            yield self
        finally:
            self._lock.release()

    @property
    def in_use(self) -> bool:
        try:
            with self._lock.acquire(blocking=False):
                return False
        except Timeout:
            return True
        except PermissionError:  # a folder that we may only read
            return False

    def read(self) -> dict[str, Any]:
        path = self.folder / LEDGER
        if not path.exists():
            return {}
        record = parse_document(path)
        if not isinstance(record, dict) or not {"flown_with", "wanted"} <= record.keys():
            raise InputError(f"{path}: not the record of a lote")
        return record

    def update(self, **changes: Any) -> None:
        write_json(self.folder / LEDGER, {**self.read(), **changes})

    def enter(self, batch: "Batch", version: Version) -> None:
        """Refuses a folder whose runs differ from this batch's in anything that flies."""
        flown_with = _identity(batch, version)
        for path in sorted(self.folder.parent.glob(f"lote*/{LEDGER}")):
            theirs = Ledger(path.parent).read()["flown_with"]
            names = (
                flown_with.keys() | theirs.keys() if path.parent == self.folder else CAMPAIGN_WIDE
            )
            if differing := [
                name for name in sorted(names) if flown_with.get(name) != theirs.get(name)
            ]:
                told = (f"{n} ({theirs.get(n)}, now {flown_with.get(n)})" for n in differing[:4])
                raise InputError(
                    f"{path.parent} holds runs with other {', '.join(told)}; choose another --out"
                )
        wanted: dict[str, set[int]] = defaultdict(set)
        for place, seeds in self.read().get("wanted", {}).items():
            wanted[place].update(seeds)
        for slot in batch.slots():
            wanted[str(slot.place)].add(slot.seed)
        listed = {place: sorted(seeds) for place, seeds in wanted.items()}
        self.update(format_version=FORMAT_VERSION, flown_with=flown_with, wanted=listed)

    def missing(self, batch: "Batch") -> "list[Slot]":
        done: dict[Path, set[int]] = {}
        for slot in batch.slots():
            if slot.place not in done:
                folders = store.run_folders(self.folder / slot.place)
                done[slot.place] = {store.seed_of(f.path) for f in folders if not store.damage(f)}
        return [slot for slot in batch.slots() if slot.seed not in done[slot.place]]

    def note_pace(self, seconds_per_run: float) -> None:
        write_json(self.folder / ".pace.json", seconds_per_run)

    @property
    def seconds_per_run(self) -> float | None:
        path = self.folder / ".pace.json"
        return json.loads(path.read_bytes()) if path.exists() else None

    def log(self, line: str) -> None:
        with self._log.open("a", encoding="utf-8") as file:
            file.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {line}\n")


def _identity(batch: "Batch", version: Version) -> dict[str, Any]:
    stages = batch.stages.values()
    return {
        **version.parts,
        **comparable(batch.settings.flat()),
        "declaration": batch.design.digest,
        "manifest": digest(*(stage.mission.model_dump_json() for stage in stages)),
        "world": digest(*(json.dumps(stage.world_data or stage.world_name) for stage in stages)),
        "route plan": digest(*(str(stage.planned and stage.planned.waypoints) for stage in stages)),
    }
