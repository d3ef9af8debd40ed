"""What `lote` and `analyze` print."""

from drone_analysis import palette
from drone_analysis.report import findings, output
from drone_analysis.report.lote_tables import LoteTables
from drone_analysis.results import Results

MOST_NAMED = 10


def terminal_text(results: Results) -> str:
    """The cells, and whatever limits them."""
    study = results.study
    colours = palette.cell_colours(study.distinct("cell"))
    parts = [
        f"{lote.title}. {findings.source_of(lote)}\n"
        + output.terminal_table(LoteTables(lote, colours).outcomes())
        for lote in study.lotes
    ]
    lines = [f"Left out: {name}: {reason}" for name, reason in study.left_out[:MOST_NAMED]]
    if len(study.left_out) > MOST_NAMED:
        lines.append(f"Left out: {len(study.left_out) - MOST_NAMED} more; see the report")
    lines += findings.invalidations(results)
    lines += [f"{v.name} {v.outcome}. {v.reason}" for v in results.verdicts]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))
