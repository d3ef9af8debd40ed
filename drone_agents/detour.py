"""Remembers the side on which an obstacle is being passed, since a swap undoes the way made."""

import math

from drone_agents.contract import Situation
from drone_agents.evasion import OPEN_FACTOR, Outlook
from drone_agents.sectors import towards
from drone_core.geometry import Array, level_distance

GAIN_M = 3.0  # nearer to the waypoint than the obstacle has allowed so far
PASSED_M = 8.0


class Detour:
    def __init__(self) -> None:
        self._side = 0
        self._index = -1
        self._closest_m = math.inf

    def side(self, now: Situation) -> int:
        """Zero when no obstacle has been met, or once it is behind."""
        passed = self._gain_m(now.pose.position, now) > PASSED_M
        if passed or now.guidance.waypoint_index != self._index:
            self._side, self._closest_m = 0, math.inf
        return self._side

    def keep(self, side: int, now: Situation) -> None:
        self.side(now)
        self._side, self._index = side, now.guidance.waypoint_index
        distance_m = level_distance(now.pose.position, now.guidance.waypoint)
        self._closest_m = min(self._closest_m, distance_m)

    def allows(self, side: int, point: Array, now: Situation) -> bool:
        """The other side is worth taking only to a point beyond the obstacle."""
        return self.side(now) != -side or self._gain_m(point, now) > GAIN_M

    def choose_side(self, outlook: Outlook) -> int:
        """The side for an evasion, which it then keeps."""
        now, side = outlook.now, outlook.better_side()
        heading = now.pose.yaw_deg + side * outlook.opening(side)
        point = now.pose.position + OPEN_FACTOR * outlook.near_m * towards(heading)
        if not self.allows(side, point, now) and outlook.opening(-side) < 180:
            side = -side
        self.keep(side, now)
        return side

    def _gain_m(self, point: Array, now: Situation) -> float:
        return self._closest_m - level_distance(point, now.guidance.waypoint)
