"""Short names for inputs, so that stored work is reused only while they stay the same."""

import hashlib
from pathlib import Path


def digest(*values: object) -> str:
    """Of plain values, whose repr is the same in every process."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_digest(path: Path, pattern: str = "*.*") -> str:
    """Of a file, or of those under a folder that match. It is the same wherever they lie."""
    if path.is_file():
        return digest(file_sha256(path))
    files = sorted(file for file in path.rglob(pattern) if file.is_file())
    return digest([(file.relative_to(path).as_posix(), file_sha256(file)) for file in files])
