"""The fast loop's reading of the room ahead, and the sidestep that each arm builds on."""

import math

from drone_agents.contract import Choice, Situation
from drone_agents.motor import in_level_frame
from drone_core.decision import Action, Route
from drone_core.geometry import wrap_degrees
from drone_core.settings import Settings
from drone_core.surroundings import HEADINGS, Surroundings

LEFT, RIGHT = -1, 1
STEP_DEG = 360 // HEADINGS
OPEN_FACTOR = 1.3  # a way out is longer than what blocks, so that evasions do not chatter
FAR_FACTOR = 2.5  # and one this long probably passes the obstacle's edge
MARGIN_DEG = 10


class Outlook:
    """What the level tubes say in one cycle."""

    def __init__(self, now: Situation, room: Surroundings, settings: Settings) -> None:
        self.now, self.room = now, room
        arms, flight = settings.arms, settings.flight
        speed = max(0.0, in_level_frame(now.telemetry.velocity, now.pose).real)
        self.ttc_s = room.free_towards(0.0) / speed if speed else math.inf
        least_m = max(arms.evade_distance_m, flight.standoff_m + 1)
        self.near_m = max(least_m, arms.evade_ttc_s * speed)
        # What lies beyond the place where the target counts as reached is not in the way.
        self._needed_m = now.guidance.distance_m - flight.acceptance_m / 2 + flight.standoff_m
        self._advancing = now.guidance.distance_m > flight.acceptance_m

    @property
    def way_blocked(self) -> bool:
        """Along the heading that guidance wants."""
        free_m = self.room.free_towards(self.now.guidance.bearing_error_deg)
        return self._advancing and free_m < min(self.near_m, self._needed_m)

    @property
    def blocked(self) -> bool:
        """Ahead as well. A wall that the nose only sweeps past in a turn blocks nothing."""
        return self.way_blocked and self.room.free_towards(0.0) < self.near_m

    def opening(self, side: int, factor: float = OPEN_FACTOR) -> float:
        """Degrees from the nose to the first open tube on a side; 180 if there is none."""
        free_m = factor * self.near_m
        turns = range(0, 180, STEP_DEG)
        return next((turn for turn in turns if self.room.free_towards(side * turn) >= free_m), 180)

    def closed(self, within_deg: float) -> bool:
        """Whether neither side opens within an angle."""
        return min(self.opening(LEFT), self.opening(RIGHT)) > within_deg

    def better_side(self) -> int:
        """The side that opens with the least turn, and nearest to the target's direction."""

        def cost(side: int) -> float:
            turn = (self.opening(side) + self.opening(side, FAR_FACTOR)) / 2
            astray = abs(wrap_degrees(side * turn - self.now.guidance.bearing_error_deg))
            return turn + astray / 2

        return min((LEFT, RIGHT), key=cost)


class Sidestep:
    """Turns to one side until the tube ahead is open, and holds that heading for a moment."""

    def __init__(self, settings: Settings) -> None:
        self._hold_s = settings.arms.evade_hold_s
        self._until_s = -math.inf
        self._heading_deg = 0.0
        self._unseen = False
        self.side = 0  # while one is under way

    def start(self, outlook: Outlook, side: int, unseen: bool = False) -> None:
        """From something felt but `unseen`, it turns a right angle whatever the tubes say."""
        self.side, self._unseen = side, unseen
        self._heading_deg = outlook.now.pose.yaw_deg + (90.0 * side if unseen else 0.0)
        self._until_s = outlook.now.time_s + self._hold_s

    def stop(self) -> None:
        self.side = 0

    def step(self, outlook: Outlook, route: Route, state: str = "") -> Choice | None:
        """This cycle of it, or None when none is under way."""
        now = outlook.now
        if now.time_s > self._until_s or not (outlook.way_blocked or self._unseen):
            self.stop()
        if not self.side:
            return None
        turn_left = wrap_degrees(self._heading_deg - now.pose.yaw_deg)
        if outlook.room.free_towards(turn_left) < outlook.near_m:
            turn_left = self.side * self._turn_to_opening(outlook)
            self._heading_deg = now.pose.yaw_deg + turn_left
        if abs(turn_left) > MARGIN_DEG:
            self._until_s = now.time_s + self._hold_s
        action = Action.EVADE_LEFT if self.side == LEFT else Action.EVADE_RIGHT
        return Choice(action, route, state, self._heading_deg)

    def _turn_to_opening(self, outlook: Outlook) -> float:
        """A little past its edge, if there is room."""
        edge = min(outlook.opening(self.side), 180 - 2 * MARGIN_DEG)
        turns = (edge + extra for extra in range(MARGIN_DEG, -1, -STEP_DEG))
        return max(turns, key=lambda turn: outlook.room.free_towards(self.side * turn))
