"""From a campaign's folder, its archive or a runs.csv, to the tables and the report."""

from dataclasses import dataclass
from pathlib import Path

from drone_analysis.report import output
from drone_analysis.report.blocks import Report
from drone_analysis.report.compose import compose
from drone_analysis.report.terminal import terminal_text
from drone_analysis.study.reading import read_study
from drone_analysis.study.results import Results
from drone_analysis.study.study import Study
from drone_core.experiment.design import Design
from drone_core.files.likeness import is_report_part
from drone_core.files.outputs import remove_ours, require_free, writing, writing_file, written_in
from drone_core.run_spec import RunFolder
from drone_core.runtime.progress import Progress

REPORT_FILES = ("runs.csv", "cells.csv", "comparisons.csv", "analisis_lotes.md", "report.html")
FIGURES, TABLES = "figures", "tables"


@dataclass(frozen=True)
class Analysis:
    results: Results
    document: Report
    report: Path

    @property
    def worst_runs(self) -> list[RunFolder]:
        """One for each cell of each lote."""
        lotes = self.results.study.lotes
        return [run.folder for lote in lotes for run in lote.worst_runs if run.folder]

    @property
    def table(self) -> str:
        return terminal_text(self.results)

    def link_viewers(self) -> None:
        """Writes the page again, with links to the viewers that exist now."""
        with writing_file(self.report) as draft:
            output.write_html(self.document, draft, linked=True)


def analyze(
    root: Path, out: Path | None = None, family: int | None = None, design: Design | None = None
) -> Analysis:
    """Writes into `out`: by default the folder itself, or NAME_analysis beside a file."""
    out = out or (root if root.is_dir() else root.with_name(f"{root.stem}_analysis"))
    with read_study(root, family, design, scratch=out) as study:
        return _write(study, out)


def require_room(out: Path) -> None:
    """Refuses now what an analysis into `out` might have to refuse later."""
    require_free([*(out / name for name in REPORT_FILES), *sorted(_parts_in(out))])
    require_free(out / folder / "any" for folder in (FIGURES, TABLES))


def _parts_in(out: Path) -> set[Path]:
    """The figures and tables that are, or by their names could be, those of a report."""
    figures, tables = out / FIGURES, out / TABLES
    named = filter(is_report_part, [*figures.glob("*"), *tables.glob("*")])
    return {*named, *written_in(figures), *written_in(tables)}


def _write(study: Study, out: Path) -> Analysis:
    table_is_input = (out / "runs.csv").resolve() == study.root.resolve()
    require_free(out / name for name in REPORT_FILES if name != "runs.csv" or not table_is_input)
    with writing(out) as scratch:
        with Progress("report", 2 * len(study), "step") as progress:
            results = Results.of(study, progress.advance)
            results.write_tables(scratch)
            document = compose(results, scratch / FIGURES, progress)
        output.write_markdown(document, scratch / "analisis_lotes.md")
        output.write_latex(document, scratch / TABLES)
        if table_is_input:
            (scratch / "runs.csv").unlink()
        fresh = {out / path.relative_to(scratch) for path in scratch.glob("*/*")}
    remove_ours(_parts_in(out) - fresh)
    analysis = Analysis(results, document, out / "report.html")
    analysis.link_viewers()
    return analysis
