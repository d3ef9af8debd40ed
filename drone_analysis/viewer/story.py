"""What the viewer's page is told about a run."""

from typing import Any

import numpy as np

from drone_analysis import palette
from drone_analysis.run.cycle_table import cycle_table, plain
from drone_analysis.run.flight import Flight
from drone_analysis.run.metrics import Measurements
from drone_analysis.run.spans import Consultation, sets_subgoal
from drone_core.decision import EventKind

QUIET_CYCLES = 10  # a manoeuvre is an event if it follows this many without one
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
        "planned": planned.route.tolist() if planned else [],
        "events": sorted(_events(measured), key=lambda event: event["row"]),
        "queries": [_query(flight, query) for query in measured.queries],
        "colours": palette.ROUTES,
    }


def ending(flight: Flight) -> str:
    """One sentence on how the run ended."""
    when = f"{flight.t[-1]:.1f} s"
    if flight.end.reason == "success":
        return f"Reached {flight.mission.label(flight.leg[-1])}, the last waypoint, in {when}."
    detail = flight.end.detail.strip().rpartition("\n")[2]
    last = flight.decision.messages[-1]
    where = f"{last.dist_to_wp_m:.0f} m from {flight.mission.label(flight.leg[-1])}"
    cause = f" {'Contact' if flight.end.reason == 'collision' else 'Cause'}: {detail}"
    return f"Ended at {when}, {where}, during {last.action}.{cause if detail else ''}"


def _events(measured: Measurements) -> list[dict[str, Any]]:
    flight = measured.flight
    gains = {goal.row: goal.progress_m for goal in measured.subgoals}
    found = []
    for row, event in flight.events:
        if sets_subgoal(event):
            origin = f"scan, {event.label}" if event.kind == EventKind.SCAN else event.kind
            text = f"{origin}; gains {gains[row]:z.0f} m within 20 s"
            found.append((row, "subgoal", text))
        elif event.kind != EventKind.STRATEGIC:  # the rest of those are told with their query
            found.append((row, event.kind, event.label))
    actions = flight.decision["action"]
    busy = np.flatnonzero(flight.manoeuvring)
    quiet = flight.spec.settings.run.cycles(QUIET_CYCLES)
    for row in busy[np.diff(busy, prepend=-quiet - 1) > quiet].tolist():
        found.append((row, "manoeuvre", str(actions[row])))
    found.append((len(flight.t) - 1, "end" if measured.success else "failure", flight.end.reason))
    return [{"row": row, "kind": kind, "text": text} for row, kind, text in found]


def _query(flight: Flight, consultation: Consultation) -> dict[str, Any]:
    query, answer = consultation.query, consultation.answer
    views = [
        {"free": view.free.tolist(), "depth": plain(view.depth_m.round(1)), "scene": view.scene}
        for view in (answer.views if answer else ())
    ]
    goal = query.goal_distance_m, query.goal_azimuth_deg, query.goal_elevation_deg
    return {
        "id": query.id,
        "kind": query.kind,
        "row": consultation.asked,
        "settled": consultation.settled,
        "outcome": consultation.outcome,
        "frames": flight.rows_at(query.frame_stamps_ns).tolist(),
        "goal": [query.goal_label, *plain(np.array(goal))],
        "views": views,
        "answer": answer
        and {
            **{key: getattr(answer, key) for key in ("status", "source", "prompt", "raw")},
            "latency": round(answer.latency_ms, 1),
        },
    }
