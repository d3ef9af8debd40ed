"""Where dronelab's own data is, in a checkout, a pip install or a colcon install."""

import os
from functools import cache
from pathlib import Path

from drone_core.errors import InfrastructureError, InputError

RESULTS = Path("runs")  # under the working folder, unless --out says otherwise
DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")


@cache
def data_folder() -> Path:
    """The folder that holds missions/, launch/ and config/."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "share" / "drone_runner", parent):
            if (folder / "package.xml").is_file() and (folder / "missions").is_dir():
                return folder
    raise InfrastructureError("dronelab's missions folder is missing; install it again")


def missions_folder() -> Path:
    return data_folder() / "missions"


def protocol_file() -> Path:
    return missions_folder() / "lotes.yaml"


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "dronelab"


def find_document(name: str | Path, kind: str, shipped: Path, beside: Path = Path()) -> Path:
    """The file that a name stands for: one of those shipped in a folder, or a path."""
    ours = {path.stem: path for path in shipped.iterdir() if path.suffix in DOCUMENT_SUFFIXES}
    ours.pop(protocol_file().stem, None)  # the design lives among the manifests
    if str(name).lower() in ours:
        return ours[str(name).lower()]
    if (beside / name).is_file():
        return beside / name
    known = ", ".join(sorted(ours))
    raise InputError(f"unknown {kind} '{name}': it is not a file, nor one of {known}")
