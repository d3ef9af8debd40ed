"""What the viewer's page is told about a run."""

import math
from typing import Any

import numpy as np

from drone_analysis import palette
from drone_analysis.language import _, term
from drone_analysis.run.cycle_table import cycle_table, plain
from drone_analysis.run.flight import Flight
from drone_analysis.run.metrics import Measurements
from drone_analysis.run.spans import sets_subgoal
from drone_analysis.tracks.route import group_events
from drone_core.decision import EventKind
from drone_core.geometry import Array

QUIET_S = 2.1  # a manoeuvre is an event if it follows this long without one
_TOLD_ELSEWHERE = ("slm_", "arm", "scenario", "seed")


def story(measured: Measurements) -> dict[str, Any]:
    flight = measured.flight
    table = cycle_table(flight, measured.along, [])
    planned = flight.spec.planned_mission
    distmin = np.full(len(flight.t), np.nan)
    distmin[measured.distmin_rows] = flight.distmin["dist_m"]
    return {
        "rate": flight.spec.settings.run.loop_hz,
        "cycles": {k: v for k, v in table.items() if not k.startswith(_TOLD_ELSEWHERE)},
        "distmin": plain(distmin),
        "route": flight.spec.mission.route.tolist(),
        "waypoints": flight.mission.points.tolist(),
        "planned": planned.route.tolist() if planned else [],
        "events": sorted(_events(measured), key=lambda event: event["row"]),
        "colours": palette.ROUTES,
    }


def ending(flight: Flight) -> str:
    """One sentence on how the run ended."""
    leg, when = flight.leg[-1], float(flight.t[-1])
    label = flight.mission.label(leg)
    if flight.end.reason == "success":
        return _("Reached {label}, the last waypoint, in {when:.1f} s.", label=label, when=when)
    ended = _(
        "Ended at {when:.1f} s, {away:.0f} m from {label}, during {action}.",
        when=when,
        away=math.dist(flight.position[-1], flight.mission.points[leg]),
        label=label,
        action=flight.decision.messages[-1].action,
    )
    if not (detail := flight.end.detail.strip().rpartition("\n")[2]):
        return ended
    cause = _("Contact") if flight.end.reason == "collision" else _("Cause")
    return f"{ended} {cause}: {detail}"


def onsets(t: Array, manoeuvring: Array) -> list[int]:
    return [int(rows[0]) for rows in group_events(t, manoeuvring, QUIET_S)]


def _events(measured: Measurements) -> list[dict[str, Any]]:
    flight = measured.flight
    gains = {goal.row: goal.progress_m for goal in measured.subgoals}
    found = []
    for row, event in flight.events:
        if sets_subgoal(event):
            origin = term(event.kind) + f", {event.label}" * (event.kind == EventKind.SCAN)
            text = _("{origin}; gains {gain:z.0f} m within 20 s", origin=origin, gain=gains[row])
            found.append((row, "subgoal", text))
        elif event.kind != EventKind.STRATEGIC:  # the rest of those are told with their query
            found.append((row, event.kind, event.label))
    actions = flight.decision["action"]
    found += [(row, "manoeuvre", str(actions[row])) for row in onsets(flight.t, flight.manoeuvring)]
    kind = "end" if measured.success else "failure"
    found.append((len(flight.t) - 1, kind, term(flight.end.reason)))
    return [{"row": row, "kind": kind, "text": text} for row, kind, text in found]
