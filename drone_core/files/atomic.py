"""Writes a file so that a reader sees the old one or the new one, however the writer ends.

It replaces whatever is there. Where that could be the user's, go through `outputs`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A hidden path beside `path`, at which nothing is left."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a hidden path to write, and renames it to `path` once that has gone well."""
    with draft_of(path) as draft:
        yield draft
        draft.replace(path)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode())
