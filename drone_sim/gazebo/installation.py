"""Where Gazebo is, and how to get it."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from drone_core.errors import InfrastructureError, InputError

VARIABLE = "DRONELAB_GAZEBO"
OURS = Path(sys.prefix) / "gazebo"
UNFINISHED = OURS.with_suffix(".unfinished")
PACKAGES = (
    *("python=3.11", "gz-sim=10.1.0", "gz-math-python=9", "gz-msgs-python"),
    *("gz-transport-python", "mesalib"),
)
SIZE = "0.8 GB to download, 3.3 GB on disk"
DISK_BYTES = 4.2e9  # with the downloads
SETUP = "run `dronelab setup gazebo`"


def find_gazebo() -> Path:
    """The folder that holds its bin/ and lib/: the one named, else ours, else that of `gz`."""
    if named := os.environ.get(VARIABLE):
        if not _holds_gazebo(Path(named)):
            raise InputError(f"{VARIABLE}: {named} holds no Gazebo Jetty with its Python bindings")
        return Path(named).absolute()
    ours = [] if UNFINISHED.exists() else [OURS]
    theirs = [Path(program).resolve().parents[1]] if (program := shutil.which("gz")) else []
    for prefix in filter(_holds_gazebo, ours + theirs):
        return prefix
    raise InputError(f"Gazebo Jetty is not installed; {SETUP}, or name its folder in {VARIABLE}")


def _holds_gazebo(prefix: Path) -> bool:
    """Before Jetty, the module had the version in its name."""
    return (prefix / "bin/python3").exists() and any(prefix.glob("lib/python3*/*/gz/sim.*.so"))


def install(say: Callable[[str], None]) -> None:
    with contextlib.suppress(InputError):
        say(f"Gazebo is already in {find_gazebo()}.")
        return
    if not (micromamba := shutil.which("micromamba")):
        raise InputError(
            f"Gazebo ({SIZE}) is installed with micromamba, which is not on the PATH; "
            "install micromamba, and run this again"
        )
    if shutil.disk_usage(OURS.parent).free < DISK_BYTES:
        raise InputError(f"{OURS.parent}: too little room for Gazebo ({SIZE})")
    say(f"Installing Gazebo Jetty from conda-forge in {OURS}: {SIZE}.")
    UNFINISHED.touch()
    channel = "--override-channels", "--channel", "conda-forge"
    command = [micromamba, "create", "--yes", "--prefix", str(OURS), *channel, *PACKAGES]
    if code := subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode:
        raise InfrastructureError(f"micromamba failed with code {code}; {SETUP} again")
    UNFINISHED.unlink()
