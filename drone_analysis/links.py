"""The links between a report and the viewers of its runs."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from drone_core.files.digests import digest
from drone_core.files.outputs import is_ours, write_output
from drone_core.run_spec import RunFolder

_LINK = re.compile(r'<a data-run="([\w-]+)"[^>]*>')


def anchor(report: Path, run: RunFolder) -> str:
    """The id of the run's row. It holds when the report and the run are moved together."""
    return f"run-{digest(_from(report, run.path))}"


def link_viewers(report: Path, pages: Mapping[Path, Path]) -> None:
    """Points each run's link at a page, given by the run's folder. An edited report is kept."""
    targets = {anchor(report, RunFolder(run)): _from(report, page) for run, page in pages.items()}

    def link(found: re.Match[str]) -> str:
        target = targets.get(found[1])
        return (
            f'<a data-run="{found[1]}" href="{quote(os.fsencode(target))}">' if target else found[0]
        )

    if targets and os.access(report.parent, os.W_OK) and is_ours(report):
        with FileLock(report.with_name(".links.lock")):  # two viewers may end at once
            write_output(report, _LINK.sub(link, report.read_text("utf-8")).encode())


def _from(report: Path, path: Path) -> str:
    return os.path.relpath(path.resolve(), report.resolve().parent)
