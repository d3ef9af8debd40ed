"""The runs that count, grouped as the design groups them: by lote, condition and cell."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from drone_analysis.bag import Bag
from drone_analysis.catalogue import METRICS, require_metric
from drone_core.design import Design, Level, Lote
from drone_core.errors import InputError
from drone_core.geometry import Array
from drone_core.hypotheses import Hypotheses
from drone_core.run_spec import DIRTY, RunFolder, RunSpec

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def factors_text(levels: dict[str, Level]) -> str:
    return "; ".join(f"{name}={level}" for name, level in levels.items())


@dataclass(frozen=True, eq=False)
class Run:
    """A summary, or as much of one as a row of runs.csv gives. Its `factors` are text."""

    row: dict[str, Any]
    name: str  # its path under the root, or its line in the table
    folder: RunFolder | None = None

    def __getitem__(self, key: str) -> Any:
        return self.row.get(key)

    def spec(self) -> RunSpec:
        assert self.folder
        with Bag(self.folder) as bag:
            return bag.spec

    @property
    def slot(self) -> tuple[Any, ...]:
        return self["lote"], self["scenario"], self["factors"], self["cell"], self["seed"]

    @cached_property
    def levels(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in self["factors"].split(";") if pair)
        return {name.strip(): level.strip() for name, _, level in pairs}


class LeftOut(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Sample:
    """Some runs, most often those of one cell."""

    runs: list[Run]

    def __len__(self) -> int:
        return len(self.runs)

    @property
    def successes(self) -> int:
        return sum(run["success"] for run in self.runs)

    def known(self, key: str) -> list[Any]:
        return [run[key] for run in self.runs if run[key] is not None]

    def values(self, metric: str) -> Array:
        """What is compared: of the successful runs alone, if the metric asks for that."""
        runs = [run for run in self.runs if run["success"] or not METRICS[metric].successes_only]
        return np.array(Sample(runs).known(metric), float)

    def total(self, key: str) -> float:
        return sum(known) if (known := self.known(key)) else math.nan

    def mean(self, metric: str) -> float:
        return float(values.mean()) if len(values := self.values(metric)) else math.nan

    def median(self, metric: str) -> float:
        return float(np.median(values)) if len(values := self.values(metric)) else math.nan

    def rate(self, key: str, per: str) -> float:
        """A rate of each run, pooled by what it is a rate of."""
        runs = [run for run in self.runs if run[key] is not None and run[per]]
        return sum(run[key] * run[per] for run in runs) / Sample(runs).total(per)

    def tally(self, key: str) -> Counter[str]:
        """The sum of each run's histogram."""
        return sum(map(Counter, self.known(key)), Counter())

    def distinct(self, key: str) -> list[Any]:
        return list(dict.fromkeys(filter(None, self.known(key))))

    @property
    def worst(self) -> Run:
        def merit(run: Run) -> tuple[float, ...]:
            progress = 100 if run["success"] else run["percentage_completed"] or 0
            return run["success"], progress, run["spl"] or 0, -(run["duration_s"] or 0)

        return min(self.runs, key=merit)


@dataclass(frozen=True, eq=False)
class Condition(Sample):
    """One scenario at one level of each factor. Cells are only ever compared within one."""

    lote: str
    scenario: str
    factors: str
    cells: dict[str, Sample]
    detail: str  # what tells it from the lote's other conditions

    @property
    def title(self) -> str:
        return " · ".join(filter(None, [self.lote, self.detail]))


@dataclass(frozen=True, eq=False)
class LoteRuns(Sample):
    name: str
    design: Design | None  # None for single flights, and for a table's unknown lote
    family_override: int | None = None
    unreplaced: int = 0  # runs of other code, whose place no run that counts has taken

    @cached_property
    def declared(self) -> Lote | None:
        lotes = self.design.lotes if self.design else ()
        return next((lote for lote in lotes if lote.name == self.name), None)

    @property
    def title(self) -> str:
        name = "Single flights" if self.runs[0]["single"] else f"Lote {self.name}"
        return ", ".join([name, *sorted(self.distinct("scenario"))])

    @property
    def rules(self) -> Hypotheses:
        return (self.design and self.design.hypotheses) or Hypotheses()

    @property
    def metric(self) -> str:
        return self.declared.primary_metric if self.declared else "spl"

    @property
    def alpha(self) -> float:
        return self.design.alpha if self.design else 0.05

    @property
    def family(self) -> int:
        """The comparisons that Bonferroni's correction covers, flown yet or not."""
        return self.family_override or (self.design and self.design.family_size) or 1

    @cached_property
    def cells(self) -> list[str]:
        """In the declared order, then any others."""
        flown = sorted(self.distinct("cell"))
        declared = [c for c in self.declared.cells if c in flown] if self.declared else []
        return list(dict.fromkeys(declared + flown))

    @cached_property
    def conditions(self) -> list[Condition]:
        groups = grouped(self.runs, lambda run: (run["scenario"], run["factors"]))
        several = len(self.distinct("scenario")) > 1
        conditions = []
        for (scenario, factors), runs in groups.items():
            by_cell = grouped(sorted(runs, key=lambda run: run["seed"]), lambda run: run["cell"])
            cells = {cell: Sample(by_cell[cell]) for cell in self.cells if cell in by_cell}
            detail = " · ".join(filter(None, [scenario if several else "", _brief(factors)]))
            conditions.append(Condition(runs, self.name, scenario, factors, cells, detail))
        return sorted(
            conditions, key=lambda c: (c.scenario, *map(level_order, c.runs[0].levels.values()))
        )

    @property
    def worst_runs(self) -> list[Run]:
        by_cell = grouped(self.runs, lambda run: run["cell"])
        return [Sample(by_cell[cell]).worst for cell in self.cells]

    def samples(self) -> list[tuple[Condition, str, Sample]]:
        return [(c, cell, sample) for c in self.conditions for cell, sample in c.cells.items()]


@dataclass(frozen=True, eq=False)
class Study(Sample):
    root: Path  # the folder or table that was read
    lotes: list[LoteRuns]
    left_out: list[LeftOut] = field(default_factory=list)
    attempts: list[dict[str, Any]] = field(default_factory=list)


def _brief(factors: str) -> str:
    """Without the section of each name, as long as that keeps the names apart."""
    brief = re.sub(r"(^|; )\w+\.(?=[^=;]+=)", r"\1", factors)
    names = [pair.partition("=")[0] for pair in brief.split("; ")]
    return brief if len(set(names)) == len(names) else factors


def level_order(level: str) -> tuple[float, str]:
    """Numbers by their value, then words."""
    try:
        return float(level), level
    except ValueError:
        return math.inf, level


def apply_discards(runs: list[Run]) -> tuple[list[Run], list[LeftOut], int]:
    """Splits a lote's runs into those that count and the rest, and counts the places left empty.

    The reference is the commonest clean code_version. A lote flown wholly with uncommitted code
    has none: it is described all the same, and marked invalid.
    """
    versions = Counter(run["code_version"] or "" for run in reversed(runs))
    reference = max(versions, key=lambda version: (not version.endswith(DIRTY), versions[version]))
    kept: dict[tuple[Any, ...], Run] = {}
    left_out, foreign = [], set()
    for run in runs:
        version = run["code_version"] or ""
        if version != reference:
            foreign.add(run.slot)
            cause = "has uncommitted changes" if version.endswith(DIRTY) else "is not the lote's"
            left_out.append(LeftOut(run.name, f"code_version {version} {cause} ({reference})"))
        elif kept.setdefault(run.slot, run) is not run:
            left_out.append(LeftOut(run.name, f"repeats the seed of {kept[run.slot].name}"))
    return list(kept.values()), left_out, len(foreign - kept.keys())


def assemble(
    root: Path,
    runs: list[Run],
    design_of: Callable[[list[Run]], Design | None],
    family: int | None,
    left_out: Iterable[LeftOut] = (),
    attempts: Iterable[dict[str, Any]] = (),
) -> Study:
    if len(simulators := Sample(runs).distinct("simulator")) > 1:
        raise InputError(
            f"{root}: holds runs of {' and '.join(simulators)}, which are never pooled; "
            "analyse each simulator's runs on their own"
        )
    lotes, dropped = [], list(left_out)
    by_lote = grouped(runs, lambda run: run["lote"])
    for name in sorted(by_lote, key=level_order):
        kept, discarded, unreplaced = apply_discards(by_lote[name])
        lotes.append(LoteRuns(kept, name, design_of(kept), family, unreplaced))
        require_metric(lotes[-1].metric, f"{root}: lote {name}: primary_metric")
        dropped += discarded
    counted = [run for lote in lotes for *_, sample in lote.samples() for run in sample.runs]
    return Study(counted, root, lotes, sorted(dropped), list(attempts))
