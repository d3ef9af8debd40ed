"""One lote as the user asked for it: its runs, their order, and the specification of each."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from drone_agents.registry import parse_cell, resolve_cell
from drone_core.errors import InputError
from drone_core.experiment.design import Cell, Design, Level, Lote
from drone_core.mission import find_mission
from drone_core.run_spec import RunSpec
from drone_core.settings import Settings, flatten
from drone_runner.batches import outside
from drone_runner.batches.venue import WORLD_FACTOR, Venue, generate_venue, is_setting, load_venue
from drone_runner.batches.version import Version
from drone_sim.backend import backend_class, backend_for, supplied

Levels = tuple[tuple[str, Level], ...]


@dataclass(frozen=True)
class Slot:
    """A point of the design, which one whole run fills."""

    scenario: str
    levels: Levels
    cell: Cell
    seed: int

    @property
    def place(self) -> Path:
        """The folder, within the lote's, that holds this cell's seeds."""
        levels = ",".join(f"{name}={level}" for name, level in self.levels)
        parts = [self.scenario, levels, self.cell.arm, self.cell.strategy or "none"]
        return Path(*(re.sub(r"[^\w.=,+-]|^\.", "_", part) for part in parts if part))

    def __str__(self) -> str:
        levels = (f"{name}={level}" for name, level in self.levels)
        return " ".join([*levels, str(self.cell), f"seed {self.seed}"])


@dataclass(frozen=True)
class Choices:
    """What the command line adds to the design."""

    overrides: Mapping[str, Any] = field(default_factory=dict)
    cells: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    world: str | None = None
    pilot: bool = False


class Batch:
    def __init__(self, design: Design, lote: Lote, file: Path, choices: Choices) -> None:
        self.design, self.lote, self.choices = design, lote, choices
        self.origin = f"{file}: lote {lote.name}"
        self._folder = file.parent
        self._resolve = partial(resolve_cell, locate=self.locate)
        self.cells = tuple(dict.fromkeys(map(self._resolve, choices.cells or lote.cells)))
        self.seeds = tuple(dict.fromkeys(choices.seeds or lote.seeds))
        self.settings = self._base_settings()
        self.manifests = self._find_manifests(file)
        self.notes: list[str] = []  # for the report
        self.venues: dict[tuple[str, Levels], Venue] = {}
        # The cells of a seed fly one after another, so one generated world serves them all.
        self._generated = lru_cache(maxsize=4)(self._generate)

    @property
    def folder_name(self) -> str:
        numbered = self.lote.name.isdecimal()
        return f"lote{self.lote.name}_{self.scenarios[0]}" if numbered else f"lote_{self.lote.name}"

    @property
    def scenarios(self) -> list[str]:
        return self.lote.scenario_names

    @property
    def conditions(self) -> list[tuple[str, Levels]]:
        """Every scenario with every combination of the factors' levels."""
        factors = [[(name, level) for level in ls] for name, ls in self.lote.factors.items()]
        return list(itertools.product(self.scenarios, itertools.product(*factors)))

    def __len__(self) -> int:
        return self.lote.conditions * len(self.cells) * len(self.seeds)

    def locate(self, name: str) -> str:
        """A path starts where it was written: at the experiment file, or in the working folder."""
        typed = {
            *(parse_cell(text).arm for text in self.choices.cells),
            *self.choices.overrides.values(),
        }
        folders = (Path(), self._folder) if name in typed else (self._folder, Path())
        return outside.locate(name, *folders)

    def slots(self) -> Iterator[Slot]:
        """Seed by seed, rotating the cells, so that a simulator's drift falls on all alike."""
        for turn, seed in enumerate(self.seeds):
            first = turn % len(self.cells)
            for scenario, levels in self.conditions:
                for cell in self.cells[first:] + self.cells[:first]:
                    yield Slot(scenario, levels, cell, seed)

    def check(self) -> None:
        """Loads all that the runs will need, so that bad input is refused before any flies."""
        for named in {cell for pair in self.lote.comparisons for cell in pair}:
            if self._resolve(named) not in map(self._resolve, self.lote.cells):
                raise InputError(f"{self.origin}: comparisons: '{named}' is not among the cells")
        for scenario, levels in self.conditions:
            settings = self.settings_at(levels)
            if self.manifests:
                manifest = self.manifests[scenario]
                self.venues[scenario, levels] = load_venue(
                    manifest, settings, self.choices.world, dict(levels)
                )
            elif (
                not settings.simulator.known_geometry
                or self.choices.world
                or self.settings.plan.mode != "off"
            ):
                raise InputError(
                    f"{self.origin}: generates its worlds, which rules out "
                    "--world, --route-plan and a simulator with levels of its own"
                )
            else:
                self._generated(levels, self.seeds[0])
        for venue in self.venues.values():
            labels = {waypoint.label for waypoint in venue.mission.waypoints}
            for label in set(self.lote.pilot.reach if self.lote.pilot else ()) - labels:
                raise InputError(f"{self.origin}: pilot: {venue.manifest} has no '{label}'")
        self._check_places()
        self._check_spawns()

    def _check_places(self) -> None:
        """Or one would be taken for the other's finished run. Windows' disks ignore case."""
        places: dict[str, Slot] = {}
        for (scenario, levels), cell in itertools.product(self.conditions, self.cells):
            slot = Slot(scenario, levels, cell, self.seeds[0])
            if (other := places.setdefault(str(slot.place).lower(), slot)) is not slot:
                raise InputError(
                    f"{self.origin}: {other} and {slot} would share a folder; rename one"
                )

    def _check_spawns(self) -> None:
        for slot in self.slots() if self.manifests else ():
            settings, world = self.settings_at(slot.levels), self.venue(slot).world
            if settings.run.seed_jitter and world:
                backend_for(settings, world).spawn(self.spec(slot, Version({})).noise_key)

    def settings_at(self, levels: Levels) -> Settings:
        changes = {name: level for name, level in levels if is_setting(name)}
        return (
            self.settings.changed(changes, f"{self.origin}: factors") if changes else self.settings
        )

    def venue(self, slot: Slot) -> Venue:
        if self.manifests:
            return self.venues[slot.scenario, slot.levels]
        return self._generated(slot.levels, slot.seed)

    def spec(self, slot: Slot, version: Version, session: str = "") -> RunSpec:
        venue = self.venue(slot)
        return RunSpec(
            lote=self.lote.name,
            pilot=self.choices.pilot,
            scenario=slot.scenario,
            arm=slot.cell.arm,
            strategy=slot.cell.strategy,
            default_strategy=self._resolve(slot.cell.arm).strategy,
            seed=slot.seed,
            factors=dict(slot.levels),
            mission=venue.mission,
            planned_mission=venue.planned,
            world_name=venue.world_name,
            world_chosen=self._chooses_world(venue),
            world=venue.world_data,
            shortest_path_m=venue.shortest_path_m,
            settings=self.settings_at(slot.levels),
            simulator_defaults=flatten(backend_class(self.settings.run.sim).defaults),
            design=self.design,
            code_version=str(version),
            git_commit=version.git_commit,
            session=session,
            notes=tuple(self.notes),
        )

    def _chooses_world(self, venue: Venue) -> bool:
        if not self.choices.world or not venue.manifest:
            return False
        named = venue.manifest.parent / (venue.mission.world or "")
        return Path(self.choices.world).resolve() != named.resolve()

    def _base_settings(self) -> Settings:
        overrides = self.choices.overrides
        for name in overrides.keys() & self.lote.factors.keys():
            raise InputError(f"{self.origin}: {name} is a factor, so it cannot also be set")
        for name in {"run.sim", "run.realtime", "plan.mode"} & self.lote.factors.keys():
            raise InputError(f"{self.origin}: factors: {name} must be the same for a whole lote")
        declared = Settings().changed(self.lote.settings, f"{self.origin}: settings")
        for sim, values in self.lote.settings_by_simulator.items():
            declared.changed(values, f"{self.origin}: {sim}_settings")
        on_top = self.lote.settings_by_simulator.get(overrides.get("run.sim", declared.run.sim), {})
        settings = supplied(flatten(self.lote.settings) | flatten(on_top) | flatten(overrides))
        idle = ("simulator.", *settings.idle_sections)
        if not settings.simulator.known_geometry:
            idle += (WORLD_FACTOR,)
        for name in (name for name in self.lote.factors if name.startswith(idle)):
            raise InputError(f"{self.origin}: factors: {name} does nothing on {settings.run.sim}")
        return settings

    def _find_manifests(self, file: Path) -> dict[str, Path]:
        paths = [find_mission(name, file.parent) for name in self.lote.scenarios]
        if len({path.stem for path in paths}) < len(paths):
            raise InputError(f"{self.origin}: scenarios: two files have the same name")
        return {path.stem: path for path in paths}

    def _generate(self, levels: Levels, seed: int) -> Venue:
        seed = self.lote.world_seed(seed, dict(levels))
        try:
            return generate_venue(
                self.lote.generate or {}, seed, self.settings_at(levels), dict(levels)
            )
        except InputError as error:
            raise InputError(f"{self.origin}: {error}") from error
