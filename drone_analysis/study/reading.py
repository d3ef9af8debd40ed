"""A study from any form that results come in: a folder, an export or a runs.csv."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drone_analysis.archive import unpack
from drone_analysis.study.from_folders import read_folders
from drone_analysis.study.from_table import read_table
from drone_analysis.study.study import Study
from drone_core.errors import InputError
from drone_core.experiment.design import Design


@contextmanager
def read_study(
    root: Path, family: int | None, design: Design | None, scratch: Path
) -> Iterator[Study]:
    """An export's runs lie unpacked in `scratch` for as long as the context lasts."""
    if family is not None and family < 1:
        raise InputError(f"--family {family}: it must be at least 1")
    if not root.exists():
        raise InputError(f"{root}: there is no such folder or file")
    if not root.is_dir() and root.suffix.lower() != ".zip":
        yield read_table(root, family, design)
    elif design:
        raise InputError(f"{root}: runs carry the design that they flew; --design is for a table")
    elif root.is_dir():
        yield read_folders(root.resolve(), family)
    else:
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unpacked", dir=scratch) as folder:
            yield read_folders(unpack(root, Path(folder)), family)
