"""Puts the report together: the findings, then the evidence from the general to the particular."""

from collections.abc import Iterator
from pathlib import Path

from drone_analysis import palette
from drone_analysis.report import charts, findings, study_tables
from drone_analysis.report.blocks import Block, Picture, Report, Section, Table, file_name
from drone_analysis.report.figure_files import FigureFiles, house_style
from drone_analysis.report.findings import source_of
from drone_analysis.report.lote_tables import LoteTables
from drone_analysis.report.traces import Traces
from drone_analysis.report.trajectories import trajectories
from drone_analysis.study.comparisons import Kind, reference_cell, time_cost
from drone_analysis.study.declaration import factors_text
from drone_analysis.study.results import Results
from drone_analysis.study.study import Condition, LoteRuns, Run, Sample, grouped
from drone_core.runtime.progress import Progress

# A figure with more than this cannot be read. The tables and CSVs have no such limit.
MOST_ROWS_DRAWN = 60
MOST_RUNS_DRAWN = 30
MOST_CONDITIONS_DRAWN = 6
MOST_CELLS_DRAWN = 12


def compose(results: Results, figures: Path, progress: Progress) -> Report:
    """Advances the progress once for each run."""
    study = results.study
    titles = dict.fromkeys(lote.design.title for lote in study.lotes if lote.design)
    title = " · ".join(filter(None, titles)) or "Flight results"
    with house_style():
        sections = _Composer(results, figures, progress).sections()
    return Report(title, findings.facts(study), [*findings.notices(results)], sections)


class _Composer:
    def __init__(self, results: Results, figures: Path, progress: Progress) -> None:
        self.results, self.study, self.progress = results, results.study, progress
        self.cells = self.study.distinct("cell")
        self.colours = palette.cell_colours(self.study.cells)
        self.figures, self.traces = FigureFiles(figures), Traces()
        self.source = source_of(self.study)

    def sections(self) -> list[Section]:
        sections = [
            self._section("findings", "Findings", self._findings()),
            self._section("effects", "Effects", self._effects()),
            self._section("cost", "Cost in time", self._cost()),
            *map(self._lote, self.study.tried),
            self._section("latency", "Latency", self._latency()),
            self._section("validity", "Validity", self._validity()),
            self._section("method", "Method", iter(findings.METHOD)),
        ]
        return [section for section in sections if section.blocks]

    def _section(self, name: str, title: str, blocks: Iterator[Block], source: str = "") -> Section:
        filled = [block for block in blocks if not isinstance(block, Table) or block.rows]
        return Section(name, title, filled, source or self.source)

    def _findings(self) -> Iterator[Block]:
        yield from self.results.verdicts
        for lote in self.study.tried:
            yield findings.lote_finding(lote, self.results.comparisons)
            yield from findings.planner_notes(lote)
            yield from self._curves(lote)
        yield study_tables.joint_table(self.study, self.colours)

    def _effects(self) -> Iterator[Block]:
        by_kind = grouped(self.results.comparisons, lambda comparison: comparison.kind)
        if primary := by_kind.get(Kind.PRIMARY, []):
            yield findings.thresholds(self.study)
            caption = (
                "Cliff's δ with its 95 % interval, turned so that the right favours the first "
                "cell: where less is better, as with a time, the sign is the opposite of the "
                "tables'. A filled dot is significant; the grey band is a negligible effect."
            )
            if len(primary) > MOST_ROWS_DRAWN:
                caption += f" The first {MOST_ROWS_DRAWN} of {len(primary)}."
            figure = charts.forest(primary[:MOST_ROWS_DRAWN], self.colours)
            yield self.figures.finish(figure, "effects", "Primary effects", caption, self.source)
        for kind in Kind:
            if kind is Kind.SECONDARY:
                yield study_tables.success_table(primary)
            folded = bool(primary) and kind is not Kind.PRIMARY
            yield study_tables.comparisons_table(kind, by_kind.get(kind, []), folded)

    def _cost(self) -> Iterator[Block]:
        reference = reference_cell(self.study.lotes[0])
        found = [
            (lote, (condition, cell, cost))
            for lote in self.study.lotes
            for condition, cell, _ in lote.samples()
            if cell != reference and (cost := time_cost(condition, cell, reference))
        ]
        controls = [
            item
            for lote, item in found
            if lote.declared
            and lote.declared.role == "control"
            and lote.known("route_length_m")
            and (not lote.beside or all(other.beside for other in self.study.lotes))
        ]
        if controls:
            figure = charts.costs(controls, reference, self.colours)
            caption = (
                "Control lotes only. Left: a cost that is added makes the ratio fall as the "
                "route grows; one that multiplies leaves it level. Right: a dot for each "
                "successful run, against the mean of the reference."
            )
            yield self.figures.finish(
                figure, "time-cost", "Cost of deliberating", caption, self.source
            )
        yield study_tables.cost_table([item for _, item in found], reference)

    def _lote(self, lote: LoteRuns) -> Section:
        blocks = self._lote_blocks(lote)
        return self._section(file_name("lote", lote.name), lote.title, blocks, source_of(lote))

    def _lote_blocks(self, lote: LoteRuns) -> Iterator[Block]:
        tables = LoteTables(lote, self.colours, brief=len(self.study.lotes) > 2)
        yield from findings.runner_notes(lote)
        yield tables.outcomes()
        if not lote.runs:
            return
        yield self._distributions(lote)
        if not lote.runs[0].folder:
            self.progress.advance(len(lote))
            yield from tables.behaviour()
            return
        shown = _spread_out(lote.conditions)
        drawn = {condition: _runs_to_draw(lote, condition) for condition in shown}
        wanted = {run for runs in drawn.values() for run in runs}
        for run in lote.runs:
            self.traces.add(run, keep_track=run in wanted)
            self.progress.advance()
        if len(shown) < len(lote.conditions):
            yield f"Trajectories and legs are shown for {len(shown)} of the conditions."
        yield from (self._trajectories(condition, runs) for condition, runs in drawn.items())
        yield tables.worst()
        yield tables.runs()
        yield from map(tables.legs, shown)
        yield from tables.behaviour()

    def _curves(self, lote: LoteRuns) -> Iterator[Picture]:
        metrics = _known(lote, "success", lote.metric, "duration_s")
        caption = "Success with Wilson's 95 % interval; means with 95 % bootstrap intervals."
        caption += " Time is that of the successful runs." * ("duration_s" in metrics)
        if missing := sum(sample.missing for *_, sample in lote.expected_samples()):
            caption += f" Runs missing from this lote: {missing}."
        ordered = [run for *_, sample in lote.samples() for run in sample.runs]
        for scenario, runs in grouped(ordered, lambda run: run["scenario"]).items():
            for factor in dict.fromkeys(name for run in runs for name in run.levels):
                slices = _slices(runs, factor, lote.single)
                cut = f" The first {MOST_CONDITIONS_DRAWN} of {len(slices)} such figures."
                told = caption + cut * (len(slices) > MOST_CONDITIONS_DRAWN)
                for held, varied in [*slices.items()][:MOST_CONDITIONS_DRAWN]:
                    figure = charts.curves(varied, factor, metrics, self.colours)
                    name = file_name("lote", lote.name, scenario, "against", factor, held)
                    title = " · ".join(
                        filter(None, [f"{scenario} against {factor}", held, lote.beside])
                    )
                    yield self.figures.finish(figure, name, title, told, source_of(Sample(varied)))

    def _distributions(self, lote: LoteRuns) -> Picture:
        rows = [
            (
                " · ".join(
                    filter(
                        None,
                        [c.detail, cell + f" ({sample.missing} missing)" * bool(sample.missing)],
                    )
                ),
                cell,
                sample,
            )
            for c, cell, sample in lote.samples()
        ]
        second = "spl" if lote.metric == "duration_s" else "duration_s"
        metrics = _known(lote, lote.metric, second, "min_obstacle_dist_m")
        caption = (
            "A dot for each successful seed, a cross for each failed one, a bar at the median. "
            "A failed seed has no time to finish."
        )
        if len(rows) > MOST_ROWS_DRAWN:
            caption += f" The first {MOST_ROWS_DRAWN} of {len(rows)} rows."
        figure = charts.distributions(rows[:MOST_ROWS_DRAWN], metrics, self.colours)
        name = file_name("lote", lote.name, "seeds")
        return self.figures.finish(figure, name, "Seed by seed", caption, source_of(lote))

    def _trajectories(self, condition: Condition, runs: list[Run]) -> Picture:
        tracks = {run: self.traces.tracks.pop(run) for run in runs}
        figure, ground = trajectories(tracks, self.colours)
        caption = (
            f"North is up, over {ground}. The dashed line is the manifest's route, from the "
            "triangle. A red cross is a collision, and a red square any other failure."
        )
        if any(run["route_plan"].get("vias") for run in runs):
            caption += " The dotted line is the planned route."
        if len({run["seed"] for run in runs}) == 1 < len(set(condition.known("seed"))):
            caption += f" Seed {runs[0]['seed']} is that of the worst run."
        if len(runs) < len(condition):
            caption += f" {len(runs)} of {len(condition)} runs are drawn."
        name = file_name("lote", condition.lote, condition.detail, "trajectories")
        title = " · ".join(filter(None, ["Trajectories", condition.detail]))
        return self.figures.finish(figure, name, title, caption, source_of(Sample(runs)))

    def _latency(self) -> Iterator[Block]:
        yield study_tables.latency_table(self.traces, self.cells, self.colours)

    def _validity(self) -> Iterator[Block]:
        yield study_tables.checks_table(self.results.checks)
        yield study_tables.judged_again_table(self.study)
        yield study_tables.left_out_table(self.study)
        yield study_tables.attempts_table(self.study)


def _known(lote: LoteRuns, *metrics: str) -> list[str]:
    return [metric for metric in dict.fromkeys(metrics) if len(lote.values(metric))] or ["success"]


def _slices(runs: list[Run], factor: str, single: bool) -> dict[str, list[Run]]:
    """The runs that differ in one factor alone, by the levels at which the others are held."""
    slices = grouped(
        (run for run in runs if factor in run.levels),
        lambda run: factors_text({n: level for n, level in run.levels.items() if n != factor}),
    )
    if single:  # such flights were not crossed, so most slices are one point
        return {held: s for held, s in slices.items() if len(Sample(s).distinct("factors")) > 1}
    return slices


def _spread_out(conditions: list[Condition]) -> list[Condition]:
    return conditions[:: (len(conditions) - 1) // MOST_CONDITIONS_DRAWN + 1]


def _runs_to_draw(lote: LoteRuns, condition: Condition) -> list[Run]:
    """Where each seed has its own world, only the runs of the worst seed can share a picture."""
    samples = [*condition.cells.values()][:MOST_CELLS_DRAWN]
    if (lote.declared and lote.declared.generate) or len(condition.distinct("world")) > 1:
        worst = Sample([sample.worst for sample in samples]).worst
        same = (worst["seed"], worst["world"])
        return [run for s in samples for run in s.runs if (run["seed"], run["world"]) == same]
    return [run for sample in samples for run in sample.runs[:MOST_RUNS_DRAWN]]
