"""Everything beside an arm or source of the user's, any of which it might read."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from drone_core.errors import InputError
from drone_core.files.digests import digest, file_sha256
from drone_core.files.outputs import written_in
from drone_core.own.plugins import ENVIRONMENT_MARKS, is_library, origin_of
from drone_core.run_spec import LEDGER

MAX_FILES, MAX_BYTES = 50_000, 4 << 30
_IGNORED = re.compile(r"\..*|.*(\.log|\.ipynb|~)|nohup\.out|__pycache__|seed_\d+_\d{8}T\d{6}Z")


@dataclass(frozen=True, eq=False)
class OwnFiles:
    name: str  # as a cell or a setting gives it
    location: str  # the same, with a full path
    group: str  # of plugins; empty for a model that a setting names
    folder: Path
    digests: dict[str, str]  # by path within that folder

    @classmethod
    def of(cls, name: str, location: str, group: str = "") -> "OwnFiles":
        top = origin_of(location, group).folder if group else Path(location)
        folder = top if top.is_dir() else top.parent
        files = _within_limits(_walk(top), name, top, bool(group)) if top.is_dir() else [top]
        digests = {str(file.relative_to(folder)): current_sha256(file) for file in files}
        return cls(name, location, group, folder, digests)

    @property
    def digest(self) -> str:
        """The same wherever the folder lies."""
        return digest(sorted(self.digests.items()))

    def missing(self) -> list[str]:
        return [name for name in self.digests if not (self.folder / name).exists()]

    def changed(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if current_sha256(self.folder / name) != self.digests[name]]


def current_sha256(path: Path) -> str:
    """Empty for a file that cannot be read. One that is as it was is not read again.

    That of a folder is of the names in it.
    """
    try:
        if path.is_dir():
            return digest(sorted(p.name for p in path.iterdir() if not _IGNORED.fullmatch(p.name)))
        found = path.stat()
        return _sha256(path, found.st_ino, found.st_size, found.st_ctime_ns)
    except OSError:
        return ""


@lru_cache(2 * MAX_FILES)
def _sha256(path: Path, *_state: int) -> str:
    return file_sha256(path)


def _walk(top: Path) -> Iterator[Path]:
    """Leaves out what is hidden, logs, environments, and what dronelab is or has written."""
    seen: set[Path] = set()
    output = {Path(f"/proc/self/fd/{stream}").resolve() for stream in (1, 2)}
    for place, folders, names in os.walk(top, followlinks=True):
        folder, real = Path(place), Path(place).resolve()
        if real in seen or (folder != top and _is_foreign(folder, top)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _IGNORED.fullmatch(name))
        output |= {path for path in written_in(real) if path.suffix != ".onnx"}  # which may fly
        for name in sorted(names):
            if not _IGNORED.fullmatch(name) and real / name not in output:
                yield from filter(Path.is_file, [folder / name])


def _is_foreign(folder: Path, top: Path) -> bool:
    marks = (LEDGER, *ENVIRONMENT_MARKS, "COLCON_IGNORE")
    return (
        any(os.access(folder / mark, os.F_OK) for mark in marks)
        or any(folder.glob(f"lote*/{LEDGER}"))
        or (is_library(folder) and not is_library(top))
    )


def _within_limits(files: Iterable[Path], name: str, top: Path, limited: bool) -> list[Path]:
    kept, size = [], 0
    for file in files:
        kept.append(file)
        size += file.stat().st_size
        if limited and (len(kept) > MAX_FILES or size > MAX_BYTES):
            raise InputError(
                f"{name}: all of {top} is part of its code_version, and that is over the "
                f"limit of {MAX_FILES} files or {MAX_BYTES >> 30} GB; give it a folder of its own"
            )
    return kept
