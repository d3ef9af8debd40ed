"""Finds the runs under a folder, derives what is missing, and names what cannot count."""

import os
from pathlib import Path
from typing import Any

from drone_analysis.bag import DamagedRunError
from drone_analysis.derive import derive_run, read_summary
from drone_analysis.study import LeftOut, Run, Study, assemble, factors_text, grouped
from drone_core.design import MAX_RUNS, Design
from drone_core.documents import parse_document
from drone_core.errors import InputError
from drone_core.progress import Progress
from drone_core.run_spec import ATTEMPTS, RunFolder, RunSpec

SINGLE_FLIGHTS = "flights"  # the lote of runs that have none
_DERIVED = ("summary.json", "csv", "jsonl", "summary_by_wp.csv", "distmin.ndjson")


def find_runs(root: Path) -> tuple[list[RunFolder], list[Path]]:
    """The run folders, whole or not, and the records of attempts lost to infrastructure."""
    runs, failures, seen = [], [], set()
    for place, folders, files in os.walk(root, followlinks=True):
        folder, real = RunFolder(Path(place)), os.path.realpath(place)
        if real in seen:
            folders.clear()
        elif folder.path.name == ATTEMPTS:
            failures += sorted(folder.path.glob("*/failure.json"))
            folders.clear()
        elif "bag" in folders or {folder.spec.name, folder.summary.name} & set(files):
            runs.append(folder)
            folders.clear()
        seen.add(real)
        if len(runs) > MAX_RUNS:
            raise InputError(f"{root}: more than the limit of {MAX_RUNS} runs")
        folders[:] = sorted(name for name in folders if not name.startswith("."))
    return runs, failures


def whole_runs(root: Path) -> list[RunFolder]:
    """Those at or under a folder that have a summary, which only a whole run has."""
    return [run for run in find_runs(root.resolve())[0] if run.summary.is_file()]


def read_folders(root: Path, family: int | None = None) -> Study:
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

    if runs[0]["single"]:
        _tell_apart(runs)

    def design_of(lote: list[Run]) -> Design | None:
        return None if lote[0]["single"] else _declaration(root, lote)

    return assemble(root, runs, design_of, family, left_out, map(_read_failure, failures))


def _summaries(root: Path, folders: list[RunFolder]) -> tuple[list[Run], list[LeftOut]]:
    damage = {}
    if stale := [folder for folder in folders if _needs_deriving(folder)]:
        with Progress("bags", len(stale)) as progress:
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


def _declaration(root: Path, lote: list[Run]) -> Design | None:
    """The runner keeps one folder to one set-up, but a root may hold several folders of a lote."""
    firsts = {place: runs[0] for place, runs in grouped(lote, _lote_folder).items()}
    specs = {place: run.spec() for place, run in firsts.items()}
    set_ups = [{**_set_up(spec), **dict.fromkeys(spec.factors)} for spec in specs.values()]
    for name in _differing(set_ups):
        places = " and ".join(map(str, specs))
        raise InputError(f"{root}: {name} differs between {places}; analyse each on its own")
    return next(iter(specs.values())).design


def _tell_apart(flights: list[Run]) -> None:
    """Single flights of one scenario may differ in any setting, which then acts as a factor."""
    for runs in grouped(flights, lambda run: run["scenario"]).values():
        set_ups = [_set_up(run.spec()) for run in runs]
        names = _differing(set_ups)
        for run, set_up in zip(runs, set_ups, strict=True):
            run.row["factors"] = factors_text({name: set_up[name] for name in names})


def _lote_folder(run: Run) -> Path:
    assert run.folder
    parents = run.folder.path.parents[: min(5, run.name.count("/") + 1)]
    return next((parent for parent in parents if parent.name.startswith("lote")), parents[-1])


def _set_up(spec: RunSpec) -> dict[str, Any]:
    lotes = spec.design.lotes if spec.design else ()
    varied = any(n.name == spec.lote and len(n.scenarios) != 1 for n in lotes)
    return spec.settings.flat() | ({} if varied else {"world": spec.world_name})


def _differing(set_ups: list[dict[str, Any]]) -> list[str]:
    return [
        name for name, value in set_ups[0].items() if any(s.get(name) != value for s in set_ups)
    ]


def _read_failure(path: Path) -> dict[str, Any]:
    try:
        failure = parse_document(path)
    except InputError:
        failure = None
    return failure if isinstance(failure, dict) else {"error": f"{path.parent.name}: unreadable"}
