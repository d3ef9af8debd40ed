"""Ideal routes and tracks as files, and the route metrics of anyone's track."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drone_analysis.csv_file import CsvFile, read_csv_file
from drone_analysis.run.flight import load_flight
from drone_analysis.tracks import route, track_time
from drone_analysis.tracks.route import Polyline
from drone_analysis.writing import write_csv
from drone_core.arrival import arrivals_of
from drone_core.errors import InputError
from drone_core.files.outputs import writing_file
from drone_core.geometry import Array
from drone_core.mission import Mission, load_mission
from drone_core.run_spec import RunFolder
from drone_core.settings.flight import FlightSettings

MAX_COORDINATE_M = 1e8
ROUTE_SPACING_M = 2.0
ACCEPTANCE_M = FlightSettings().acceptance_m
_ALIASES = {
    **dict.fromkeys(track_time.HEADERS, "t"),
    **{name: axis for axis in "xyzs" for name in (f"pos_{axis}", f"{axis}_m")},
    **{name: axis for axis in "xyz" for name in (f"t{axis}", f"p_rs_r_{axis}")},  # TUM, EuRoC
    **dict.fromkeys(["has_collided", "collisions"], "collision"),
    "lane_invasions": "lane_invasion",
}


@dataclass(frozen=True, eq=False)
class IdealRoute:
    line: Polyline
    s: Array  # the file's own measure of each point, from zero; else the distance along the line
    mission: Mission | None = None  # if it is a manifest's


@dataclass(frozen=True, eq=False)
class Track:
    t: Array
    points: Array
    collision: Array | None = None
    lane_invasion: Array | None = None
    clearance: Array | None = None


def load_route(source: Path) -> IdealRoute:
    """From a CSV, a flown run's folder, a manifest or the name of a shipped scenario."""
    s = mission = None
    if (source / "bag").is_dir():
        flown = Polyline(load_flight(RunFolder(source)).position)
        line = Polyline(flown.at(np.append(np.arange(0, flown.length, 0.5), flown.length)))
    elif source.suffix.lower() in ("", ".json", ".yaml", ".yml"):
        mission = load_mission(source)
        line = Polyline(mission.route)
    else:
        table = read_csv_file(source, "xyz", "s", _ALIASES)
        line = Polyline(_points(table))
        s = table.rising("s") if "s" in table.columns else None
    s = line.s if s is None else s - s[0]
    if min(line.length, s[-1]) < 1e-3:
        raise InputError(f"{source}: the route has no length; it needs two different points")
    return IdealRoute(line, s, mission)


def save_route(ideal: IdealRoute, path: Path) -> None:
    """Every corner, and a point at least every 2 m, or 10,000 in all on a longer route."""
    line = ideal.line
    spacing = max(ROUTE_SPACING_M, line.length / 10_000)
    along = np.union1d(line.s, np.arange(0, line.length, spacing))
    columns = np.column_stack([line.at(along), np.interp(along, line.s, ideal.s)]).round(4) + 0.0
    with writing_file(path) as draft:
        write_csv(draft, dict(zip("xyzs", columns.T.tolist(), strict=True)))


def load_track(source: Path, time_unit: str | None = None) -> Track:
    """From a CSV, such as a run's own, or from a run's folder."""
    if (source / "bag").is_dir():
        flight = load_flight(RunFolder(source))
        contact, clearance = flight.truth["contact"], flight.truth["clearance_m"]
        return Track(flight.t, flight.position, contact, None, clearance)
    optional = ("collision", "lane_invasion", "clearance_m")
    table = read_csv_file(source, "txyz", optional, _ALIASES, track_time.UNITS)
    collision, lane_invasion = (
        table.flags(name, required=False) if name in table.columns else None
        for name in ("collision", "lane_invasion")
    )
    gaps = table.numbers("clearance_m", required=False) if "clearance_m" in table.columns else None
    points = _points(table)
    t = track_time.seconds_of(table, points, time_unit)
    return Track(t, points, collision, lane_invasion, gaps)


def measure_track(
    track: Track,
    ideal: IdealRoute,
    corridor_m: float = route.CORRIDOR_M,
    gap_s: float = route.EVENT_GAP_S,
    window_m: float = route.WINDOW_M,
) -> dict[str, Any]:
    """A count is None when the track does not bring the column that it needs."""
    along = route.project(ideal.line, track.points, window_m)
    if ideal.mission:
        along = route.allow_take_off(along, ideal.mission, track.points)
    along = along._replace(progress=np.interp(along.progress, ideal.line.s, ideal.s))
    t, outside = track.t, along.deviation > corridor_m
    contact = np.zeros(len(t), bool) if track.collision is None else track.collision
    invading = outside if track.lane_invasion is None else track.lane_invasion
    arrived = bool(
        ideal.mission and arrivals_of(track.points, ideal.mission, ACCEPTANCE_M).complete
    )
    near_misses = None
    if track.clearance is not None and not np.isnan(track.clearance).all():
        near_misses = route.count_misses(t, track.clearance < route.NEAR_MISS_M, contact, gap_s)
    return {
        **route.route_metrics(t, along, float(ideal.s[-1]), arrived),
        **({} if len(t) > 1 else {"avg_speed": None}),
        "duration_s": float(t[-1] - t[0]),
        "path_length_m": Polyline(track.points).length,
        "collisions": None if track.collision is None else route.count_events(t, contact, gap_s),
        "near_misses": near_misses,
        "lane_invasions": route.count_events(t, invading, gap_s),
        "corridor_excursions": route.count_events(t, outside, gap_s),
    }


def _points(table: CsvFile) -> Array:
    points = np.column_stack([table.numbers(axis) for axis in "xyz"])
    for row, axis in np.argwhere(np.abs(points) > MAX_COORDINATE_M)[:1]:
        table.refuse(row, "xyz"[axis], f"beyond the limit of {MAX_COORDINATE_M:g} m")
    return points
