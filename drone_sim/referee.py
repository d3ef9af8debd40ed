"""The one judge of when a run ends, and why."""

import math

import numpy as np

from drone_core.arrival import Arrivals
from drone_core.decision import Decision
from drone_core.geometry import Array
from drone_core.mission import Mission
from drone_core.settings import Settings
from drone_core.vehicle_records import Command, RunEnd, Termination
from drone_sim.vehicle import Reading, Vehicle

STILL = 1e-6  # in metres, radians and m/s alike
MOVING_MPS, TURNING_DPS = 0.1, 1.0
UNJUDGED = "by the agent's word, since the vehicle was given no mission"


class Referee:
    def __init__(self, settings: Settings, mission: Mission | None) -> None:
        """Without a mission, as among nodes started by hand, it takes the agent's word."""
        self._settings = settings.run
        self._arrivals = Arrivals(mission, settings.flight.acceptance_m) if mission else None
        self._ceiling_m = (mission and mission.ceiling_m) or math.inf
        self._patience = math.ceil(settings.run.landed_s * settings.run.loop_hz)
        self._first_stamp_ns = 0
        self._cycles = self._queries = self._landed_cycles = self._frozen_cycles = 0
        self._state: Array = np.full(9, math.nan)

    def close_cycle(
        self, vehicle: Vehicle, reading: Reading, command: Command, decision: Decision
    ) -> RunEnd | None:
        """Lets the command be flown, unless the run ends here."""
        if end := self.review(reading, command, decision):
            return end
        if self._landed_cycles == self._patience:  # one more chance for each stay on the ground
            vehicle.rearm()
        vehicle.apply(command)
        return None

    def review(self, reading: Reading, command: Command, decision: Decision) -> RunEnd | None:
        """Call once a cycle. Gives the end of the run, if this cycle is its last."""
        stamp_ns = reading.truth.stamp_ns
        self._cycles += 1
        self._queries += bool(decision.query_id)
        if self._cycles == 1:
            self._first_stamp_ns = stamp_ns
        if reading.telemetry.valid and reading.jpeg:  # else the vehicle was told to hover
            self._landed_cycles = self._landed_cycles + 1 if reading.telemetry.landed else 0
        self._count_frozen(reading, command)
        if self._arrivals:
            self._arrivals.follow(reading.truth.position)
        verdict = self._verdict(reading, decision)
        return RunEnd(stamp_ns, *verdict, self._cycles, self._queries) if verdict else None

    def _verdict(self, reading: Reading, decision: Decision) -> tuple[Termination, str] | None:
        truth, limits = reading.truth, self._settings
        if truth.contact:
            return Termination.COLLISION, truth.contact_object
        if truth.pose.altitude > self._ceiling_m:
            return Termination.COLLISION, "the mission's ceiling"
        if decision.error:
            return Termination.ARM_ERROR, decision.error
        if decision.completed:
            return self._arrivals.verdict() if self._arrivals else (Termination.SUCCESS, UNJUDGED)
        if self._frozen_cycles >= limits.cycles(limits.freeze_cycles):
            return Termination.PHYSICS_LOCKED, ""
        if self._landed_cycles >= 2 * self._patience:
            return Termination.NOT_AIRBORNE, ""
        if (truth.stamp_ns - self._first_stamp_ns) / 1e9 >= limits.max_seconds:
            return Termination.TIME_LIMIT, ""
        if self._cycles >= limits.cycles(limits.max_cycles):
            return Termination.CYCLE_LIMIT, ""
        return None

    def _count_frozen(self, reading: Reading, command: Command) -> None:
        """A steady hover is no freeze: only stillness against a command to move counts."""
        truth, telemetry = reading.truth, reading.telemetry
        state = np.concatenate([truth.position, truth.attitude, truth.velocity])
        still = np.abs(state - self._state).max() < STILL
        self._state = state
        speed = math.hypot(command.vx, command.vy, command.vz)
        if not still or telemetry.landed or not telemetry.valid:
            self._frozen_cycles = 0
        elif speed >= MOVING_MPS or abs(command.yaw_rate) >= TURNING_DPS:
            self._frozen_cycles += 1
