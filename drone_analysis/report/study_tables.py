"""The tables that span the lotes."""

import numpy as np

from drone_analysis.language import NONE, number
from drone_analysis.palette import Colours
from drone_analysis.report.blocks import Entry, Row, Table
from drone_analysis.report.traces import Traces
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.comparisons import Comparison, Kind, TimeCost, reference_cell
from drone_analysis.study.declaration import factors_text
from drone_analysis.study.study import Condition, Study
from drone_analysis.study.validity import Check, Status
from drone_analysis.study.wording import interval, p_value, reading, successes

_KINDS = {
    Kind.PRIMARY: ("Primary comparisons", "Declared beforehand; corrected by Bonferroni."),
    Kind.SENSITIVITY: (
        "Sensitivity: SPL from the spawn",
        "The primary tests again, with the leg from the spawn in the reference length.",
    ),
    Kind.SECONDARY: ("Secondary: distance to obstacles", "Not corrected."),
    Kind.EXPLORATORY: (
        "Exploratory comparisons",
        "Pairs, seeds or settings that were not declared, with no claim of significance.",
    ),
}
_TONES = {
    Status.PASSED: "good",
    Status.NOTE: "warn",
    Status.UNCHECKED: "quiet",
    Status.EXPLORATORY: "warn",
    Status.INCOMPLETE: "warn",
    Status.INVALID: "bad",
}


def comparisons_table(kind: Kind, comparisons: list[Comparison], folded: bool) -> Table:
    title, caption = _KINDS[kind]
    caption += " δ is a minus b on the metric itself, with its 95 % bootstrap interval."
    if any(c.test.method == "monte_carlo" for c in comparisons):
        caption += " * Monte Carlo p; the others are exact."
    rows: list[Row] = [
        [
            *(c.condition.title, c.a, c.b, METRICS[c.metric].label, f"{c.sizes[0]}, {c.sizes[1]}"),
            interval(c.delta, signed=True),
            NONE if not c.comparable else c.size,
            p_value(c.test.p) + " *" * (c.test.method == "monte_carlo"),
            Entry(reading(c), "good" if c.significant else "quiet"),
        ]
        for c in comparisons
    ]
    header = ["Lote", "a", "b", "Metric", "n", "Cliff's δ", "Size", "p", "Reading"]
    return Table(f"comparisons-{kind}", title, header, rows, caption, folded)


def success_table(comparisons: list[Comparison]) -> Table:
    rows: list[Row] = []
    for c in comparisons:
        rates = [successes(c.condition.cells[cell]) for cell in (c.a, c.b)]
        difference = interval(c.success_difference, signed=True)
        rows.append([c.condition.title, c.a, c.b, *rates, difference, p_value(c.p_fisher)])
    header = ["Lote", "a", "b", "Success a", "Success b", "Difference", "Fisher p"]
    caption = "Not corrected. The difference is a minus b, with Newcombe's 95 % interval."
    return Table("comparisons-success", "Secondary: success", header, rows, caption, folded=True)


def joint_table(study: Study, colours: Colours) -> Table:
    rows: list[Row] = []
    against = reference_cell(study.lotes[0])
    for lote in study.tried:
        for condition, cell, sample in lote.expected_samples():
            reference = condition.cells.get(against)
            base = reference.mean("duration_s") if reference else 0
            rows.append(
                [
                    f"{lote.name} · {condition.detail or condition.scenario}",
                    Entry(cell, colour=colours[cell]),
                    Entry(successes(sample), heat=1 - sample.mean("success") if sample else 0),
                    number(sample.median("spl_declared"), 3),
                    number(sample.median("spl"), 3),
                    number(sample.mean("duration_s") / base if base else None, 3),
                    number(sample.median("min_obstacle_dist_m"), 1),
                    number(sample.rate("deliberation_rate", "cycles"), 3),
                    number(sample.mean("deadlock_events"), 1),
                ]
            )
    header = ["Lote", "Cell", "Success", "Declared SPL", "SPL", "Time ratio", "DistMin (m)"]
    caption = (
        "SPL and DistMin are medians, and deadlocks a mean. The time ratio is the mean time of "
        f"successful runs over that of {against} in the same scenario and level. Only ratios and "
        "rates can be compared between lotes."
    )
    header += ["Query rate", "Deadlocks a run"]
    folded = bool(study.distinct("factors"))  # the curves say it better
    return Table("joint", "Every cell in every scenario", header, rows, caption, folded)


def cost_table(found: list[tuple[Condition, str, TimeCost]], reference: str) -> Table:
    rows: list[Row] = [
        [
            condition.title,
            cell,
            number(condition.mean("route_length_m"), 0),
            interval(cost.ratio, 3),
            interval(cost.excess_s, 1, signed=True),
            number(cost.queries, 1),
            number(cost.excess_s.value / cost.queries if cost.queries >= 1 else None, 3, True),
        ]
        for condition, cell, cost in found
    ]
    header = ["Lote", "Cell", "Route (m)", "Time ratio", "Excess (s)", "Queries", "s a query"]
    caption = (
        f"Means of successful runs, against {reference}, with 95 % bootstrap intervals. The last "
        "column is the excess over the cell's own queries, whatever caused it."
    )
    return Table("time-cost", "Time against the reference", header, rows, caption, len(rows) > 15)


def latency_table(traces: Traces, cells: list[str], colours: Colours) -> Table:
    rows: list[Row] = []
    for cell in cells:
        by_route = {r: np.concatenate(v) for (c, r), v in traces.latency_ms.items() if c == cell}
        ordered = sorted(by_route.items(), key=lambda item: (-len(item[1]), item[0]))
        if len(ordered) > 1:
            ordered.insert(0, ("all", np.concatenate([*by_route.values()])))
        for route, latency in ordered:
            figures = map(number, np.percentile(latency, [50, 95, 100]))
            rows.append([Entry(cell, colour=colours[cell]), route, str(len(latency)), *figures])
    header = ["Cell", "Route", "Cycles", "p50 (ms)", "p95 (ms)", "Longest (ms)"]
    caption = (
        "Wall time from frame to command, over every cycle of every lote. It depends on the "
        "machine and its load."
    )
    return Table("latency", "Latency by cell and route", header, rows, caption)


def checks_table(checks: list[Check]) -> Table:
    rows: list[Row] = [
        [c.lote, c.name, Entry(c.status, _TONES[c.status]), c.detail] for c in checks
    ]
    caption = "A lote that is invalid, incomplete or exploratory supports no verdict."
    return Table("validity", "Checks", ["Lote", "Check", "Result", "Detail"], rows, caption)


def judged_again_table(study: Study) -> Table:
    rows: list[Row] = [
        [
            *(run["lote"], run["cell"], str(run["seed"]), run["recorded_reason"]),
            Entry(run["termination_reason"], "good" if run["success"] else "bad"),
            run.name,
        ]
        for run in study.judged_again
    ]
    header = ["Lote", "Cell", "Seed", "In flight", "By the true track", "Run"]
    caption = "Every figure in this report follows the true track."
    return Table("judged-again", "Outcomes that changed", header, rows, caption)


def left_out_table(study: Study) -> Table:
    rows: list[Row] = [*study.left_out]
    caption = (
        "None of these is scored. The lote's command flies a damaged run again; deleting a damaged "
        "summary has it derived again from the bag."
    )
    return Table("left-out", "Runs left out", ["Run", "Reason"], rows, caption)


def attempts_table(study: Study) -> Table:
    keys = ("lote", "scenario", "factors", "cell", "seed", "time", "error")
    rows: list[Row] = [[_told(found.get(key)) for key in keys] for found in study.attempts]
    caption = (
        "Each left no whole run, and none is scored. In results of format 1, an arm that crashed "
        "its own process is among them."
    )
    return Table("attempts", "Attempts", [key.capitalize() for key in keys], rows, caption)


def _told(value: object) -> str:
    text = factors_text(value) if isinstance(value, dict) else "" if value is None else str(value)
    return text or NONE
