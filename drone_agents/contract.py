"""What the agent is given in a cycle, and what it gives back."""

from dataclasses import dataclass

from drone_core.camera import Camera, Frame
from drone_core.decision import Decision
from drone_core.field import ObstacleField
from drone_core.judgment import Judgment, Query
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
