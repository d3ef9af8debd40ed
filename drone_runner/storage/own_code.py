"""Checks the files that the user's code read in a run against its version, and keeps them."""

import os
import shutil
from pathlib import Path

from filelock import FileLock

from drone_core.errors import InputError
from drone_core.experiment.named_arm import is_command
from drone_core.files.atomic import replacing, write_whole
from drone_core.own.command import ShellCommand
from drone_core.own.files import MAX_BYTES, OwnFiles, current_sha256
from drone_core.own.opened import Use, read_log
from drone_core.own.plugins import origin_of
from drone_core.own.record import OwnRecord, Used
from drone_core.run_spec import RunFolder
from drone_runner.batches.version import OUTSIDE, Version

STORE = ".own"  # in a lote's folder: one copy of each file, which its runs link to
TRUTHFUL = ("spec.json", "world.json")


def opened_log(run: RunFolder) -> Path:
    return run.path / ".opened"


def keep(
    plugins: list[OwnFiles], version: Version, run: RunFolder, store: Path, working: Path
) -> None:
    """Raises InputError if the run may have flown other files than its version's."""
    used, given = [], {own.name: Path(own.location) for own in version.outside if not own.group}
    for own in plugins:
        opened = read_log(opened_log(run), own.location)
        _refuse_truth(own, opened, run)
        files, state = _elsewhere(own, opened, version.taken_ns)
        here = ShellCommand.of(own.location).folder if is_command(own.name) else working
        used.append(_store(own, _beside(own, opened) | files, state, run, store, here, given))
    if used:
        record = OwnRecord(outside_files=version.parts[OUTSIDE], used=tuple(used))
        write_whole(run.own_files, record.model_dump_json(indent=1).encode())
    opened_log(run).unlink(missing_ok=True)


def _refuse_truth(own: OwnFiles, opened: dict[Use, set[Path]], run: RunFolder) -> None:
    folder = run.path.resolve()
    for path in sorted(map(Path.resolve, opened[Use.READ] | opened[Use.UPDATED])):
        if path.is_relative_to(folder) and (path.suffix == ".mcap" or path.name in TRUTHFUL):
            raise InputError(f"{own.name} read its run's {path.name}, which holds the ground truth")


def _beside(own: OwnFiles, opened: dict[Use, set[Path]]) -> dict[Path, str]:
    paths = (*opened[Use.READ], *opened[Use.UPDATED], origin_of(own.location, own.group).file)
    read = {path.resolve() for path in paths}
    names = [name for name in own.digests if (own.folder / name).resolve() in read]
    for name in own.changed(own.digests if opened[Use.UNKNOWN] else names) + own.missing():
        raise _changed(own, name)
    return {own.folder / name: own.digests[name] for name in names if own.digests[name]}


def _elsewhere(
    own: OwnFiles, opened: dict[Use, set[Path]], since_ns: int
) -> tuple[dict[Path, str], set[Path]]:
    """What it read that the version does not hold, and the `state` of its record."""
    beside = {(own.folder / name).resolve() for name in own.digests}
    written = opened[Use.WRITTEN] | opened[Use.UPDATED]
    files, state = {}, set()
    for path in opened[Use.READ] | opened[Use.UPDATED]:
        if not path.is_file() or path.resolve() in beside or "__pycache__" in path.parts:
            continue
        newer, name = path.stat().st_ctime_ns > since_ns, _name(path, own.folder)
        if newer and path in written:
            state |= {path} & opened[Use.READ]  # else it is only output, such as a database
        elif newer and not _is_hidden(name):  # a cache may be filled at any time
            raise _changed(own, name)
        elif sha256 := current_sha256(path):
            files[path] = sha256
    # Code that takes the latest checkpoint of a folder would take another once there is one.
    sources = {folder for path in files if path.suffix != ".py" for folder in path.parents}
    busy = {own.folder, *own.folder.parents, *(path.parent for path in written)}
    return files, state | (opened[Use.LISTED] & sources - busy)


def _changed(own: OwnFiles, name: str) -> InputError:
    return InputError(
        f"{name} changed while {own.name} was flying, and is part of what it flies. "
        "If it is only output, name it *.log or keep it in another folder"
    )


def _store(
    own: OwnFiles,
    files: dict[Path, str],
    state: set[Path],
    run: RunFolder,
    store: Path,
    working: Path,
    given: dict[str, Path],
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
    copied = [path for path in public if path.is_relative_to(top)]
    for path in copied:
        _link(path, files[path], store, run.own / role / path.relative_to(top), own)
    if origin.class_name and origin.file in files and not (run.path / origin.file.name).exists():
        _link(origin.file, files[origin.file], store, run.path / origin.file.name, own)
    folder = role / own.folder.relative_to(top)
    here = role / working.relative_to(top) if working.is_relative_to(top) else None
    location = f"{role / origin.file.relative_to(top)}:{origin.class_name}"
    return Used(
        name=own.name,
        group=own.group,
        files={name: files[path] for path, name in names.items()},
        state={_name(path, own.folder): current_sha256(path) for path in sorted(state)},
        folder=str(folder),
        location=own.name if is_command(own.name) else location,
        working_folder=here and str(here),
        given={
            name: str(role / path.relative_to(top))
            for name, path in given.items()
            if path.is_relative_to(top) and any(file.is_relative_to(path) for file in copied)
        },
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
