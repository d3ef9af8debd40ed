"""A row for each run: how it ended, where its time went, and the way to its viewer."""

import math
from collections.abc import Sequence

from drone_analysis.language import NONE, _, joined, ngettext, number, term
from drone_analysis.palette import Colours
from drone_analysis.report import glossary
from drone_analysis.report.forms.blocks import MOST_ROWS, Entry, Row, Table, file_name
from drone_analysis.report.tables.forks import way_name
from drone_analysis.report.tables.legs import Leg, finished, median_of
from drone_analysis.report.ways import Way
from drone_analysis.study.sample import Run, Sample
from drone_analysis.study.study import LoteRuns

NOTABLE = 1.0  # seconds or metres


class RunTables:
    def __init__(self, lote: LoteRuns, colours: Colours, ways: dict[Run, dict[int, Way]]) -> None:
        self.lote, self.colours, self.ways = lote, colours, ways
        self._places = {run: (c, s) for c, _cell, s in lote.samples() for run in s.runs}
        self._varied = any(condition.detail for condition in lote.expected)
        self._medians: dict[tuple[Sample, int], dict[str, float]] = {}

    def worst(self) -> Table:
        return self._table("worst", _("The worst run of each cell"), self.lote.worst_runs)

    def every(self) -> Table:
        """Failures first, so that a cut list keeps them. The worst runs are always in it."""
        worst = {*self.lote.worst_runs}
        kept = sorted(self._places, key=lambda run: (run not in worst, run["success"]))
        listed = {*kept[:MOST_ROWS]}
        runs = sorted(filter(listed.__contains__, self._places), key=lambda run: run["success"])
        cut = _("{shown} of {all} runs; runs.csv has them all.", shown=len(runs), all=len(kept))
        title = _("Every run, failures first")
        return self._table("runs", title, runs, cut * (len(kept) > len(runs)), folded=True)

    def _table(
        self, name: str, title: str, runs: Sequence[Run], more: str = "", folded: bool = False
    ) -> Table:
        header = [_("Condition")] * self._varied + [_("Cell"), _("Seed"), _("Outcome"), "SPL"]
        header += [_("Time (s)"), _("From the median (s)"), _("Where the time went"), _("Run")]
        caption = _(
            "Each run is set against the medians of its cell. Named are the leg that differs most "
            "from its median, or on which the run failed, and what was unusual on it. Medians do "
            "not add up, so nor need these."
        )
        caption = joined(
            " ", [caption, glossary.codes(r["termination_reason"] for r in runs), more]
        )
        name = file_name("lote", self.lote.name, name)
        return Table(name, title, header, [*map(self._row, runs)], caption, folded, grouped=False)

    def _row(self, run: Run) -> Row:
        (condition, sample), won = self._places[run], run["success"]
        detail = "" if won else run["termination_detail"].strip().rpartition("\n")[2]
        return [
            *[condition.detail] * self._varied,
            Entry(run["cell"], colour=self.colours[run["cell"]]),
            str(run["seed"]),
            Entry(
                joined(": ", [term(run["termination_reason"]), detail]), "good" if won else "bad"
            ),
            number(run["spl"], 3),
            number(run["duration_s"], 1),
            number(run["duration_s"] - sample.median("duration_s"), 1, True) if won else NONE,
            self._account(run, sample),
            Entry(run.name, run=run),
        ]

    def _account(self, run: Run, sample: Sample) -> str:
        if not run["success"]:
            leg = run["legs"][-1]
            lead = _(
                "leg to {waypoint}, {seconds:.0f} s, ending at {share:.0f} % of the route",
                seconds=leg["duration_s"],
                waypoint=leg["wp_label"],
                share=run["percentage_completed"],
            )
            usual = median_of(finished(sample, leg["wp_index"]), "duration_s")
            against = (
                "" if math.isnan(usual) else _("the leg's median is {seconds:.0f} s", seconds=usual)
            )
            return joined("; ", [lead, against, self._causes(run, leg, _spent(leg), signed=False)])
        excesses = [(leg, self._excess(leg, sample)) for leg in run["legs"]]
        leg, excess = max(excesses, key=lambda found: abs(found[1]["duration_s"]))
        if not abs(excess["duration_s"]) >= NOTABLE:
            return _("every leg within {seconds:g} s", seconds=NOTABLE)
        seconds = number(excess["duration_s"], 0, signed=True)
        lead = _("leg to {waypoint}, {seconds} s", seconds=seconds, waypoint=leg["wp_label"])
        return joined(": ", [lead, self._causes(run, leg, excess, signed=True)])

    def _excess(self, leg: Leg, sample: Sample) -> dict[str, float]:
        if (key := (sample, leg["wp_index"])) not in self._medians:
            others = [*map(_spent, finished(*key))]
            self._medians[key] = {name: median_of(others, name) for name in _spent(leg)}
        return {name: value - self._medians[key][name] for name, value in _spent(leg).items()}

    def _causes(self, run: Run, leg: Leg, amounts: dict[str, float], signed: bool) -> str:
        shown = {n: number(v, 0, signed) for n, v in amounts.items() if abs(v) >= NOTABLE}
        way, deadlocks = self.ways.get(run, {}).get(leg["wp_index"]), leg["deadlock_events"]
        causes = [
            way_name(way) if way else "",
            _("{amount} m of path", amount=shown["path"]) if "path" in shown else "",
            _("{amount} s manoeuvring", amount=shown["turns"]) if "turns" in shown else "",
            _("{amount} s scanning", amount=shown["scans"]) if "scans" in shown else "",
            ngettext("{n} deadlock", "{n} deadlocks", deadlocks) if deadlocks else "",
        ]
        return joined(", ", causes)


def _spent(leg: Leg) -> dict[str, float]:
    """Seconds, but for the path. A scan is one of the manoeuvres, and is counted apart."""
    period, scanning = leg["duration_s"] / leg["cycles"], leg["deliberative_cycles"]
    return {
        "duration_s": leg["duration_s"],
        "path": leg["path_length_m"],
        "turns": max(leg["manoeuvre_cycles"] - scanning, 0) * period,
        "scans": scanning * period,
    }
