"""Keeps the mission's books for a node of the user's that publishes nothing but /cmd_vel."""

import math
from dataclasses import replace

from drone_core.arrival import SLACK_M, Arrivals
from drone_core.decision import Action, Decision, Route
from drone_core.mission import Mission
from drone_core.vehicle_records import Telemetry


class StandIn:
    """Goes by odometry, as an agent does, so the referee still has the last word."""

    def __init__(self, mission: Mission | None, acceptance_m: float) -> None:
        self._mission = mission
        self._arrivals = Arrivals(mission, acceptance_m - SLACK_M) if mission else None

    def decision(self, cycle: int, telemetry: Telemetry) -> Decision:
        blank = Decision(telemetry.stamp_ns, cycle, Route.REACTIVE, Action.FOLLOW, "OWN_NODE")
        if not self._mission or not self._arrivals:
            return blank
        self._arrivals.follow(telemetry.pose.position)
        index = min(self._arrivals.count, len(self._mission.waypoints) - 1)
        waypoint = self._mission.waypoints[index].position
        return replace(
            blank,
            wp_index=index,
            wp_label=self._mission.label(index),
            dist_to_wp_m=math.dist(telemetry.pose.position, waypoint),
            target=waypoint,
            completed=self._arrivals.complete,
        )
