"""Slows a vehicle that has no evidence of what is ahead, or that comes out of a manoeuvre."""

import math

from drone_core.decision import Action
from drone_core.field import FieldSource
from drone_core.settings import Settings

BLIND_CAPS = ((1.6, 1.0), (0.6, 1.5))  # seconds without evidence, and m/s
RAMP_START, RAMP_S = 1.0, 1.2  # after a manoeuvre: m/s, and the time to gain the cruise speed


class Governor:
    def __init__(self, settings: Settings) -> None:
        self._period_s = settings.run.period_s
        self._ramp_step = settings.flight.cruise_speed / RAMP_S * self._period_s
        self._blind_cycles = 0
        self._ramp = math.inf

    def cap(self, source: FieldSource, action: Action, last_speed: float) -> float:
        """The highest speed allowed in this cycle; infinity if there is no limit."""
        if source is FieldSource.FLOW:
            self._blind_cycles = 0
        elif source is not FieldSource.HOLDOVER:
            self._blind_cycles += 1
        blind_s = (self._blind_cycles + 0.5) * self._period_s
        cap = next((speed for seconds, speed in BLIND_CAPS if blind_s >= seconds), math.inf)
        if action is not Action.FOLLOW:
            self._ramp = max(RAMP_START, last_speed)
            return cap
        ramp, self._ramp = self._ramp, self._ramp + self._ramp_step
        return min(cap, ramp)
