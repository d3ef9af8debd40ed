"""Runs perception and an arm over a run's recorded frames, to find where they would differ."""

import contextlib
import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from drone_agents.contract import Observation, Output
from drone_agents.pilot import Pilot
from drone_analysis.bag import Bag, Cycle
from drone_core.camera import Frame
from drone_core.decision import Decision
from drone_core.design import Cell
from drone_core.errors import InputError
from drone_core.field import ObstacleField
from drone_core.judgment import Judgment, Query
from drone_core.progress import Progress
from drone_core.ros import topics
from drone_core.ros.records import from_message, to_message
from drone_core.settings import Settings
from drone_core.vehicle_records import Command
from drone_perception.estimator import FieldEstimator, warm_up
from drone_perception.judge import Judge
from drone_perception.sources import flight_source
from drone_runner.campaign.outside import with_locations


class _SlowLoop:
    """A query that the flight also made gets the answer that it got then, in the same cycle."""

    def __init__(self, bag: Bag, settings: Settings, cell: Cell, same_judge: bool) -> None:
        self._recorded = dict(bag.queries()) if same_judge else {}
        self._judge = Judge(settings, cell.strategy, partial(flight_source, settings))
        self.close = self._judge.close
        self._gap = settings.run.cycles(1)
        self._frames: dict[int, Frame] = {}
        self._old: dict[int, Judgment] = {}
        self._new: dict[int, list[Judgment]] = defaultdict(list)

    def answers(self, cycle: Cycle) -> tuple[Judgment, ...]:
        earlier = next(islice(reversed(self._frames.values()), self._gap - 1, None), None)
        # Copies, so that the pictures that perception decodes are not kept.
        earlier = earlier and dataclasses.replace(earlier, earlier=None)
        self._frames[cycle.frame.stamp_ns] = dataclasses.replace(cycle.frame, earlier=earlier)
        old = [self._old.pop(i) for i in cycle.decision.judgment_ids if i in self._old]
        return (*old, *self._new.pop(cycle.decision.cycle, []))

    def ask(self, query: Query, cycle: int) -> None:
        if answer := self._recorded.get(query):
            self._old[query.id] = answer
        else:
            frames = [self._frames.get(stamp) for stamp in query.frame_stamps_ns]
            self._new[cycle + 1].append(self._judge.answer(query, frames))


def first_difference(
    bag: Bag, cell: Cell, settings: Settings, locate: Callable[[str], str]
) -> str | None:
    if not bag.count(topics.FRAME):
        raise InputError(f"{bag.folder.path}: its frames were not recorded (run.record_frames)")
    same_judge = all(
        getattr(settings, s) == getattr(bag.spec.settings, s) for s in ("judge", "vlm")
    )
    settings = with_locations(settings, locate)
    with (
        contextlib.closing(
            Pilot(bag.spec.flown_mission, settings, cell._replace(arm=locate(cell.arm)))
        ) as pilot,
        contextlib.closing(_SlowLoop(bag, settings, cell, same_judge)) as slow_loop,
        Progress(str(cell), bag.count(topics.DECISION), "cycle") as progress,
    ):
        for cycle, output in _rerun(bag, settings, pilot, slow_loop):
            pairs = zip(*map(dataclasses.astuple, (cycle.command, output.command)), strict=True)
            # The bag holds the yaw rate in radians, which costs a last bit on the way back.
            same_command = all(math.isclose(a, b, rel_tol=1e-12) for a, b in pairs)
            if not same_command or cycle.decision.action != output.decision.action:
                return (
                    f"cycle {cycle.decision.cycle} is the first that differs\n"
                    f"  flown:    {_describe(cycle.decision, cycle.command)}\n"
                    f"  replayed: {_describe(output.decision, output.command)}"
                )
            progress.advance()
    return None


def _rerun(
    bag: Bag, settings: Settings, pilot: Pilot, slow_loop: _SlowLoop
) -> Iterator[tuple[Cycle, Output]]:
    warm_up()
    estimator = FieldEstimator(settings)
    for cycle in bag.cycles():
        # Through its message, whose narrower numbers are what the arm saw in flight.
        field = from_message(ObstacleField, to_message(estimator.update(cycle.frame)))
        frame = cycle.frame if pilot.needs_frames else None
        number, answers = cycle.decision.cycle, slow_loop.answers(cycle)
        output = pilot.step(Observation(number, cycle.telemetry, field, bag.camera, answers, frame))
        if output.query:
            slow_loop.ask(output.query, number)
        yield cycle, output


def _describe(decision: Decision, command: Command) -> str:
    return (
        f"{decision.action} ({decision.route}), vx {command.vx:.4g}, vy {command.vy:.4g}, "
        f"vz {command.vz:.4g} m/s, yaw {command.yaw_rate:.4g} °/s {decision.error}".rstrip()
    )
