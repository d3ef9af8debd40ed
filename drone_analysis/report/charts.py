"""Distributions, effects, curves and costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from drone_analysis import palette
from drone_analysis.palette import Colours
from drone_analysis.report.figure_files import figure_of, panels, shortened
from drone_analysis.study import statistics
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.comparisons import UNKNOWN, Comparison, TimeCost
from drone_analysis.study.statistics import Estimate
from drone_analysis.study.study import Condition, Run, Sample, grouped, level_order
from drone_analysis.study.wording import interval, p_value


def _label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """As plain text, which costs a fraction of what ticks do."""
    for row, label in enumerate(labels):
        where = axes.get_yaxis_transform()
        axes.annotate(label, (0, row), (-8, 0), where, "offset points", ha="right", va="center")


def _as_rows(axes: Axes, count: int) -> None:
    axes.set(ylim=(count - 0.4, -0.6), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")


def distributions(
    rows: list[tuple[str, str, Sample]], metrics: list[str], colours: Colours
) -> Figure:
    """A dot for each seed. Rows are a label, a cell and its runs."""
    labels = [shortened(label, 52) for label, _, _ in rows]
    left = 0.35 + 0.065 * max(map(len, labels))
    strips = panels(len(metrics), 0.42 * len(rows) + 0.1, left, gap=0.35)
    for axes, metric in zip(strips, metrics, strict=True):
        for row, (_, cell, sample) in enumerate(rows):
            runs = [run for run in sample.runs if run[metric] is not None]
            spread = row + np.linspace(-0.24, 0.24, len(runs) + 2)[1:-1]
            values = np.array([run[metric] for run in runs], float)
            won = np.array([run["success"] for run in runs], bool)
            style: dict[str, Any] = {"color": colours[cell], "markersize": 5}
            axes.plot(values[won], spread[won], "o", markeredgewidth=0, alpha=0.8, **style)
            if not won.all() and not METRICS[metric].successes_only:
                axes.plot(values[~won], spread[~won], "x", markeredgewidth=1.2, **style)
        medians = [sample.median(metric) for *_, sample in rows]
        axes.plot(medians, range(len(rows)), "|", color=palette.INK, markersize=22, mew=1.4)
        axes.set_title(METRICS[metric].label)
        _as_rows(axes, len(rows))
    _label_rows(strips[0], labels)
    return figure_of(strips[0])


def forest(comparisons: list[Comparison], colours: Colours) -> Figure:
    rows: list[Comparison | str] = []
    for (condition, metric), group in grouped(
        comparisons, lambda c: (c.condition, c.metric)
    ).items():
        rows += [f"Lote {shortened(condition.title, 70)} · {METRICS[metric].label}", *group]
    (axes,) = panels(1, 0.25 * len(rows) + 0.1, left=2.3)
    box = axes.get_position()
    axes.set_position((box.x0, box.y0, box.width - 0.26, box.height))
    across = axes.get_yaxis_transform()
    axes.axvspan(-statistics.NEGLIGIBLE, statistics.NEGLIGIBLE, color="#f0f2f5", zorder=0)
    axes.axvline(0, color=palette.MUTED, linewidth=0.7)
    for row, c in enumerate(rows):
        if isinstance(c, str):
            axes.text(-0.45, row, c, transform=across, va="center", weight="bold")
        elif not c.comparable:
            axes.text(1.04, row, "not comparable", transform=across, va="center")
        else:
            colour, benefit = colours[c.a], c.benefit(c.a)
            axes.plot([benefit.low, benefit.high], [row, row], color=colour, linewidth=1.8)
            face = colour if c.significant else "white"
            axes.plot(benefit.value, row, "o", color=colour, markerfacecolor=face, mew=1.4)
            axes.text(1.04, row, interval(benefit, signed=True), transform=across, va="center")
            axes.text(1.38, row, f"p {p_value(c.test.p)}", transform=across, va="center")
    _as_rows(axes, len(rows))
    _label_rows(
        axes, ["" if isinstance(c, str) else shortened(f"{c.a} vs {c.b}", 30) for c in rows]
    )
    axes.set(xlim=(-1.06, 1.06), xticks=[-1, -0.5, 0, 0.5, 1])
    words = dict.fromkeys("better" if METRICS[c.metric].better else "higher" for c in comparisons)
    ahead = " or ".join(words)
    axes.set_xlabel(f"← second cell {ahead}  ·  Cliff's δ  ·  first cell {ahead} →")
    return figure_of(axes)


def _intervals(axes: Axes, x: Sequence[float], found: Sequence[Estimate], **style: object) -> None:
    value, low, high = np.array(found).T
    (line,) = axes.plot(x, value, "o-", markersize=4.5, linewidth=1.4)
    line.set(**style)
    axes.vlines(x, low, high, color=line.get_color(), linewidth=1.1, alpha=0.65)


def _estimate(sample: Sample, metric: str) -> Estimate:
    if metric == "success":
        return statistics.wilson(sample.successes, len(sample))
    return statistics.mean(values) if len(values := sample.values(metric)) else UNKNOWN


def curves(runs: list[Run], factor: str, metrics: list[str], colours: Colours) -> Figure:
    levels = sorted({run.levels[factor] for run in runs}, key=level_order)
    places = np.array([level_order(level)[0] for level in levels])
    if not np.isfinite(places).all():
        places = np.arange(len(levels), dtype=float)
    by_cell = grouped(runs, lambda run: run["cell"])
    plots = panels(len(metrics), 2.7)
    for index, (cell, flown) in enumerate(by_cell.items()):
        at = grouped(flown, lambda run: run.levels[factor])
        shift = (index - (len(by_cell) - 1) / 2) * 0.02 * (np.ptp(places) or 1)
        for axes, metric in zip(plots, metrics, strict=True):
            found = [_estimate(Sample(at[k]), metric) if k in at else UNKNOWN for k in levels]
            _intervals(axes, places + shift, found, color=colours[cell], label=shortened(cell, 24))
    for axes, metric in zip(plots, metrics, strict=True):
        every = len(levels) // 9 + 1
        axes.set_xticks(places[::every], [shortened(level, 12) for level in levels[::every]])
        axes.set(xlabel=shortened(factor), ylabel=METRICS[metric].label)
        axes.set(ylim=(-0.03, 1.03) if metric.startswith(("success", "spl")) else None)
        axes.grid(axis="y")
    figure_of(plots[0]).legend(handles=plots[0].get_lines(), loc="upper center", ncols=8)
    return figure_of(plots[0])


def costs(found: list[tuple[Condition, str, TimeCost]], reference: str, colours: Colours) -> Figure:
    """The ratio of times against the length of the route, and excess time against queries."""
    ratios, excess = panels(2, 2.7, left=0.8, gap=0.9)
    for index, (cell, group) in enumerate(grouped(found, lambda item: item[1]).items()):
        group.sort(key=lambda item: item[0].mean("route_length_m"))
        lengths = np.array([condition.mean("route_length_m") for condition, *_ in group])
        estimates = [cost.ratio for *_, cost in group]
        _intervals(ratios, lengths * (1 + 0.01 * index), estimates, color=colours[cell], label=cell)
        for condition, _, _ in group:
            base = condition.cells[reference].mean("duration_s")
            runs = [run for run in condition.cells[cell].runs if run["success"]]
            points = [(run["slm_invocations"], run["duration_s"] - base) for run in runs]
            excess.plot(
                *np.array(points, float).T, "o", color=colours[cell], ms=4, mew=0, alpha=0.7
            )
    figure_of(ratios).legend(handles=ratios.get_lines(), loc="upper center", ncols=8)
    ratios.set(xlabel="Length of the route (m)", ylabel=f"Time over that of {reference}")
    excess.set(xlabel="Queries in the run", ylabel=f"Seconds more than {reference}")
    for axes, level in ((ratios, 1), (excess, 0)):
        axes.axhline(level, color=palette.MUTED, linewidth=0.7, linestyle="--")
        axes.locator_params(nbins=5)
    return figure_of(ratios)
