"""The route metrics of anyone's track."""

from dataclasses import replace
from typing import Any

import numpy as np

from drone_analysis.tracks import route
from drone_analysis.tracks.laps import place
from drone_analysis.tracks.track import ENU, NED, IdealRoute, Track
from drone_core.arrival import arrivals_of
from drone_core.errors import InputError
from drone_core.geometry import Array

_GROUND_M = 1.0


def in_frame_of(
    ideal: IdealRoute, track: Track, track_frame: str | None = None, route_frame: str | None = None
) -> Track:
    """The frames that are given overrule those of the forms. One that is unknown is the other's."""
    own, wanted = track_frame or track.frame, route_frame or ideal.frame
    if own == ENU and not wanted and _side(ideal.line.points) < 0 <= _side(track.points):
        wanted = NED  # no ENU route is flown under the ground
    if own and wanted and own != wanted:
        form = f"{track.form}, turned from {own.upper()} to {wanted.upper()}"
        track = replace(track, form=form, points=track.points[:, [1, 0, 2]] * [1, 1, -1])
    if _side(track.points) * _side(ideal.line.points) < 0 and not (track_frame and route_frame):
        raise InputError(
            f"{track.path}: z: read as {track.form}, it points the other way than the route's; "
            "give --track-frame and --route-frame, each ned or enu"
        )
    return track


def measure_track(
    track: Track,
    ideal: IdealRoute,
    corridor_m: float = route.CORRIDOR_M,
    gap_s: float = route.EVENT_GAP_S,
    window_m: float = route.WINDOW_M,
) -> dict[str, Any]:
    """A count is None when the track does not bring the column that it needs."""
    along, start, closed = place(ideal, track.points, window_m)
    arrived = False
    if mission := ideal.mission:
        along = route.allow_take_off(along, mission, track.points)
        arrived = arrivals_of(track.points, mission, track.acceptance_m).complete
    along, length = along._replace(progress=along.progress - start), float(ideal.s[-1])
    laps = float(along.progress[-1]) / length
    t, outside = track.t, along.deviation > corridor_m
    contact = np.zeros(len(t), bool) if track.collision is None else track.collision
    invading = outside if track.lane_invasion is None else track.lane_invasion
    near_misses = None
    if track.clearance is not None and not np.isnan(track.clearance).all():
        near_misses = route.count_misses(t, track.clearance < route.NEAR_MISS_M, contact, gap_s)
    return {
        **route.route_metrics(t, along, length, arrived or laps >= 1),
        **({} if len(t) > 1 else {"avg_speed": None}),
        "late_start_m": start,
        "laps": laps if closed else None,
        "duration_s": float(t[-1] - t[0]),
        "path_length_m": route.Polyline(track.points).length,
        "collisions": None if track.collision is None else route.count_events(t, contact, gap_s),
        "near_misses": near_misses,
        "lane_invasions": route.count_events(t, invading, gap_s),
        "corridor_excursions": route.count_events(t, outside, gap_s),
        "read_as": track.form,
        "rows_skipped": track.skipped,
    }


def _side(points: Array) -> int:
    """1 if they leave the ground only towards +z, -1 if only towards -z, else 0."""
    return int(points[:, 2].max() > _GROUND_M) - int(points[:, 2].min() < -_GROUND_M)
