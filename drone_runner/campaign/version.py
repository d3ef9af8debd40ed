"""`code_version`: a digest of what flies, equal in a checkout, a wheel and a colcon install."""

import importlib.util
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from drone_core import plugins
from drone_core.digests import digest, path_digest
from drone_core.errors import InputError
from drone_core.paths import data_folder, missions_folder
from drone_core.run_spec import DIRTY
from drone_core.settings import Settings

FLIGHT_PACKAGES = ("drone_core", "drone_sim", "drone_perception", "drone_agents", "drone_runner")


@dataclass(frozen=True)
class Version:
    parts: dict[str, str]  # a digest each for code, missions, weights and the user's own files
    git_commit: str = ""
    dirty: bool = False
    outside: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return digest(sorted(self.parts.items())) + DIRTY * self.dirty

    def departures(self) -> list[str]:
        """The parts that this machine, at this moment, has otherwise."""
        present = _parts(self.outside)
        return [part for part in self.parts if present.get(part) != self.parts[part]]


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
    code = [plugins.plugin_file(*plugin) for plugin in named if plugins.is_plugin(*plugin)]
    models = {settings.judge.depth_model, settings.judge.segmentation_model} - {"", "compact"}
    return [path for path in (*code, *map(Path, models)) if path.exists()]


def comparable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out what says how to reach a simulator or how long to wait, and changes no flight."""
    plumbing = ("airsim.host", "airsim.port", "airsim.restart_command", "airsim.wait_s")
    ignored = {*plumbing, "vlm.url", "run.stall_s", "run.attempts"}
    return {name: value for name, value in settings.items() if name not in ignored}


def _parts(outside: Iterable[Path]) -> dict[str, str]:
    own = sorted(path_digest(path) for path in outside if path.exists())
    return {**_shipped_parts(), **({"outside files": digest(*own)} if own else {})}


@cache
def _shipped_parts() -> dict[str, str]:
    folders = [_package_folder(name) for name in FLIGHT_PACKAGES]
    return {
        "code": digest(*(path_digest(folder, "*.py") for folder in folders)),
        "missions": digest(
            *(path_digest(missions_folder(), kind) for kind in ("*.json", "*.yaml"))
        ),
        "weights": path_digest(_package_folder("drone_perception") / "weights"),
    }


def _package_folder(name: str) -> Path:
    package = importlib.util.find_spec(name)
    assert package and package.origin
    return Path(package.origin).parent


def _git(*words: str) -> str:
    """Empty when dronelab is installed rather than checked out."""
    if not (data_folder() / ".git").exists():
        return ""
    command = ["git", "--no-optional-locks", "-C", str(data_folder()), *words]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git cannot tell whether the checkout is clean: {done.stderr.strip()}")
    return done.stdout.rstrip()
