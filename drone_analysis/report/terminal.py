"""What `lote` and `analyze` print."""

from typing import Any

from drone_analysis import palette
from drone_analysis.report import findings, output
from drone_analysis.report.lote_tables import LoteTables
from drone_analysis.study.results import Results

MOST_NAMED = 10


def terminal_text(results: Results) -> str:
    """The cells, and whatever limits them."""
    study = results.study
    colours = palette.cell_colours(study.cells)
    parts = [
        f"{lote.title}. {findings.source_of(lote) if lote.runs else 'No run has a result.'}\n"
        + output.terminal_table(LoteTables(lote, colours).outcomes())
        for lote in study.tried
    ]
    lines = _first("Left out", [f"{name}: {reason}" for name, reason in study.left_out])
    lines += _first("Attempt lost", [*map(_attempt, study.attempts)])
    lines += [
        f"Judged again: {run.name}: {run['recorded_reason']} in flight, "
        f"{run['termination_reason']} by its true track"
        for run in study.judged_again
    ]
    lines += [notice.text for notice in findings.limits(results)]
    lines += [f"{v.name} {v.outcome}. {v.reason}" for v in results.verdicts]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def _first(label: str, items: list[str]) -> list[str]:
    more = [f"{len(items) - MOST_NAMED} more; see the report"] * (len(items) > MOST_NAMED)
    return [f"{label}: {item}" for item in items[:MOST_NAMED] + more]


def _attempt(attempt: dict[str, Any]) -> str:
    known = [
        f"{key} {attempt[key]}" for key in ("lote", "cell", "seed") if attempt.get(key, "") != ""
    ]
    cause = str(attempt.get("error", "")).strip().partition("\n")[0]
    return ": ".join(filter(None, [", ".join(known), cause]))
