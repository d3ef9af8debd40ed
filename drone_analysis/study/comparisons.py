"""The comparisons between cells, each labelled with what may be claimed from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations

import numpy as np

from drone_analysis.study import statistics
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.statistics import Estimate, RankTest
from drone_analysis.study.study import Condition, LoteRuns, Sample
from drone_core.geometry import Array

UNKNOWN = Estimate(math.nan, math.nan, math.nan)
NOT_COMPARABLE = "not comparable"
REFERENCE_CELL = "reactive"
MOST_CELLS_EXPLORED = 8  # 28 pairs


class Kind(StrEnum):
    PRIMARY = "primary"
    SENSITIVITY = "sensitivity"
    SECONDARY = "secondary"
    EXPLORATORY = "exploratory"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Cell a minus cell b."""

    condition: Condition
    a: str
    b: str
    metric: str
    kind: Kind
    threshold: float  # NaN if it may claim no significance
    sizes: tuple[int, int]
    delta: Estimate
    test: RankTest
    success_difference: Estimate
    p_fisher: float
    why_not: str  # empty when the cells are comparable

    @property
    def tested(self) -> bool:
        return not math.isnan(self.threshold)

    @property
    def significant(self) -> bool:
        return self.test.p < self.threshold

    @property
    def size(self) -> str:
        return NOT_COMPARABLE if self.why_not else statistics.size_label(self.delta.value)

    def benefit(self, cell: str) -> Estimate:
        """The effect, turned so that it is positive when that cell does better."""
        value, low, high = self.delta
        if (METRICS[self.metric].better >= 0) == (cell == self.a):
            return self.delta
        return Estimate(-value, -high, -low)


def compare_lote(lote: LoteRuns) -> list[Comparison]:
    return [
        _compare(condition, a, b, metric, kind, threshold)
        for kind, metric, threshold, pairs in _plan(lote)
        for condition in lote.conditions
        for a, b in pairs
        if a in condition.cells and b in condition.cells
    ]


def _plan(lote: LoteRuns) -> Iterator[tuple[Kind, str, float, list[tuple[str, str]]]]:
    pairs = list(lote.declared.comparisons) if lote.declared else []
    if lote.exploratory:
        yield Kind.EXPLORATORY, lote.metric, math.nan, pairs
    else:
        # The runs that are missing may be the very ones that would have changed the answer.
        alpha = math.nan if lote.unfilled else lote.alpha
        yield Kind.PRIMARY, lote.metric, alpha / lote.family, pairs
        if lote.metric == "spl_declared" and lote.known("spl"):
            yield Kind.SENSITIVITY, "spl", alpha / lote.family, pairs
        if lote.metric != "min_obstacle_dist_m" and lote.known("min_obstacle_dist_m"):
            yield Kind.SECONDARY, "min_obstacle_dist_m", alpha, pairs
    declared = set(map(frozenset, pairs))
    others = combinations(lote.cells[:MOST_CELLS_EXPLORED], 2)
    yield Kind.EXPLORATORY, lote.metric, math.nan, [p for p in others if {*p} not in declared]


def _compare(
    condition: Condition, a: str, b: str, metric: str, kind: Kind, threshold: float
) -> Comparison:
    first, second = condition.cells[a], condition.cells[b]
    values = first.values(metric), second.values(metric)
    counts = first.successes, len(first), second.successes, len(second)
    empty = [cell for cell, found in zip((a, b), values, strict=True) if not len(found)]
    lack = "no successful run" if METRICS[metric].successes_only else f"no {metric}"
    return Comparison(
        condition,
        a,
        b,
        metric,
        kind,
        threshold,
        sizes=(len(values[0]), len(values[1])),
        delta=UNKNOWN if empty else statistics.cliff_delta(*values),
        test=RankTest(math.nan, "") if empty else statistics.rank_test(*values),
        success_difference=statistics.newcombe(*counts),
        p_fisher=statistics.fisher(*counts),
        why_not=f"{lack} in {' or '.join(empty)}" if empty else "",
    )


@dataclass(frozen=True, eq=False)
class TimeCost:
    """A cell's mean time to finish, against that of the reference cell in the same condition."""

    ratio: Estimate
    excess_s: Estimate
    queries: float  # a successful run
    resampled_ratio: Array
    fewest_runs: int


def time_cost(condition: Condition, cell: str, reference: str) -> TimeCost | None:
    """None unless both cells finished."""
    sample, baseline = (condition.cells.get(name, Sample([])) for name in (cell, reference))
    ours, theirs = sample.values("duration_s"), baseline.values("duration_s")
    if not len(ours) or not len(theirs) or theirs.min() <= 0:
        return None
    # Each lote has its own draws, so that the resampled ratios of two can be subtracted.
    random = np.random.default_rng(list(condition.lote.encode()))
    drawn, base = (statistics.resampled_means(times, random) for times in (ours, theirs))
    fewest = min(len(ours), len(theirs))
    return TimeCost(
        statistics.with_interval(ours.mean() / theirs.mean(), drawn / base, fewest),
        statistics.with_interval(ours.mean() - theirs.mean(), drawn - base, fewest),
        Sample([run for run in sample.runs if run["success"]]).mean("slm_invocations"),
        drawn / base,
        fewest,
    )


def reference_cell(lote: LoteRuns) -> str:
    return lote.rules.h2.reference if lote.rules.h2 else REFERENCE_CELL
