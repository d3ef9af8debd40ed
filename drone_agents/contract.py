"""What the agent is given in a cycle and what it gives back, and the contract of an arm."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from drone_agents.cockpit import Cockpit
from drone_agents.control.guidance import Guidance
from drone_agents.control.stall import Stall
from drone_core.camera import Camera, Frame
from drone_core.decision import Action, Decision, Route
from drone_core.field import ObstacleField
from drone_core.files.documents import Document
from drone_core.geometry import Pose
from drone_core.judgment import Judgment, Query
from drone_core.surroundings import Surroundings
from drone_core.vehicle_records import Command, Telemetry


@dataclass(frozen=True, eq=False)
class Observation:
    cycle: int
    telemetry: Telemetry
    field: ObstacleField
    camera: Camera
    judgments: tuple[Judgment, ...] = ()  # the answers that arrive in this cycle
    frame: Frame | None = None  # only for an arm that asks for frames


@dataclass(frozen=True, eq=False)
class Output:
    command: Command
    decision: Decision
    query: Query | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Situation(Observation):
    """All that an arm knows in a cycle."""

    guidance: Guidance
    stall: Stall

    @property
    def pose(self) -> Pose:
        return self.telemetry.pose

    @property
    def time_s(self) -> float:
        return self.telemetry.stamp_ns / 1e9

    def answer(self, query_id: int) -> Judgment | None:
        """The answer to that query, if this is the cycle in which it arrives."""
        return next((each for each in self.judgments if each.query_id == query_id), None)


@dataclass(frozen=True, eq=False)
class Choice:
    """What an arm wants done in this cycle. The motor stage may slow it, and never redirects it."""

    action: Action = Action.FOLLOW
    route: Route = Route.REACTIVE  # the rule that decided, for the logs
    state: str = ""  # likewise, in the arm's own words
    heading_deg: float | None = None  # the yaw at which an evasion, turn or scan stops turning
    command: Command | None = None  # a velocity of the arm's own, in place of the action's
    room: Surroundings | None = None  # for the motor stage to keep to, in place of the field's


class Arm(ABC):
    """A policy. One is built for each flight, and must act on nothing but what it is given."""

    needs_frames: ClassVar[bool] = False
    strategies: ClassVar[tuple[str, ...]] = ()  # ways out of a deadlock; the first is the default
    asks_slow_loop: ClassVar[bool] = True  # False spares its flights the loading of a source

    class Parameters(Document):
        """A subclass declares fields with defaults. Each is then the setting `arm.NAME`."""

    def __init__(self, cockpit: Cockpit) -> None:
        self.cockpit = cockpit

    @cached_property
    def parameters(self) -> Any:
        return self.Parameters.model_validate(self.cockpit.settings.arm.model_dump())

    def observe(self, now: Situation) -> None:  # noqa: B027 - optional
        """Called before `decide`, and in take-off too: the place to read answers and to ask."""

    @abstractmethod
    def decide(self, now: Situation) -> Choice:
        """Called in each cycle after take-off that has a frame and telemetry."""
