"""A campaign as one zip file to publish, with what is needed to check it and analyse it again."""

import errno
import hashlib
import json
import platform
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from drone_analysis.backdrop import map_of
from drone_analysis.bag import Bag, DamagedRunError, open_writer
from drone_analysis.from_folders import find_runs
from drone_analysis.study import Study
from drone_core.atomic import replacing
from drone_core.digests import file_sha256
from drone_core.errors import InputError
from drone_core.maps import MAPS_FOLDER, REGISTRY
from drone_core.progress import Progress
from drone_core.ros import topics
from drone_core.run_spec import ATTEMPTS, FORMAT_VERSION, RunFolder

CHECKSUMS, MANIFEST = "SHA256SUMS", "export.json"
MAX_FILES = 2_000_000
MAX_EXPANSION = 200  # times the archive's own size
_PICTURES = {topics.FRAME.name, topics.FOLLOW.name}
_LEFT_BEHIND = (".webm", ".mjpeg", ".viewer.html", ".zip", ".lock")
_PACKED = (".mcap", ".png", ".jpg", ".pdf")


def pack(study: Study, analysis: Path, target: Path, frames: bool) -> None:
    """`analysis` holds the study's tables and report, which replace any under the root."""
    root = study.root
    runs, _ = find_runs(root)
    with replacing(target) as draft, zipfile.ZipFile(draft, "w", strict_timestamps=False) as file:
        packer = _Packer(file)
        packer.add_text(MANIFEST, json.dumps(_manifest(study, frames), indent=1))
        packer.add_folder(analysis, Path())
        with Progress("export", len(runs)) as progress:
            for run in runs:
                packer.add_run(
                    run, run.path.relative_to(root.parent if run.path == root else root), frames
                )
                progress.advance()
        for path in _other_files(root, {run.path for run in runs}):
            packer.add(path, path.relative_to(root))
        for path in _maps(study):
            packer.add(path, MAPS_FOLDER / path.name)
        sums = "".join(f"{digest}  {name}\n" for name, digest in packer.digests.items())
        packer.add_text(CHECKSUMS, sums)


class _Packer:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self.file = file
        self.digests: dict[str, str] = {}

    def add_text(self, name: str, text: str) -> None:
        self.file.writestr(name, text, zipfile.ZIP_DEFLATED)
        self.digests[name] = hashlib.sha256(text.encode()).hexdigest()

    def add(self, path: Path, name: Path) -> None:
        """The first file of a name wins."""
        if name.as_posix() not in self.digests and name.as_posix() != CHECKSUMS:
            method = zipfile.ZIP_STORED if path.suffix in _PACKED else zipfile.ZIP_DEFLATED
            self.file.write(path, name, method, compresslevel=3)
            self.digests[name.as_posix()] = file_sha256(path)

    def add_folder(self, folder: Path, name: Path) -> None:
        for path in _other_files(folder, set()):
            self.add(path, name / path.relative_to(folder))

    def add_run(self, run: RunFolder, name: Path, frames: bool) -> None:
        if not frames:
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    _copy_without_frames(run, Path(scratch, "bag"))
                    self.add_folder(Path(scratch), name)
                except DamagedRunError:
                    pass  # it goes in as it is, so that the analysis names the same damage
        self.add_folder(run.path, name)


def _other_files(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    """Never a link or a hidden file, which might publish what is not the campaign's."""
    for path in sorted(folder.iterdir()) if folder not in skipped else ():
        if path.name.startswith(".") or path.is_symlink() or path.name.endswith(_LEFT_BEHIND):
            continue
        if not path.is_dir():
            yield path
        elif not (path.name == "bag" and folder.parent.name == ATTEMPTS):
            yield from _other_files(path, skipped)


def _copy_without_frames(run: RunFolder, target: Path) -> None:
    with Bag(run) as bag, closing(open_writer(target)) as writer:
        kept = [c for c in bag.reader.connections if c.topic not in _PICTURES]
        copies = {
            c.id: writer.add_connection(
                c.topic,
                c.msgtype,
                msgdef=c.msgdef.data,
                rihs01=c.digest,
                offered_qos_profiles=getattr(c.ext, "offered_qos_profiles", ()),
            )
            for c in kept
        }
        for connection, stamp, data in bag.raw(kept):
            writer.write(copies[connection.id], stamp, data)


def _maps(study: Study) -> Iterator[Path]:
    """The registered maps that AirSim runs are drawn over."""
    for condition in (c for lote in study.lotes for c in lote.conditions):
        run = condition.runs[0]
        if run.folder and run["simulator"] == "airsim":
            found = map_of(run.spec(), run.folder)
            yield from (found.path, found.path.with_name(REGISTRY)) if found else ()


def _manifest(study: Study, frames: bool) -> dict[str, object]:
    designs = {lote.design.digest: lote.design for lote in study.lotes if lote.design}
    keys = ("simulator", "code_version", "git_commit", "depth_model")
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "frames": frames,
        "runs": {lote.name: len(lote) for lote in study.lotes},
        **{key: study.distinct(key) for key in keys},
        "declarations": {name: d.model_dump(exclude_defaults=True) for name, d in designs.items()},
        "exported_with": {
            "python": platform.python_version(),
            "platform": platform.platform(),
            "packages": dict(
                sorted((d.name, d.version) for d in metadata.distributions() if d.name)
            ),
        },
    }


def unpack(archive: Path, folder: Path) -> Path:
    """Extracts the files that the checksums list, and refuses any that differs."""
    try:
        with zipfile.ZipFile(archive) as file:
            _check_size(archive, file, folder)
            for line in file.read(CHECKSUMS).decode().splitlines():
                digest, _, name = line.partition("  ")
                if file_sha256(Path(file.extract(name, folder))) != digest:
                    raise InputError(f"{archive}: {name} does not match its checksum")
    except KeyError as error:
        raise InputError(f"{archive}: not a whole dronelab export: {error.args[0]}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{archive}: the archive is damaged: {error}") from error
    except OSError as error:
        if error.errno != errno.EINVAL:  # which is a seek to an offset that cannot be
            raise
        raise InputError(f"{archive}: the archive is damaged: its index is wrong") from error
    return folder


def _check_size(archive: Path, file: zipfile.ZipFile, folder: Path) -> None:
    size = sum(member.file_size for member in file.infolist())
    if len(file.infolist()) > MAX_FILES or size > MAX_EXPANSION * archive.stat().st_size:
        limits = f"{MAX_FILES} files, or {MAX_EXPANSION} times its own size"
        raise InputError(f"{archive}: holds more than the limit of {limits}")
    if size > shutil.disk_usage(folder).free:
        raise InputError(f"{archive}: needs {size >> 20} MB of free disk in {folder.parent}")
