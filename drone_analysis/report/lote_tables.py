"""The tables of one lote."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from drone_analysis.language import NONE, number, percent
from drone_analysis.palette import Colours
from drone_analysis.report.blocks import Entry, Row, Table, file_name
from drone_analysis.study import statistics
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.study import Condition, LoteRuns, Run, Sample, grouped
from drone_analysis.study.wording import counted, interval, successes

Column = Callable[[Sample], str | Entry]
REFERENCE_TIMES_S = (60, 120, 300)
MOST_RUNS_LISTED = 200
MOST_LEGS_LISTED = 60
_RUN_HEADER = ("Seed", "Outcome", "Last leg", "Ended at (s)", "Route (%)", "SPL", "Run")


def median_of(metric: str) -> Column:
    return lambda sample: number(sample.median(metric), METRICS[metric].decimals)


def _wilson(sample: Sample) -> str:
    return interval(statistics.wilson(sample.successes, len(sample))) if sample.runs else NONE


def _mean_of(key: str, decimals: int = 1) -> Column:
    return lambda sample: number(sample.mean(key), decimals)


def _total_of(key: str) -> Column:
    return lambda sample: number(sample.total(key), 0)


def _share_of(key: str, per: str, decimals: int = 0) -> Column:
    return lambda sample: percent(sample.rate(key, per), decimals)


def _progress_after(key: str) -> Column:
    def column(sample: Sample) -> str:
        gains = [gain for run in sample.known(key) for gain in run]
        return f"{number(float(np.median(gains)), 1, True)} ({len(gains)})" if gains else NONE

    return column


def _shares(counts: Counter[str]) -> str:
    parts = (f"{name} {percent(n / counts.total())}" for name, n in counts.most_common())
    return ", ".join(parts) or NONE


def _failures(sample: Sample) -> str:
    failed = (run["termination_reason"] or "failed" for run in sample.runs if not run["success"])
    return counted(Counter(failed))


def _collisions_per_km(sample: Sample) -> str:
    flown_km = sample.total("path_length_m") / 1000
    return number(sample.total("collisions") / flown_km if flown_km else math.nan)


def _cycles_to_resolve(sample: Sample) -> str:
    runs = [run for run in sample.runs if run["deep_scan_avg_cycles_to_resolve"] is not None]
    resolved = [
        (run["deep_scan_resolution_rate"] or 0) * (run["deep_scan_events"] or 0) for run in runs
    ]
    cycles = [run["deep_scan_avg_cycles_to_resolve"] for run in runs]
    return number(float(np.average(cycles, weights=resolved)), 1) if sum(resolved) else NONE


def _waypoints_by(seconds: float) -> Column:
    def column(sample: Sample) -> str:
        reached = [sum(t <= seconds for t in times) for times in sample.known("waypoint_times_s")]
        return number(float(np.mean(reached)), 1) if reached else NONE

    return column


def _route_bar(sample: Sample) -> Entry:
    histogram = sample.tally("route_histogram")
    return Entry(_shares(histogram), shares=histogram)


_MEDIANS = {
    "Declared SPL": "spl_declared",
    "SPL": "spl",
    "Geodesic SPL": "spl_geodesic",
    "Time (s)": "duration_s",
    "DistMin (m)": "min_obstacle_dist_m",
}
OUTCOMES: dict[str, Column] = {
    "Success": successes,
    "Wilson 95 %": _wilson,
    **{head: median_of(metric) for head, metric in _MEDIANS.items()},
    "Failures": _failures,
}
_BY_CELL: dict[str, tuple[str, str, dict[str, Column]]] = {
    "safety": (
        "Safety and route",
        "Over all runs, failed ones included. Counts are totals, and the clearance is the least of "
        "any run. Time within 1 m, completion, speed and deviation are means of the runs.",
        {
            "Collisions": _total_of("collisions"),
            "per km": _collisions_per_km,
            "Near misses": _total_of("near_misses"),
            "Within 1 m (s)": _mean_of("seconds_within_1m"),
            "Least clearance (m)": lambda s: number(s.least("min_clearance_m")),
            "Completed (%)": _mean_of("percentage_completed"),
            "Speed on route (m/s)": _mean_of("avg_speed", 2),
            "Deviation (m)": _mean_of("deviation_mean_m"),
            "Corridor excursions": _total_of("lane_invasions"),
        },
    ),
    "fast-loop": (
        "Fast loop",
        "The rate and the shares are over all cycles. WP is the mean number of waypoints reached.",
        {
            "Rate (Hz)": lambda s: number(s.rate("loop_rate_hz", "duration_s")),
            "Degraded": _share_of("degraded_share", "cycles", 1),
            "Watchdog gaps": _total_of("watchdog_gaps"),
            "Governor": _share_of("governor_share", "cycles"),
            **{f"WP by {seconds} s": _waypoints_by(seconds) for seconds in REFERENCE_TIMES_S},
            "Routes": _route_bar,
        },
    ),
    "slow-loop": (
        "Slow loop",
        "The query rate is per cycle; shares are of all queries. The latency is the median of each "
        "run's 95th percentile. Gain is the median of the metres gained on the mission's waypoint "
        "in the 20 s after a sub-goal, or until it is reached, with the number of sub-goals.",
        {
            "Queries a run": _mean_of("slm_invocations"),
            "Query rate": lambda s: number(s.rate("deliberation_rate", "cycles"), 3),
            "Unreadable": _share_of("slm_fallback_rate", "slm_invocations"),
            "Timed out": _share_of("slm_timeout_rate", "slm_invocations"),
            "Median p95 latency (ms)": median_of("slm_latency_p95_ms"),
            "Gain (m)": _progress_after("subgoal_progress_m"),
            "Strategic outcomes": lambda s: _shares(s.tally("strategic_outcomes")),
        },
    ),
    "deadlocks": (
        "Deadlocks",
        "Counts are totals. A scan is resolved when it sets a sub-goal, and its cycles are a mean. "
        "Gain is the median in the next 20 s, with the number of sub-goals. The outcomes include "
        "scans that were refused, which the other columns do not count.",
        {
            "Deadlocks": _total_of("deadlock_events"),
            "Scans": _total_of("deep_scan_events"),
            "Resolved": _share_of("deep_scan_resolution_rate", "deep_scan_events"),
            "Cycles to resolve": _cycles_to_resolve,
            "Fell back": _share_of("deep_scan_fallback_rate", "deep_scan_events"),
            "Blind escapes": _total_of("blind_escapes"),
            "Gain (m)": _progress_after("scan_progress_m"),
            "Signals": lambda s: counted(s.tally("deadlock_signals")),
            "Scan outcomes": lambda s: counted(s.tally("scan_outcomes")),
        },
    ),
}


class LoteTables:
    def __init__(self, lote: LoteRuns, colours: Colours, brief: bool = False) -> None:
        self.lote, self.colours, self._brief = lote, colours, brief
        self._varied = any(condition.detail for condition in lote.expected)
        self._head = ["Condition", "Cell"] if self._varied else ["Cell"]

    def outcomes(self) -> Table:
        caption = "Medians. Time is that of the successful runs."
        if any(self._is_guest(cell) for _, cell, _ in self.lote.expected_samples()):
            caption += " * Exploratory: not among the declared cells."
        if any(sample.missing for *_, sample in self.lote.expected_samples()):
            caption += " A missing run has no result, and is in none of the figures."
        columns = OUTCOMES
        if self.lote.metric not in (*_MEDIANS.values(), "success"):
            columns = OUTCOMES | {METRICS[self.lote.metric].label: median_of(self.lote.metric)}
        return self._by_cell("cells", "Cells", caption, columns, self.lote.expected_samples())

    def behaviour(self) -> Iterator[Table]:
        tables = (self._by_cell(n, *layout, self.lote.samples()) for n, layout in _BY_CELL.items())
        return (table for table in tables if len(table.header) > len(self._head))

    def legs(self, condition: Condition) -> Table:
        """A column for each cell, so that the leg where they differ stands out."""
        flown = [(run["cell"], leg) for run in condition.runs for leg in run["legs"]]
        by_leg = grouped(flown, lambda item: item[1]["wp_index"])
        rows: list[Row] = []
        for index, found in sorted(by_leg.items())[:MOST_LEGS_LISTED]:
            by_cell = [[leg for name, leg in found if name == cell] for cell in condition.cells]
            label = f"{index + 1}. {found[0][1]['wp_label']}"
            rows.append([label, *(_leg_entry(legs, _quickest(by_cell)) for legs in by_cell)])
        caption = (
            "Runs that reached the waypoint, of those that set out for it; the median time and "
            "path of those that did; and the deadlocks and seconds within 1 m of them all. The "
            "tint marks slow or failed legs."
        )
        name = file_name("lote", self.lote.name, condition.detail, "waypoints")
        title = " · ".join(filter(None, ["By waypoint", condition.detail]))
        return Table(name, title, ["Leg to", *condition.cells], rows, caption, self._varied)

    def runs(self) -> Table:
        """Failures first, so that a cut list keeps them."""
        found = [(c, run) for c, _, sample in self.lote.samples() for run in sample.runs]
        found.sort(key=lambda item: item[1]["success"])
        header = [*self._head, *_RUN_HEADER]
        rows = [self._run_row(*item) for item in found[:MOST_RUNS_LISTED]]
        caption = ""
        if len(found) > len(rows):
            caption += f" The first {len(rows)} of {len(found)}; runs.csv has them all."
        name = file_name("lote", self.lote.name, "runs")
        return Table(name, "Every run, failures first", header, rows, caption, True, False)

    def worst(self) -> Table:
        places = {run: c for c in self.lote.conditions for run in c.runs}
        rows = [self._run_row(places[run], run) for run in self.lote.worst_runs]
        name = file_name("lote", self.lote.name, "worst")
        return Table(
            name, "The worst run of each cell", [*self._head, *_RUN_HEADER], rows, grouped=False
        )

    def _run_row(self, condition: Condition, run: Run) -> Row:
        detail = run["termination_detail"].strip().rpartition("\n")[2]
        outcome = run["termination_reason"] + (
            f": {detail}" if detail and not run["success"] else ""
        )
        return [
            *self._lead(condition, run["cell"]),
            str(run["seed"]),
            Entry(outcome, "good" if run["success"] else "bad"),
            run["legs"][-1]["wp_label"],
            number(run["duration_s"], 1),
            number(run["percentage_completed"], 1),
            number(run["spl"], 3),
            Entry(run.name, run=run),
        ]

    def _is_guest(self, cell: str) -> bool:
        return bool(self.lote.declared and cell not in self.lote.declared.cells)

    def _lead(self, condition: Condition, cell: str) -> list[str | Entry]:
        entry = Entry(cell + " *" * self._is_guest(cell), colour=self.colours[cell])
        return [condition.detail, entry] if self._varied else [entry]

    def _by_cell(
        self,
        name: str,
        title: str,
        caption: str,
        columns: dict[str, Column],
        samples: list[tuple[Condition, str, Sample]],
    ) -> Table:
        """Leaves out a column that no cell has a value for."""
        filled = {head: [column(s) for *_, s in samples] for head, column in columns.items()}
        kept = {h: v for h, v in filled.items() if any(getattr(e, "text", e) != NONE for e in v)}
        if name != "cells" and any(sample.missing for *_, sample in samples):
            kept = kept and {"Missing": [str(s.missing) for *_, s in samples], **kept}
        rows: list[Row] = [
            [*self._lead(condition, cell), *(values[row] for values in kept.values())]
            for row, (condition, cell, _) in enumerate(samples)
        ]
        folded = (self._varied or self._brief) and name != "cells"
        name = file_name("lote", self.lote.name, name)
        return Table(name, title, [*self._head, *kept], rows, caption, folded)


def _median_of_reached(legs: list[dict[str, Any]], key: str) -> float:
    values = [leg[key] for leg in legs if leg["reached"]]
    return float(np.median(values)) if values else math.inf


def _quickest(by_cell: list[list[dict[str, Any]]]) -> float:
    return min(_median_of_reached(legs, "duration_s") for legs in by_cell)


def _leg_entry(legs: list[dict[str, Any]], quickest_s: float) -> Entry:
    if not legs:
        return Entry(NONE)
    reached = sum(leg["reached"] for leg in legs)
    seconds, metres = (_median_of_reached(legs, key) for key in ("duration_s", "path_length_m"))
    parts = [f"{reached}/{len(legs)}", *([f"{seconds:.1f} s", f"{metres:.0f} m"] * bool(reached))]
    if deadlocks := sum(leg["deadlock_events"] for leg in legs):
        parts.append(f"{deadlocks} deadlock{'s' * (deadlocks > 1)}")
    if close := sum(leg["seconds_within_1m"] for leg in legs):
        parts.append(f"{close:.1f} s close")
    slowness = 1 - quickest_s / seconds if reached and seconds else 0.0
    return Entry(" · ".join(parts), heat=max(slowness, 1 - reached / len(legs)))
