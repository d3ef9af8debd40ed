"""A flight without ROS: the stages that the nodes call, in the same order, to the same last bit."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Self

from drone_agents.contract import Observation, Output
from drone_agents.pilot import Pilot
from drone_agents.slow_link import SlowLink
from drone_agents.stand_in import StandIn
from drone_core.camera import Frame
from drone_core.experiment.design import Cell
from drone_core.field import ObstacleField
from drone_core.judgment import Judgment, Query
from drone_core.mission import Mission
from drone_core.ros import standard
from drone_core.settings import Settings
from drone_core.vehicle_records import Command, GroundTruth, RunEnd
from drone_perception import estimator
from drone_perception.judge import Judge
from drone_perception.sources import flight_source
from drone_sim.referee import Referee
from drone_sim.vehicle import Reading, Vehicle


class Step(NamedTuple):
    """One whole cycle."""

    observation: Observation
    output: Output
    truth: GroundTruth
    end: RunEnd | None


class SlowLoop:
    """The judge, whose answers come after their seeded delays."""

    def __init__(self, settings: Settings, strategy: str, noise_key: str) -> None:
        self.judge = Judge(settings, strategy, partial(flight_source, settings))
        self._link = SlowLink(settings, strategy, noise_key)

    def ask(self, query: Query, cycle: int) -> None:
        self._link.sent(query, cycle)
        self._link.received(self.judge.answer_from_kept(query))

    def answers(self, cycle: int) -> tuple[Judgment, ...]:
        return self._link.collect(cycle) or ()


class Episode:
    """`reset`, then `step` until one has an `end`; or iterate, which does both.

    With no cell there is no arm, and each step takes a command. A subclass may open other stages.
    """

    def __init__(
        self,
        vehicle: Callable[[], Vehicle],
        settings: Settings,
        mission: Mission | None = None,
        cell: Cell | None = None,
        noise_key: str = "",
    ) -> None:
        self.settings, self.mission, self.cell, self.noise_key = settings, mission, cell, noise_key
        self._open_vehicle = vehicle
        self._stages = contextlib.ExitStack()
        self.close = self._stages.close

    def reset(self) -> None:
        self.close()
        settings, mission = self.settings, self.mission
        self.vehicle = self._open_vehicle()
        self._stages.callback(self.vehicle.close)
        self._camera = standard.camera_as_received(self.vehicle.camera)
        self._perceive = self.open_perception()
        self.pilot = Pilot(mission, settings, self.cell) if mission and self.cell else None
        if self.pilot:
            self._stages.callback(self.pilot.close)
        self._stand_in = StandIn(mission, settings.flight.acceptance_m)
        self._slow_loop = self.open_slow_loop(self.pilot.strategy if self.pilot else "")
        self._stages.callback(self._slow_loop.judge.close)
        self._referee = Referee(settings, mission)
        self._cycle = 0
        self._open: tuple[Reading, Observation] | None = None

    def observe(self) -> Observation:
        """What the next step will act on."""
        return self._open_cycle()[1]

    def step(self, command: Command | None = None) -> Step:
        reading, observation = self._open_cycle()
        self._open = None
        if self.pilot and command is None:
            output = self.pilot.step(observation)
        else:
            decision = self._stand_in.decision(self._cycle, observation.telemetry)
            output = Output(command or Command(), decision)
        if output.query:
            self._slow_loop.ask(output.query, self._cycle)
        received = standard.command_as_received(output.command)
        end = self._referee.close_cycle(self.vehicle, reading, received, output.decision)
        return Step(observation, output, reading.truth, end)

    def open_perception(self) -> Callable[[Frame], ObstacleField]:
        estimator.warm_up()
        return estimator.FieldEstimator(self.settings).update

    def open_slow_loop(self, strategy: str) -> SlowLoop:
        return SlowLoop(self.settings, strategy, self.noise_key)

    def sense(self) -> Reading:
        reading = self.vehicle.sense()
        return dataclasses.replace(reading, telemetry=standard.as_received(reading.telemetry))

    def _open_cycle(self) -> tuple[Reading, Observation]:
        if not self._open:
            self._cycle += 1
            reading = self.sense()
            frame = reading.frame(self._camera)
            self._slow_loop.judge.keep(frame.stamp_ns, partial(reading.frame, self._camera))
            field, answers = self._perceive(frame), self._slow_loop.answers(self._cycle)
            seen = frame if not self.pilot or self.pilot.needs_frames else None
            self._open = (
                reading,
                Observation(self._cycle, reading.telemetry, field, self._camera, answers, seen),
            )
        return self._open

    def __iter__(self) -> Iterator[Step]:
        self.reset()
        with self:
            while not (step := self.step()).end:
                yield step
            yield step

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
