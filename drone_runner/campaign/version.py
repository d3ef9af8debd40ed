"""`code_version`: a digest of what flies, equal in a checkout, a wheel and a colcon install."""

import hashlib
import importlib.util
import inspect
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from drone_core import plugins
from drone_core.errors import InputError
from drone_core.paths import data_folder, missions_folder
from drone_core.settings import Settings

FLIGHT_PACKAGES = ("drone_core", "drone_sim", "drone_perception", "drone_agents", "drone_runner")


@dataclass(frozen=True)
class Version:
    parts: dict[str, str]  # a digest each for code, missions, weights and the user's own files
    git_commit: str = ""
    dirty: bool = False
    outside: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return digest(repr(sorted(self.parts.items()))) + "-dirty" * self.dirty

    def departures(self) -> list[str]:
        """The parts that this machine, at this moment, has otherwise."""
        present = _parts(self.outside)
        return [part for part in self.parts if present.get(part) != self.parts[part]]


def digest(*contents: str | bytes) -> str:
    summed = hashlib.sha256()
    for content in contents:
        summed.update(
            hashlib.sha256(content.encode() if isinstance(content, str) else content).digest()
        )
    return summed.hexdigest()[:10]


def current_version(outside: Iterable[Path] = (), allow_dirty: bool = True) -> Version:
    changed = _git("status", "--porcelain", "--", *FLIGHT_PACKAGES, "missions", "interfaces")
    if changed and not allow_dirty:
        files = [line.split(maxsplit=1)[1] for line in changed.splitlines()]
        more = f" and {len(files) - 3} more" if len(files) > 3 else ""
        raise InputError(
            f"uncommitted changes to {', '.join(files[:3])}{more}: "
            "commit them, or pass --allow-dirty for runs that are marked as such"
        )
    paths = tuple(sorted(set(outside)))
    return Version(_parts(paths), _git("rev-parse", "HEAD"), bool(changed), paths)


def outside_files(arm: str, settings: Settings) -> list[Path]:
    """The user's own code and weights that a run flies."""
    named = [(arm, plugins.ARMS), (settings.judge.source, plugins.SOURCES)]
    code = [
        name.rpartition(":")[0] or inspect.getfile(plugins.load_plugin(name, group))
        for name, group in named
        if plugins.is_plugin(name, group)
    ]
    models = {settings.judge.depth_model, settings.judge.segmentation_model} - {"", "compact"}
    return [Path(name) for name in (*code, *models) if Path(name).exists()]


def comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out what says how to reach a simulator or how long to wait, and changes no flight."""
    plumbing = ("airsim.host", "airsim.port", "airsim.restart_command", "airsim.wait_s")
    ignored = {*plumbing, "vlm.url", "run.stall_s", "run.attempts"}
    return {name: value for name, value in settings.items() if name not in ignored}


def _parts(outside: Iterable[Path]) -> dict[str, str]:
    own = sorted(
        _digest_files(path, "*.*") if path.is_dir() else digest(path.read_bytes())
        for path in outside
        if path.exists()
    )
    return {**_shipped_parts(), **({"outside files": digest(*own)} if own else {})}


@cache
def _shipped_parts() -> dict[str, str]:
    folders = [_package_folder(name) for name in FLIGHT_PACKAGES]
    return {
        "code": digest(*(_digest_files(folder, "*.py") for folder in folders)),
        "missions": _digest_files(missions_folder(), "*.json", "*.yaml"),
        "weights": _digest_files(_package_folder("drone_perception"), "weights/*"),
    }


def _package_folder(name: str) -> Path:
    package = importlib.util.find_spec(name)
    assert package and package.origin
    return Path(package.origin).parent


def _digest_files(folder: Path, *patterns: str) -> str:
    files = sorted(file for pattern in patterns for file in folder.rglob(pattern) if file.is_file())
    return digest(*(part for f in files for part in (str(f.relative_to(folder)), f.read_bytes())))


def _git(*words: str) -> str:
    """Empty when dronelab is installed rather than checked out."""
    if not (data_folder() / ".git").exists():
        return ""
    command = ["git", "--no-optional-locks", "-C", str(data_folder()), *words]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git cannot tell whether the checkout is clean: {done.stderr.strip()}")
    return done.stdout.rstrip()
