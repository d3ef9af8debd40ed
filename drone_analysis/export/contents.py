"""What belongs in an export. Whatever these lists do not name stays behind."""

import os
from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from drone_analysis.run.derive import TABLES
from drone_core.files.digests import file_sha256
from drone_core.files.documents import parse_document
from drone_core.files.outputs import is_ours
from drone_core.run_spec import ATTEMPTS, FAILURE, LEDGER, RunFolder, RunSpec

_FLOWN_FROM = ("spec.json", "mission.json", "world.json")
_RECORDS = (
    "route_plan/map_scales.json",
    *(f"lote*/{LEDGER}", "lote*/pilot.json", "lote*/batch_????????T??????Z.log"),
    *(f"{ATTEMPTS}/seed_*/{name}" for name in (FAILURE, "seed_*Z.console.log", *_FLOWN_FROM)),
)
_OUTPUTS = (  # of the planner and the bench, if they are as we wrote them
    *("route_plan/*", "cross_report.md", "labels/*.jsonl", "answers/*.jsonl", "samples/*/*.json"),
    *(f"reports/*/*/{name}" for name in ("report.md", "results.json", "misses.jpg")),
)


def visible_files(root: Path) -> Iterator[Path]:
    """Never a link or a hidden file, which might publish what is not the campaign's."""
    seen = set()
    for place, folders, files in os.walk(root, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(place, name) for name in sorted(files) if not name.startswith("."))
        yield from filter(_is_plain, paths)


def belongs_to_campaign(path: Path) -> bool:
    """For a file outside the runs' folders. The report is not listed, as it is written anew."""
    return any(map(path.match, _RECORDS)) or (any(map(path.match, _OUTPUTS)) and is_ours(path))


def records_of(run: RunFolder) -> list[Path]:
    paths = [run.path / name for name in _FLOWN_FROM]
    return [*filter(_is_plain, [*paths, run.own_files, run.file("console.log")])]


def derived_from(run: RunFolder) -> list[Path]:
    """An edited one stays behind, and the analysis derives it again."""
    return [*filter(is_ours, [*map(run.file, TABLES), run.summary])]


def own_code_of(run: RunFolder, spec: RunSpec) -> list[Path]:
    """The run's copies of the user's own code, and of the files that it read."""
    paths = {run.path / _file_of(name) for name in (spec.arm, spec.settings.judge.source)}
    own, record = run.own, run.own_files
    for used in parse_document(record)["used"] if record.exists() else ():
        paths.add(run.path / _file_of(used["location"]))
        for name, sha256 in used["files"].items():
            path = Path(os.path.normpath(own / used["folder"] / name))
            if path.is_relative_to(own) and _is_plain(path) and file_sha256(path) == sha256:
                paths.add(path)
    return sorted(filter(_is_plain, paths))


@cache
def _file_of(plugin: str) -> str:
    """Empty for one of ours."""
    if ".py:" in plugin:
        return Path(plugin.rpartition(":")[0]).name
    ours = (entry for entry in entry_points(name=plugin) if entry.group.startswith("dronelab."))
    return next((f"{entry.module.rpartition('.')[2]}.py" for entry in ours), "")


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
