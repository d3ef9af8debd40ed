"""Sees which files the user's code reads in a run, checks them by its version, and keeps them."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from inotify_simple import INotify, flags

from drone_core.atomic import replacing, write_whole
from drone_core.errors import InputError
from drone_core.own import opened
from drone_core.own.files import MAX_BYTES, OwnFiles, current_sha256
from drone_core.own.plugins import origin_of
from drone_core.own.record import OwnRecord, Used
from drone_core.run_spec import RunFolder
from drone_runner.campaign.version import OUTSIDE, Version

STORE = ".own"  # in a lote's folder: one copy of each file, which its runs link to


class Watch:
    """The kernel tells what is read beside the code, by native libraries too; Python, the rest."""

    def __init__(self, plugins: list[OwnFiles], version: Version, run: RunFolder) -> None:
        self._plugins, self._version, self._run = plugins, version, run
        self._read: set[Path] | None = set()  # None if there was too much to tell
        self.log = run.path / ".opened"

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        if not self._plugins:
            yield
            return
        files = ((own.folder / name).resolve() for own in self._plugins for name in own.digests)
        with INotify() as kernel:
            folders = filter(Path.is_dir, {file.parent for file in files})
            watched = {kernel.add_watch(folder, flags.CLOSE_NOWRITE): folder for folder in folders}
            try:
                yield
            finally:
                events = kernel.read(timeout=0)
                self._read = {watched[e.wd] / e.name for e in events if e.wd in watched}
                if any(event.mask & flags.Q_OVERFLOW for event in events):
                    self._read = None

    def keep(self, store: Path, working_folder: Path) -> None:
        """Raises InputError if the run may have flown other files than its version's."""
        if not self._plugins:
            return
        heard = opened.read_log(self.log)
        self.log.unlink(missing_ok=True)
        used = []
        for own in self._plugins:
            read, written = (heard[own.location, use] for use in (opened.READ, opened.WRITTEN))
            files = self._beside(own, read) | self._elsewhere(own, read - written)
            used.append(_store(own, files, self._run, store, working_folder))
        record = OwnRecord(outside_files=self._version.parts[OUTSIDE], used=tuple(used))
        write_whole(self._run.own_files, record.model_dump_json(indent=1).encode())

    def _beside(self, own: OwnFiles, heard: set[Path]) -> dict[Path, str]:
        read = {path.resolve() for path in (*heard, origin_of(own.location, own.group).file)}
        names = [
            name
            for name in own.digests
            if self._read is None
            or (file := (own.folder / name).resolve()) in self._read
            or file in read
        ]
        for name in own.changed(names) + own.missing():
            raise _changed(own, name)
        return {own.folder / name: own.digests[name] for name in names if own.digests[name]}

    def _elsewhere(self, own: OwnFiles, heard: set[Path]) -> dict[Path, str]:
        """What the version does not hold must at least be older than it. Caches are hidden."""
        beside = {(own.folder / name).resolve() for name in own.digests}
        files = {}
        for path in heard:
            if path.is_file() and path.resolve() not in beside and "__pycache__" not in path.parts:
                name = _name(path, own.folder)
                if path.stat().st_ctime_ns > self._version.taken_ns and not _is_hidden(name):
                    raise _changed(own, name)
                files[path] = current_sha256(path)
        return {path: sha256 for path, sha256 in files.items() if sha256}


def _changed(own: OwnFiles, name: str) -> InputError:
    return InputError(
        f"{name} changed while {own.name} was flying, and is part of what it flies. "
        "If it is only output, name it *.log or keep it in another folder"
    )


def _store(
    own: OwnFiles, files: dict[Path, str], run: RunFolder, store: Path, working: Path
) -> Used:
    """Lays the copies out as the files lay, so that the code's relative paths still hold."""
    origin = origin_of(own.location, own.group)
    names = {path: _name(path, own.folder) for path in sorted(files)}
    public = [
        p for p, name in names.items() if not _is_hidden(name) and p.stat().st_size < MAX_BYTES
    ]
    top = own.folder.parent if (own.folder / "__init__.py").exists() else own.folder
    for path in (*public, working):
        common = Path(os.path.commonpath([top, path]))
        if common not in Path.home().parents:  # or the copy's path would name the user
            top = common
    role = Path(own.group.rpartition(".")[2])
    for path in (path for path in public if path.is_relative_to(top)):
        _link(path, files[path], store, run.own / role / path.relative_to(top), own)
    if origin.file in files and not (run.path / origin.file.name).exists():
        _link(origin.file, files[origin.file], store, run.path / origin.file.name, own)
    return Used(
        name=own.name,
        group=own.group,
        files={name: files[path] for path, name in names.items()},
        folder=str(role / own.folder.relative_to(top)),
        location=f"{role / origin.file.relative_to(top)}:{origin.class_name}",
        working_folder=str(role / working.relative_to(top))
        if working.is_relative_to(top)
        else None,
    )


def _link(file: Path, sha256: str, store: Path, target: Path, own: OwnFiles) -> None:
    kept = store / sha256
    for folder in (store, target.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with FileLock(store / ".lock"):
        if current_sha256(kept) != sha256:
            with replacing(kept) as draft:
                shutil.copyfile(file, draft)
                if current_sha256(draft) != sha256:
                    raise _changed(own, _name(file, own.folder))
    try:
        target.hardlink_to(kept)
    except OSError:  # not every file system has links
        shutil.copyfile(kept, target)


def _name(path: Path, folder: Path) -> str:
    if path.is_relative_to(Path.home()) and not folder.is_relative_to(Path.home()):
        return str("~" / path.relative_to(Path.home()))
    return os.path.relpath(path, folder)


def _is_hidden(name: str) -> bool:
    """Such files are caches and keys, which no run should hold a copy of."""
    return any(part.startswith(".") and part != ".." for part in Path(name).parts)
