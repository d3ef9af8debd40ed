"""What spans cycles: a query and its fate, a deadlock and its way out, a sub-goal and its gain."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drone_analysis.run.flight import Flight
from drone_core.decision import EventKind
from drone_core.judgment import JudgmentStatus

PROGRESS_HORIZON_S = 20.0
PENDING = "pendiente"  # the run ended first
TOO_OLD = "vencida"


@dataclass(frozen=True, eq=False)
class Consultation:
    query: Any
    answer: Any | None
    asked: int  # rows
    settled: int | None  # where the arm got the answer or gave it up
    outcome: str
    latency_ms: float | None  # on the simulator's clock, until the arm was handed the answer

    @property
    def status(self) -> str:
        return self.answer.status if self.answer else ""

    @property
    def timeout(self) -> bool:
        return self.outcome == TOO_OLD or JudgmentStatus.NO_REPLY in (self.status, self.outcome)

    @property
    def fallback(self) -> bool:
        """An answer came, and could not be read."""
        return self.status in (JudgmentStatus.MALFORMED, JudgmentStatus.TRUNCATED)


@dataclass
class Deadlock:
    row: int
    signal: str
    scan: str = ""  # how its scan ended, if one did
    scan_cycles: int = 0  # none if the scan was refused
    resolved_by_scan: bool = False
    escape: str = ""


@dataclass(frozen=True)
class Subgoal:
    row: int
    origin: str  # strategic or scan
    progress_m: float


def sets_subgoal(event: Any) -> bool:
    has_point = bool(np.isfinite(event.point).all())
    return has_point and event.kind in (EventKind.STRATEGIC, EventKind.SCAN)


def consultations(flight: Flight) -> list[Consultation]:
    answers = {answer.query_id: answer for answer in flight.judgments.messages}
    decisions = enumerate(flight.decision.messages)
    fates = {int(id_): (row, "") for row, d in decisions for id_ in d.judgment_ids}
    handed = {id_: row for id_, (row, _) in fates.items()}
    for row, event in reversed(flight.events):
        fates[event.query_id] = row, event.label
    found = []
    asked_in = flight.rows_at(flight.queries.stamps).tolist()
    for query, asked in zip(flight.queries.messages, asked_in, strict=True):
        answer = answers.get(query.id)
        settled, outcome = fates.get(query.id, (None, PENDING))
        outcome = outcome or (answer.status if answer else JudgmentStatus.NO_REPLY.value)
        waited_ms = (
            1000 * (flight.t[handed[query.id]] - flight.t[asked]) if query.id in handed else None
        )
        found.append(Consultation(query, answer, asked, settled, outcome, waited_ms))
    return found


def deadlocks(flight: Flight) -> list[Deadlock]:
    found: list[Deadlock] = []
    for row, event in flight.events:
        if event.kind == EventKind.DEADLOCK:
            found.append(Deadlock(row, event.label))
        elif event.kind == EventKind.SCAN and found:
            found[-1].scan, found[-1].scan_cycles = event.label, row - found[-1].row
            found[-1].resolved_by_scan = sets_subgoal(event)
        elif event.kind == EventKind.ESCAPE and found:
            found[-1].escape = event.label
    return found


def subgoals(flight: Flight) -> list[Subgoal]:
    return [
        Subgoal(row, event.kind, _progress_after(flight, row))
        for row, event in flight.events
        if sets_subgoal(event)
    ]


def _progress_after(flight: Flight, row: int) -> float:
    """Metres gained on the mission's waypoint in 20 s, or until it is reached or the run ends."""
    horizon = np.searchsorted(flight.t, flight.t[row] + PROGRESS_HORIZON_S)
    reached = np.searchsorted(flight.leg, flight.leg[row], side="right")
    later = min(horizon, reached, len(flight.t) - 1)
    waypoint = flight.mission.waypoints[flight.leg[row]].position
    before, after = np.linalg.norm(flight.position[[row, later]] - waypoint, axis=1)
    return float(before - after)
