"""A track and an ideal route, whatever file each came from."""

from dataclasses import dataclass
from pathlib import Path

from drone_analysis.tracks.route import Polyline
from drone_core.geometry import Array
from drone_core.mission import Mission
from drone_core.settings.flight import FlightSettings

NED, ENU = "ned", "enu"
MAX_COORDINATE_M = 1e8


@dataclass(frozen=True, eq=False)
class Track:
    path: Path
    form: str  # what it was read as
    t: Array
    points: Array
    frame: str | None = None  # None where the form does not say
    collision: Array | None = None
    lane_invasion: Array | None = None
    clearance: Array | None = None
    skipped: int = 0  # rows that its logger marked as having no position, or no time
    acceptance_m: float = FlightSettings().acceptance_m


@dataclass(frozen=True, eq=False)
class IdealRoute:
    line: Polyline
    s: Array  # the file's own measure of each point, from zero; else the distance along the line
    frame: str | None = None
    mission: Mission | None = None  # if it is a manifest's
