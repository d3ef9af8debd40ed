"""The one translator from macro-actions to velocities."""

import math
from dataclasses import replace

from drone_agents.contract import Choice, Situation
from drone_agents.control.guidance import turn_rate
from drone_core.decision import Action
from drone_core.geometry import wrap_degrees
from drone_core.settings import Settings
from drone_core.vehicle_records import Command

EVADE_SHARE = 0.6  # of the cruise speed
CLIMB_SPEED, DESCENT_SPEED, CREEP_SPEED = 1.5, 0.8, 1.0  # m/s
MANOEUVRE_YAW_S = 0.5
SCAN_YAW_RATE = 90.0  # °/s; a scan needs no flow


def action_to_command(choice: Choice, now: Situation, settings: Settings) -> Command:
    guided, flight = now.guidance.command, settings.flight
    error = _heading_error(choice, now)
    limit = SCAN_YAW_RATE if choice.action is Action.SCAN else flight.yaw_rate
    yaw_rate = turn_rate(error, MANOEUVRE_YAW_S, limit, settings.run.period_s)
    match choice.action:
        case Action.FOLLOW:
            return guided
        case Action.EVADE_LEFT | Action.EVADE_RIGHT:
            speed = EVADE_SHARE * flight.cruise_speed * max(0.0, math.cos(math.radians(error)))
            return Command(speed, 0.0, guided.vz, yaw_rate)
        case Action.CLIMB:
            return Command(vz=-CLIMB_SPEED, yaw_rate=guided.yaw_rate)
        case Action.DESCEND:
            clear = now.field.surroundings.free_towards(0.0, layer=-1) > 3 * flight.standoff_m
            return Command(CREEP_SPEED if clear else 0.0, 0.0, DESCENT_SPEED, guided.yaw_rate)
        case Action.REVERSE:
            return replace(guided, vx=-CREEP_SPEED, yaw_rate=0.0)
        case Action.TURN | Action.SCAN:
            return Command(yaw_rate=yaw_rate)
    return Command()


def _heading_error(choice: Choice, now: Situation) -> float:
    """With no heading given, a manoeuvre keeps turning for as long as it is chosen."""
    if choice.heading_deg is not None:
        return wrap_degrees(choice.heading_deg - now.pose.yaw_deg)
    if choice.action is Action.TURN:
        return math.copysign(90.0, now.guidance.bearing_error_deg)
    return {Action.EVADE_LEFT: -45.0, Action.EVADE_RIGHT: 45.0}.get(choice.action, 0.0)
