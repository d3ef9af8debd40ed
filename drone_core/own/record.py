"""own_files.json: which files the user's code read in a run. The run keeps copies in own/."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from drone_core.files.documents import Document, read_document
from drone_core.own.files import current_sha256
from drone_core.run_spec import RunFolder


class Used(Document):
    """By one arm or source."""

    name: str
    group: str
    files: dict[str, str]  # SHA-256, by path from its folder, or from ~
    # Likewise, as the run left them: what it read and saved again, and the folders it chose from.
    state: dict[str, str]
    # These are paths under the run's own/, but for the location of a command, which is its name.
    folder: str
    location: str
    working_folder: str | None  # if it was among the copies
    given: dict[str, str] = Field(default_factory=dict)  # the files that parameters named


class OwnRecord(Document):
    outside_files: str  # that part of the code_version
    used: tuple[Used, ...]


def read_record(run: RunFolder) -> OwnRecord | None:
    """None for a run of our own arms and sources, and for any of format 1."""
    return read_document(run.own_files, OwnRecord) if run.own_files.exists() else None


def changed_since(runs: Iterable[dict[str, str]], folder: Path) -> list[str]:
    """The files that are there now, seen from that folder, as none of these runs recorded them."""
    recorded = defaultdict(set)
    for name, sha256 in (item for files in runs for item in files.items()):
        recorded[name].add(sha256)
    found = {name: current_sha256(folder / Path(name).expanduser()) for name in sorted(recorded)}
    return [name for name, sha256 in found.items() if sha256 and sha256 not in recorded[name]]
