"""One cycle of any arm: track, guide, let the arm choose, and drive."""

import contextlib
import math
import traceback
from functools import cached_property
from types import UnionType

from drone_agents.actions import action_to_command
from drone_agents.ceiling import CeilingDetector
from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Observation, Output, Situation
from drone_agents.governor import Governor
from drone_agents.guidance import Guide
from drone_agents.motor import Motor
from drone_agents.registry import arm_class
from drone_agents.stall import Stall
from drone_core.decision import Action, Decision, Event, EventKind, Route
from drone_core.design import Cell
from drone_core.field import FieldSource
from drone_core.judgment import Judgment
from drone_core.mission import Mission
from drone_core.settings import Settings
from drone_core.surroundings import Surroundings
from drone_core.vehicle_records import Command

HOVER = Choice(Action.BRAKE)
DEGRADED = Choice(Action.BRAKE, Route.DEGRADED)
OPEN_AIR = Surroundings()
CHOICE_TYPES: dict[str, type | UnionType] = {
    "action": Action,
    "route": Route,
    "command": Command | None,
    "room": Surroundings | None,
}


class Pilot:
    def __init__(self, mission: Mission, settings: Settings, cell: Cell) -> None:
        self._settings = settings
        self._arm_class = arm_class(cell.arm)
        self.needs_frames = self._arm_class.needs_frames
        self._cockpit = Cockpit(mission, settings, cell.strategy)
        self._tracker = self._cockpit.tracker
        self._guide = Guide(self._tracker, settings)
        self._ceiling = CeilingDetector(settings)
        self._governor = Governor(settings)
        self._motor = Motor(settings, self._tracker.highest_m)
        self._wanted = self._executed = Command()
        self._unread: tuple[Judgment, ...] = ()
        with contextlib.suppress(Exception, SystemExit):
            _ = self._arm  # now, since an arm that loads a model would stall a cycle

    @cached_property
    def _arm(self) -> Arm:
        """If building fails, the first cycle tries again, and the failure counts against it."""
        return self._arm_class(self._cockpit)

    def step(self, observation: Observation) -> Output:
        self._unread += observation.judgments
        if not observation.telemetry.valid or observation.field.source is FieldSource.DEGRADED:
            return self._hover_degraded(observation)
        now = self._situation(observation)
        error = ""
        try:
            choice = self._choose(now)
        except (Exception, SystemExit):  # it may be the user's code, so anything may be raised
            choice, error = HOVER, traceback.format_exc()
        return self._output(now, choice, self._drive(choice, now), now.stall, error)

    def _hover_degraded(self, observation: Observation) -> Output:
        telemetry, field = observation.telemetry, observation.field
        self._governor.cap(FieldSource.DEGRADED, Action.BRAKE, 0.0)
        self._wanted = self._executed = Command()
        if telemetry.valid:  # a stale pose can hold no position
            self._executed, _ = self._motor.drive(Command(), telemetry, field.surroundings)
        return self._output(observation, DEGRADED, math.nan, Stall())

    def _situation(self, observation: Observation) -> Situation:
        telemetry, field, tracker = observation.telemetry, observation.field, self._tracker
        position = telemetry.pose.position
        if (reached := tracker.advance(position)) is not None:
            self._cockpit.report(Event(EventKind.WAYPOINT, reached))
        above_m = field.surroundings.above_m
        ceiling_z = self._ceiling.update(position, self._wanted, self._executed, above_m)
        if ceiling_z is not None:
            tracker.found_ceiling(ceiling_z)
        judgments, self._unread = self._unread, ()
        return Situation(
            observation.cycle,
            telemetry,
            field,
            observation.camera,
            judgments,
            observation.frame,
            guidance=self._guide.steer(telemetry),
            stall=self._cockpit.stall_detector.update(telemetry, field, self._executed, tracker),
        )

    def _choose(self, now: Situation) -> Choice:
        if self._tracker.completed:
            return HOVER
        if not self._settings.flight.avoidance:
            return Choice(room=OPEN_AIR)
        self._arm.observe(now)
        return Choice(state="TAKEOFF") if self._tracker.takeoff else _checked(self._arm.decide(now))

    def _drive(self, choice: Choice, now: Situation) -> float:
        """Works out the command, and returns the speed cap that held it back, or NaN."""
        if choice.action in (Action.CLIMB, Action.DESCEND):
            self._tracker.keep_height(descending=choice.action is Action.DESCEND)
        elif choice.command or choice.action not in (Action.FOLLOW, Action.BRAKE):
            self._tracker.leave_line()
        cap = self._governor.cap(now.field.source, choice.action, self._executed.vx)
        if choice.command or not self._settings.flight.avoidance:
            cap = math.inf
        self._wanted = choice.command or action_to_command(choice, now, self._settings)
        room = choice.room or now.field.surroundings
        self._executed, cap = self._motor.drive(self._wanted, now.telemetry, room, cap)
        return cap

    def _output(
        self, observation: Observation, choice: Choice, cap: float, stall: Stall, error: str = ""
    ) -> Output:
        tracker, telemetry = self._tracker, observation.telemetry
        events, query = self._cockpit.collect()
        decision = Decision(
            stamp_ns=telemetry.stamp_ns,
            cycle=observation.cycle,
            route=choice.route,
            action=choice.action,
            state=choice.state,
            wp_index=tracker.index,
            wp_label=tracker.label,
            dist_to_wp_m=math.dist(telemetry.pose.position, tracker.waypoint),
            target=tracker.target,
            has_subgoal=tracker.has_subgoal,
            takeoff=tracker.takeoff,
            speed_cap=cap,
            ceiling_z=tracker.ceiling_z,
            stopped_cycles=stall.stopped_cycles,
            no_progress_cycles=stall.no_progress_cycles,
            imu_contact=stall.imu_contact,
            blind_wall=stall.blind_wall,
            events=events,
            completed=tracker.completed,
            error=error,
        )
        return Output(self._executed, decision, query)


def _checked(choice: object) -> Choice:
    """A faulty choice must fail here, as the arm's error, and not later as ours."""
    if not isinstance(choice, Choice):
        raise TypeError(f"decide must return a Choice, not {type(choice).__name__}")
    for name, kind in CHOICE_TYPES.items():
        if not isinstance(value := getattr(choice, name), kind):
            raise TypeError(f"Choice.{name} cannot be {value!r}")
    numbers = {"heading_deg": choice.heading_deg or 0.0, **vars(choice.command or Command())}
    for name, number in numbers.items():
        if not math.isfinite(number):
            raise ValueError(f"the {name} of a Choice must be finite, not {number}")
    return choice
