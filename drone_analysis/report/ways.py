"""By which side each run went round on a leg, and the leg where that parts the runs most."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

import numpy as np

from drone_analysis.study.sample import Run, Sample, grouped
from drone_analysis.study.study import Condition
from drone_analysis.tracks.route import CORRIDOR_M
from drone_core.geometry import Array

FEWEST_RUNS = 2  # that make a way more than one run's accident


class Way(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    OVER = "over"


def ways_round(track: Array, legs: Array, route: Array) -> dict[int, Way]:
    """Where the track left each leg's corridor furthest. Legs that kept within it have none."""
    found = {}
    for leg, (start, end) in enumerate(pairwise(route)):
        offsets, (north, east, down) = track[legs == leg] - start, end - start
        if len(offsets) and (length := np.hypot(north, east)) > CORRIDOR_M:
            rightwards = offsets[:, :2] @ [-east, north] / length
            above = min(down, 0) - offsets[:, 2]
            reach = np.max([-rightwards, rightwards, above], axis=1)
            if reach.max() > CORRIDOR_M:
                found[leg] = [*Way][reach.argmax()]
    return found


@dataclass(frozen=True)
class Fork:
    """The two commonest ways round on one leg."""

    condition: Condition
    leg: int
    usual: Way
    other: Way
    taken: dict[Run, Way]  # by the runs that took either

    @property
    def waypoint(self) -> str:
        legs = next(iter(self.taken))["legs"]
        return next(leg["wp_label"] for leg in legs if leg["wp_index"] == self.leg)

    def within(self, cell: str) -> Condition:
        """A condition whose `cells` are the two ways, as that cell flew them."""
        runs = grouped(self.condition.cells[cell].runs, self.taken.get)
        sides = {way.value: Sample(runs.get(way, [])) for way in (self.other, self.usual)}
        return replace(self.condition, cells=sides, cell=cell, paired=False)

    @property
    def weight(self) -> tuple[float, float]:
        """How far the two ways differ within cells: in success, and then in time."""
        sides = [self.within(cell).cells.values() for cell in self.condition.cells]
        success, time = (
            float(np.nansum([abs(a.mean(metric) - b.mean(metric)) for a, b in sides]))
            for metric in ("success", "duration_s")
        )
        return success, time


def main_fork(condition: Condition, ways: Mapping[Run, dict[int, Way]]) -> Fork | None:
    forks = []
    for leg in sorted({leg for run in condition.runs for leg in ways.get(run, ())}):
        taken = {run: ways[run][leg] for run in condition.runs if leg in ways[run]}
        common = [way for way, n in Counter(taken.values()).most_common(2) if n >= FEWEST_RUNS]
        if common[1:]:
            either = {run: way for run, way in taken.items() if way in common}
            forks.append(Fork(condition, leg, common[0], common[1], either))
    return max(forks, key=lambda fork: fork.weight, default=None)
