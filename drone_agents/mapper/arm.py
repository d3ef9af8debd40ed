"""`mapper`: maps what it sees, plans through the map, and flies no faster than it can stop."""

import math

import numpy as np

from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Situation
from drone_agents.guidance import turn_rate
from drone_agents.mapper.occupancy import OccupancyMap
from drone_agents.mapper.planner import Planner
from drone_agents.mapper.sight import Sight
from drone_agents.mapper.steering import Limits, Rehearsal, rehearse
from drone_agents.motor import MAX_YAW_RATE, in_level_frame
from drone_core.decision import Action, Route
from drone_core.geometry import Array, bearing_degrees, level_distance, wrap_degrees
from drone_core.surroundings import Surroundings
from drone_core.vehicle_records import Command

SPEED_SHARES = (1.0, 0.88, 0.76, 0.64, 0.52, 0.4, 0.28)
SWERVES_DEG, SWERVING_SPEED = (-40, 40, -20, 20), 2.0
COMMITTED_S = 0.5  # besides one cycle
GAZE_M, GAZE_S = 3.0, 0.8  # it looks this far along its path
STEEP_M = 1.0  # with less level distance than this to there, the bearing is noise
IN_VIEW, OUT_OF_VIEW = 0.35, 0.75  # of the field of view: full speed up to one, none from the other
YAW_S = 0.55
BALLOONING = 6.5  # m/s of climb for a squared radian of tilt
STUCK_S, STUCK_M = 8.0, 1.0
OWN_GUARD = Surroundings()  # lifts the motor stage's, which keeps further off than a gap allows


class MapperArm(Arm):
    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        flight = cockpit.settings.flight
        self.map = OccupancyMap(np.zeros(3))
        self._sight = Sight(cockpit, self.map)
        self._planner = Planner(cockpit, self.map)
        committed_s = COMMITTED_S + cockpit.settings.run.period_s
        self._limits = Limits(flight.cruise_speed, flight.vertical_speed, committed_s)
        self._last_moved: tuple[float, Array] | None = None

    def observe(self, now: Situation) -> None:
        self.map.follow(now.pose.position)
        self._sight.look(now)

    def decide(self, now: Situation) -> Choice:
        settings = self.cockpit.settings
        path = self._planner.update(now)
        if path is None:
            command = Command(yaw_rate=settings.flight.yaw_rate)
            return Choice(Action.TURN, Route.TURN, "NO_WAY", command=command, room=OWN_GUARD)
        if self._stuck(now):
            self.map.block(path[:3][-1])
            self._planner.drop_path()
        error_deg = _gaze_error(now, path)
        facing = np.interp(abs(error_deg) / now.camera.fov_deg, (IN_VIEW, OUT_OF_VIEW), (1, 0))
        speed, rehearsal = self._fastest_safe(now, path, float(facing))
        most_yaw_rate = settings.flight.yaw_rate if facing == 1 else MAX_YAW_RATE
        level = in_level_frame(np.array(rehearsal.command), now.pose)
        roll, pitch, _ = now.pose.attitude
        command = Command(
            level.real,
            level.imag,
            rehearsal.command[2] + BALLOONING * float(roll**2 + pitch**2),
            turn_rate(error_deg, YAW_S, most_yaw_rate, settings.run.period_s),
        )
        if not facing:
            return Choice(Action.TURN, Route.TURN, "LOOK", command=command, room=OWN_GUARD)
        if not speed:
            return Choice(Action.BRAKE, state="BRAKE", command=command, room=OWN_GUARD)
        return Choice(state="FLY" if rehearsal.seen else "CREEP", command=command, room=OWN_GUARD)

    def _fastest_safe(self, now: Situation, path: Array, facing: float) -> tuple[float, Rehearsal]:
        """If no speed keeps the margin, the one that comes nearest to it."""
        position, velocity = (
            tuple(v.tolist()) for v in (now.pose.position, now.telemetry.velocity)
        )
        top = facing * self._limits.speed
        creep = min(top, self.cockpit.settings.mapper.creep_speed)
        speeds = [top * share for share in SPEED_SHARES if top * share > creep]
        tried = []
        for speed in (*speeds, creep, 0.0):
            rehearsal = rehearse(
                self.map.voxels, path, position, velocity, speed, 0.0, self._limits
            )
            if rehearsal.seen or speed <= creep:
                if rehearsal.spare_m >= 0:
                    return speed, rehearsal
                tried.append((speed, rehearsal))
        speed = math.hypot(*velocity[:2])
        if speed > SWERVING_SPEED:
            tried[:0] = [
                (
                    share * speed,
                    rehearse(
                        self.map.voxels,
                        path,
                        position,
                        velocity,
                        share * speed,
                        math.radians(swerve),
                        self._limits,
                    ),
                )
                for swerve in SWERVES_DEG
                for share in (1.0, 0.6)
            ]
        return max(reversed(tried), key=lambda each: min(each[1].spare_m, 0))

    def _stuck(self, now: Situation) -> bool:
        """True once for each stretch of time spent in one place."""
        since_s, place = self._last_moved or (now.time_s, np.full(3, math.inf))
        stuck = now.time_s - since_s > STUCK_S
        if stuck or math.dist(place, now.pose.position) > STUCK_M:
            self._last_moved = now.time_s, now.pose.position
        return stuck


def _gaze_error(now: Situation, path: Array) -> float:
    """Degrees from the nose to where the path leads, right positive."""
    position = now.pose.position
    ahead = path[: 1 + round(GAZE_M + GAZE_S * math.hypot(*now.telemetry.velocity))][-1]
    if level_distance(position, ahead) < STEEP_M:
        return 0.0
    return wrap_degrees(bearing_degrees(position, ahead) - now.pose.yaw_deg)
