"""Puts a command's files in place, never over one that dronelab did not write or that was edited.

Each folder that we write in holds a hidden record, with a line for each version of each file. It
is only appended to, and before the file moves in, so it needs no lock and survives any kill.
"""

import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drone_core.errors import InputError
from drone_core.files.atomic import draft_of
from drone_core.files.digests import file_sha256
from drone_core.files.likeness import is_for_people, looks_ours

RECORD = ".dronelab-wrote"
REPLACED = ".replaced"  # copies of files that may have held an edit


def written_in(folder: Path) -> set[Path]:
    """The files directly in a folder that its record lists, edited since or not."""
    return {folder / name for name in _read_record(folder) if (folder / name).is_file()}


def is_ours(path: Path) -> bool:
    """Whether a file is as dronelab wrote it. One that no record lists is judged by its content."""
    if path.is_symlink() or not path.is_file():
        return False
    if versions := _read_record(path.parent).get(path.name):
        return file_sha256(path) in versions
    return looks_ours(path)


def require_free(paths: Iterable[Path]) -> None:
    """Refuses unless each path is vacant or ours. Call it before work that takes long."""
    for path in paths:
        nearest = next(parent for parent in path.parents if _is_taken(parent))
        if not nearest.is_dir():
            raise InputError(f"{nearest}: a folder is needed there; move it, or use another --out")
        if _is_taken(path) and not is_ours(path):
            edited = path.name in _read_record(path.parent)
            cause = "it changed after dronelab wrote it" if edited else "dronelab did not write it"
            raise InputError(f"{path}: {cause}, so it is kept; move it, or use another --out")


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """Gives a scratch folder. Its files then move into `folder`: all of them, or none."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing", dir=folder) as name:
        scratch = Path(name)
        yield scratch
        drafts = sorted(filter(Path.is_file, scratch.rglob("*")))
        moves = {draft: folder / draft.relative_to(scratch) for draft in drafts}
        require_free(moves.values())
        for draft, path in moves.items():
            _move_in(draft, path)


@contextmanager
def writing_file(path: Path) -> Iterator[Path]:
    """Gives a hidden path beside `path` to write, and moves that in."""
    require_free([path])
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft:
        yield draft
        require_free([path])
        _move_in(draft, path)


def write_output(path: Path, data: bytes) -> None:
    with writing_file(path) as draft:
        draft.write_bytes(data)


def remove_ours(paths: Iterable[Path]) -> None:
    """Leaves alone whichever of them is not ours."""
    for path in filter(is_ours, paths):
        _spare_if_unrecorded(path)
        path.unlink(missing_ok=True)


def set_aside(path: Path) -> None:
    """Makes way for a file that must not stay stale, if what is there is not ours."""
    if _is_taken(path) and not is_ours(path):
        _spare(path)
        path.unlink()


def _move_in(draft: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    version = file_sha256(draft)
    if path.exists() and file_sha256(path) != version:
        _spare_if_unrecorded(path)
    if version not in _read_record(path.parent)[path.name]:
        with (path.parent / RECORD).open("a", encoding="ascii") as record:
            record.write(f"\n{json.dumps([path.name, version])}")  # apart from a torn line too
    shutil.move(draft, path)


def _spare_if_unrecorded(path: Path) -> None:
    if is_for_people(path) and path.name not in _read_record(path.parent):
        _spare(path)


def _spare(path: Path) -> None:
    (path.parent / REPLACED).mkdir(exist_ok=True)
    shutil.copy2(path, path.parent / REPLACED / f"{file_sha256(path)[:8]}_{path.name}")


def _read_record(folder: Path) -> defaultdict[str, set[str]]:
    versions = defaultdict(set)
    record = folder / RECORD
    for line in record.read_bytes().splitlines() if record.is_file() else ():
        with suppress(ValueError, TypeError):
            name, version = json.loads(line)
            versions[name].add(version)
    return versions


def _is_taken(path: Path) -> bool:
    return path.is_symlink() or path.exists()
