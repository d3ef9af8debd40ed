"""What an arm may do besides choosing an action: set a sub-goal, ask the slow loop, log events."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drone_agents.sectors import angles, body_offset
from drone_agents.stall import StallDetector
from drone_agents.tracker import Tracker
from drone_core.decision import Event, EventKind
from drone_core.geometry import Array, Pose, level_distance
from drone_core.judgment import Query, QueryKind
from drone_core.mission import Mission
from drone_core.settings import Settings
from drone_core.vehicle_records import Telemetry


def query_towards(goal: Array, label: str, pose: Pose, stamp_ns: int) -> Query:
    """The strategic question about one frame, not yet numbered."""
    azimuth, elevation = angles(body_offset(pose, goal))
    return Query(
        stamp_ns=stamp_ns,
        id=0,
        kind=QueryKind.STRATEGIC,
        frame_stamps_ns=(stamp_ns,),
        goal_label=label,
        goal_distance_m=level_distance(pose.position, goal),
        goal_azimuth_deg=azimuth,
        goal_elevation_deg=elevation,
        altitude_m=pose.altitude,
    )


class Cockpit:
    def __init__(self, mission: Mission, settings: Settings, strategy: str) -> None:
        self.mission = mission
        self.settings = settings
        self.strategy = strategy
        self.tracker = Tracker(mission, settings)
        self.stall_detector = StallDetector(settings)
        self._events: list[Event] = []
        self._query: Query | None = None
        self._queries = 0

    def report(self, event: Event) -> None:
        if not isinstance(event, Event) or not isinstance(event.kind, EventKind):
            raise TypeError(f"report takes an Event with an EventKind, not {event!r}")
        if np.shape(event.point) != (3,):
            raise ValueError(f"the point of an Event is three numbers, not {event.point!r}")
        self._events.append(event)

    def ask(
        self,
        telemetry: Telemetry,
        kind: QueryKind = QueryKind.STRATEGIC,
        frame_stamps_ns: Sequence[int] = (),
    ) -> int:
        """Sends frames to the slow loop, by default this cycle's. Returns the query's id."""
        if self._query:
            raise RuntimeError("an arm may ask only once in a cycle")
        self._queries += 1
        stamp_ns, tracker = telemetry.stamp_ns, self.tracker
        self._query = replace(
            query_towards(tracker.waypoint, tracker.label, telemetry.pose, stamp_ns),
            id=self._queries,
            kind=QueryKind(kind),
            frame_stamps_ns=tuple(frame_stamps_ns) or (stamp_ns,),
        )
        return self._queries

    def collect(self) -> tuple[tuple[Event, ...], Query | None]:
        """For the pilot: what was reported and asked in this cycle."""
        collected = tuple(self._events), self._query
        self._events, self._query = [], None
        return collected
