"""Two sets of results, side by side."""

from pathlib import Path
from typing import TYPE_CHECKING

from dronelab.results import PathLike, Results, as_our_error, data_frame

if TYPE_CHECKING:
    from drone_analysis.study.side_by_side import SideBySide


class Compared:
    """`comparisons` has the columns of comparisons.csv, and `differs` what A and B do not share."""

    def __init__(self, found: "SideBySide", report: Path | None) -> None:
        self._found, self.report = found, report
        self.comparisons = data_frame(found.tables()["comparisons.csv"])
        self.differs = data_frame(
            {key: [getattr(each, key) for each in found.contrasts] for key in ("name", "a", "b")}
        )

    def __repr__(self) -> str:
        """What `dronelab compare` prints."""
        from drone_analysis.report.side_by_side import terminal_text

        return terminal_text(self._found)


def compare(
    a: PathLike | Results,
    b: PathLike | Results,
    *,
    out: PathLike | None = None,
    design: PathLike | None = None,
) -> Compared:
    """A minus B, cell by cell. Each is anything that `load` reads, or what it gave.

    With `out`, it writes comparisons.csv and report.html there.
    """
    from drone_analysis import comparing
    from drone_core.experiment.design import Design
    from drone_core.files.documents import read_document

    first, second = (x.path if isinstance(x, Results) else Path(x).expanduser() for x in (a, b))
    declared = read_document(Path(design).expanduser(), Design) if design else None
    with as_our_error():
        found = comparing.compare(first, second, declared)
        names = first.name, second.name
        return Compared(
            found, comparing.write(found, names, Path(out).expanduser()) if out else None
        )
