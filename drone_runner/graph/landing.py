"""Brings the vehicle down once its mission is complete."""

import math
from collections.abc import Callable

from drone_core.vehicle_records import Command
from drone_sim.vehicle import Vehicle

HOVER_S = 1.5
SINK_MPS = 0.5
SPARE_S = 10.0


def land(vehicle: Vehicle, period_s: float, wait: Callable[[], None]) -> bool:
    """Hovers, then sinks until it stands on something. `wait` returns when a period has passed."""
    hover_cycles = math.ceil(HOVER_S / period_s)
    descent_s = max(vehicle.sense().telemetry.pose.altitude, 0) / SINK_MPS + SPARE_S
    for cycle in range(hover_cycles + math.ceil(descent_s / period_s)):
        vehicle.apply(Command(vz=0.0 if cycle < hover_cycles else SINK_MPS))
        wait()
        if vehicle.sense().telemetry.landed:
            return True
    return False
