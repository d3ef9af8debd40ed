"""Short names for inputs, so that stored work is reused only while they stay the same."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from drone_sim.world import World


def digest(*values: object) -> str:
    """Of plain values, whose repr is the same in every process."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def files_digest(paths: Iterable[Path]) -> str:
    hashes = []
    for path in sorted(paths):
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(hashes)


def world_digest(world: World) -> str:
    return digest(world.model_dump_json(exclude_defaults=True))
