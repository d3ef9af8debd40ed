"""Runs on disk. Each flies in a hidden folder and is renamed at the end, so is whole or absent."""

import contextlib
import json
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from drone_analysis.bag import DamagedRunError
from drone_analysis.run.derive import is_current, read_summary
from drone_analysis.run.flight import load_flight
from drone_core.files.atomic import write_json
from drone_core.run_spec import ATTEMPTS, FAILURE, RunFolder, RunSpec
from drone_runner.graph.bag_writer import recover


def new_stem(place: Path, seed: int) -> str:
    """A name that no run of this place has, finished or in flight."""
    moment = time.time()
    while True:
        stem = f"seed_{seed}_{datetime.fromtimestamp(moment, UTC):%Y%m%dT%H%M%SZ}"
        if not (place / stem).exists() and not (place / f".{stem}").exists():
            return stem
        moment += 1


def draft_folder(place: Path, seed: int) -> RunFolder:
    stem = new_stem(place, seed)
    return RunFolder(place / f".{stem}" / stem)


def publish(draft: RunFolder) -> RunFolder:
    hidden = draft.path.parent
    whole = draft.path.rename(hidden.parent / draft.path.name)
    hidden.rmdir()
    return RunFolder(whole)


def seed_of(folder: Path) -> int:
    return int(folder.name.split("_")[1])


def run_folders(place: Path, seed: int | None = None) -> list[RunFolder]:
    pattern = f"seed_{'[0-9]*' if seed is None else seed}_*Z"
    return [RunFolder(path) for path in sorted(place.glob(pattern))]


def damage(folder: RunFolder) -> str:
    """Why a run is not whole; empty if it is."""
    try:
        if not folder.summary.exists():
            load_flight(folder)
        elif is_current(folder):  # else it is derived again when it is read, which takes longer
            read_summary(folder)
    except DamagedRunError as error:
        return str(error)
    return ""


def clear_way(place: Path, lote_folder: Path, spec: RunSpec, own_code: bool) -> RunFolder | None:
    """Sets aside what is left or damaged of this run, and gives the whole one if there is one."""
    for hidden in place.glob(f".seed_{spec.seed}_*Z"):
        for draft in map(RunFolder, list(hidden.iterdir())):
            if damage(draft) or (own_code and not draft.own_files.exists()):
                set_aside(draft, lote_folder, spec, "the runner stopped during the flight")
            else:
                publish(draft)
        shutil.rmtree(hidden, ignore_errors=True)
    for folder in run_folders(place, spec.seed):
        if not (cause := damage(folder)):
            return folder
        set_aside(folder, lote_folder, spec, cause)
    return None


def set_aside(folder: RunFolder, lote_folder: Path, spec: RunSpec, cause: str) -> Path:
    """Moves a run that is not whole to the lote's attempts, with its log and what its bag holds."""
    attempts = lote_folder / ATTEMPTS
    attempts.mkdir(exist_ok=True)
    hidden = folder.path.parent.name.startswith(".seed_")
    place = folder.path.parents[1 if hidden else 0]
    failure = {
        **spec.model_dump(include={"lote", "scenario", "seed", "factors"}),
        "cell": str(spec.cell),
        "place": str(place.relative_to(lote_folder)),
        "error": cause,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    kept = RunFolder(folder.path.rename(attempts / f"seed_{spec.seed}_{time.time_ns()}"))
    if hidden:
        folder.path.parent.rmdir()
    (kept.path / folder.summary.name).unlink(missing_ok=True)  # only a whole run has one
    try:
        write_json(kept.path / FAILURE, failure)
    except OSError:  # on a full disk, the cause is worth more than part of a bag
        shutil.rmtree(kept.bag, ignore_errors=True)
        write_json(kept.path / FAILURE, failure)
    with contextlib.suppress(OSError):
        recover(kept.bag)
    return kept.path


def failures(lote_folder: Path) -> list[dict[str, Any]]:
    """The lost attempts of a lote, oldest first."""
    files = lote_folder.glob(f"{ATTEMPTS}/*/{FAILURE}")
    # Two attempts can be lost within a second, and only their folders' names are finer than that.
    in_order = sorted(files, key=lambda file: file.parent.name.rpartition("_")[2])
    return [json.loads(file.read_bytes()) for file in in_order]
