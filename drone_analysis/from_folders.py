"""Finds the runs under a folder, derives what is missing, and names what cannot count."""

import os
from pathlib import Path
from typing import Any

from drone_analysis.bag import Bag, DamagedRunError
from drone_analysis.derive import derive_run, read_summary
from drone_analysis.study import LeftOut, Run, Study, assemble, factors_text, grouped
from drone_core.design import MAX_RUNS, Design
from drone_core.documents import parse_document
from drone_core.errors import InputError
from drone_core.progress import Progress
from drone_core.run_spec import RunFolder, RunSpec

SINGLE_FLIGHTS = "flights"  # the lote of runs that have none
ATTEMPTS = "attempts"
_DERIVED = ("summary.json", "csv", "jsonl", "summary_by_wp.csv", "distmin.ndjson")


def find_runs(root: Path) -> tuple[list[RunFolder], list[Path]]:
    """The run folders, whole or not, and the records of attempts lost to infrastructure."""
    runs, failures = [], []
    for place, folders, files in os.walk(root):
        folder = RunFolder(Path(place))
        if folder.path.name == ATTEMPTS:
            failures += sorted(folder.path.glob("*/failure.json"))
            folders.clear()
        elif "bag" in folders or {folder.spec.name, folder.summary.name} & set(files):
            runs.append(folder)
            folders.clear()
        if len(runs) > MAX_RUNS:
            raise InputError(f"{root}: more than the limit of {MAX_RUNS} runs")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
    return runs, failures


def read_spec(folder: RunFolder) -> RunSpec:
    with Bag(folder) as bag:
        return bag.spec


def read_folders(root: Path, family: int | None = None, design: Design | None = None) -> Study:
    folders, failures = find_runs(root)
    runs, left_out = _summaries(root, folders)
    for kind, is_kind in (("a pilot", "pilot"), ("a single flight", "single")):
        aside = [run for run in runs if run[is_kind]]
        if len(aside) < len(runs):  # on their own, they are what the user wants described
            left_out += [LeftOut(run.name, f"{kind}, which no lote counts") for run in aside]
            runs = [run for run in runs if not run[is_kind]]
    if not runs:
        cause = f"no whole run; {left_out[0].reason}" if left_out else "there are no runs here"
        raise InputError(f"{root}: {cause}")

    def design_of(lote: list[Run]) -> Design | None:
        declared = _common_spec(root, lote).design
        return design or declared

    return assemble(root, runs, design_of, family, left_out, map(_read_failure, failures))


def _summaries(root: Path, folders: list[RunFolder]) -> tuple[list[Run], list[LeftOut]]:
    damage = {}
    if stale := [folder for folder in folders if _needs_deriving(folder)]:
        with Progress("Reading bags", len(stale)) as progress:
            for folder in stale:
                try:
                    derive_run(folder)
                except DamagedRunError as error:
                    damage[folder] = error
                progress.advance()
    runs, left_out = [], []
    for folder in folders:
        name = folder.path.relative_to(root).as_posix() if folder.path != root else root.name
        try:
            if folder in damage:
                raise damage[folder]
            row = read_summary(folder)
        except DamagedRunError as error:
            left_out.append(LeftOut(name, str(error).removeprefix(f"{folder.path}{os.sep}")))
            continue
        row["single"], row["factors"] = not row["lote"], factors_text(row["factors"])
        row["lote"] = row["lote"] or SINGLE_FLIGHTS
        runs.append(Run(row, name, folder))
    return runs, left_out


def _needs_deriving(folder: RunFolder) -> bool:
    """A damaged summary is not mended in silence: whatever harmed it may have harmed more."""
    if all(folder.file(suffix).exists() for suffix in _DERIVED):
        return False
    try:
        return not folder.summary.exists() or bool(read_summary(folder))
    except DamagedRunError:
        return False


def _common_spec(root: Path, lote: list[Run]) -> RunSpec:
    """The runner keeps one folder to one set-up, but a root may hold several such folders."""
    folders = [run.folder for run in lote if run.folder]
    firsts = [group[0] for group in grouped(folders, _lote_folder).values()]
    specs = [read_spec(folder) for folder in firsts]
    for folder, spec in zip(firsts[1:], specs[1:], strict=True):
        ours, theirs = _set_up(specs[0]), _set_up(spec)
        for name in (name for name in ours if ours[name] != theirs.get(name)):
            raise InputError(
                f"{root}: {name} differs between {_lote_folder(firsts[0])} and "
                f"{_lote_folder(folder)}; analyse each on its own"
            )
    return specs[0]


def _lote_folder(folder: RunFolder) -> Path:
    named = (parent for parent in folder.path.parents[:5] if parent.name.startswith("lote"))
    return next(named, folder.path.parent)


def _set_up(spec: RunSpec) -> dict[str, Any]:
    settings = {k: v for k, v in spec.settings.flat().items() if k not in spec.factors}
    return settings | {"the world": spec.world_name if spec.lote and not spec.factors else ""}


def _read_failure(path: Path) -> dict[str, Any]:
    try:
        failure = parse_document(path)
    except InputError:
        failure = None
    return failure if isinstance(failure, dict) else {"error": f"{path.parent.name}: unreadable"}
