"""Remembers the obstacle being passed, and on which side, since a swap undoes the way made."""

import math

import numpy as np

from drone_agents.behaviours.free_space import OPEN_FACTOR, Outlook
from drone_agents.behaviours.sectors import towards
from drone_agents.contract import Situation
from drone_core.geometry import Array, bearing_degrees

BEYOND_M = 2.0  # past the obstacle's front, which is uneven and not exactly known
GAP_M = 5.0  # how far in past it an opening must lead
TURNS_BACK_DEG = 135  # a side that opens only so far round is a dead end


class Detour:
    """Depth is measured along the way to the waypoint as it lay when the obstacle was met."""

    def __init__(self) -> None:
        self._side = 0
        self._index = -1
        self._axis = np.zeros(3)
        self._front_m = -math.inf

    def side(self, now: Situation) -> int:
        """Zero when no obstacle has been met, or once its front is behind."""
        if self._past_m(now.pose.position) > BEYOND_M or now.guidance.waypoint_index != self._index:
            self._side, self._front_m = 0, -math.inf
        return self._side

    def keep(self, side: int, outlook: Outlook) -> None:
        now = outlook.now
        if not self.side(now):
            self._axis = _to_waypoint(now)
        self._side, self._index = side, now.guidance.waypoint_index
        front = _ahead(outlook, min(outlook.free_to_waypoint_m, outlook.near_m))
        self._front_m = max(self._front_m, float(front @ self._axis))

    def allows(self, side: int, point: Array, now: Situation) -> bool:
        """The other side is worth taking only to a point beyond the obstacle's front."""
        return self.side(now) != -side or self._past_m(point) > BEYOND_M

    def way_is_open(self, outlook: Outlook) -> bool:
        """Whether the straight way to the waypoint now leads in past the obstacle."""
        free_m = outlook.free_to_waypoint_m
        gets_in = not self.side(outlook.now) or self._past_m(_ahead(outlook, free_m)) > GAP_M
        return gets_in and free_m > OPEN_FACTOR * outlook.near_m

    def choose_side(self, outlook: Outlook) -> int:
        """The side for an evasion, which it then keeps."""
        now, side = outlook.now, outlook.better_side()
        heading = now.pose.yaw_deg + side * outlook.opening(side)
        point = now.pose.position + OPEN_FACTOR * outlook.near_m * towards(heading)
        if not self.allows(side, point, now) and outlook.opening(-side) <= TURNS_BACK_DEG:
            side = -side
        self.keep(side, outlook)
        return side

    def _past_m(self, point: Array) -> float:
        return float(point @ self._axis) - self._front_m


def _to_waypoint(now: Situation) -> Array:
    return towards(bearing_degrees(now.pose.position, now.guidance.waypoint))


def _ahead(outlook: Outlook, distance_m: float) -> Array:
    return outlook.now.pose.position + distance_m * _to_waypoint(outlook.now)
