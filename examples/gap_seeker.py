"""An arm with a parameter: it flies along the free tube that is nearest to the waypoint."""

import math

from pydantic import Field

from drone_agents.contract import Arm, Choice, Situation
from drone_core.decision import Action, Route
from drone_core.vehicle_records import Command

TURNS = sorted(range(-120, 121, 5), key=abs)  # degrees off the wanted heading


class GapSeeker(Arm):
    needs_frames = True
    asks_slow_loop = False

    class Parameters(Arm.Parameters):
        look_m: float = Field(10.0, gt=0)  # how far a tube must be free

    def decide(self, now: Situation) -> Choice:
        room, wanted = now.field.surroundings, now.guidance.bearing_error_deg
        needed_m = min(self.parameters.look_m, now.guidance.distance_m)
        free = [turn for turn in TURNS if room.free_towards(wanted + turn) >= needed_m]
        if not free:
            return Choice(Action.CLIMB, Route.ESCAPE, state="boxed in")
        blank = now.frame.grey.std() < 5  # too little contrast for flow
        if free[0] == 0 and not blank:
            return Choice(Action.FOLLOW)
        # Of two gaps, prefer the one that the nose already points at.
        error = wanted + min(free, key=lambda turn: abs(turn) + abs(wanted + turn))
        speed = 1.0 if blank else self.cockpit.settings.flight.cruise_speed
        command = Command(
            vx=speed * max(0.0, math.cos(math.radians(error))),
            vz=now.guidance.command.vz,
            yaw_rate=max(-45.0, min(45.0, 2 * error)),
        )
        action = Action.EVADE_RIGHT if error > wanted else Action.EVADE_LEFT
        return Choice(action, Route.EVASIVE, state="seeking", command=command)
