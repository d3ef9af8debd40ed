"""Tells a crash from the ground under the spawn, and a landing from a hover."""

from typing import Any

from drone_core.geometry import Array

LIFT_OFF_M = 0.3
GROUND_NORMAL_Z = -0.7  # upward, within 45°
SETTLED_M = 0.15
SETTLED_SPEED = 0.1  # m/s


class Contacts:
    """Fed by the one reader of simGetCollisionInfo.

    Its flag is cleared by whoever reads it first, so a hit is known by a new time stamp. AirSim's
    own landed state needs the throttle below what a velocity command can ask for.
    """

    def __init__(self, rest_z: float) -> None:
        self._rest_z = rest_z
        self._lifted = False
        self._stamp_ns = 0
        self._grounded = True
        self.landed = True

    def update(self, hit: Any, position: Array, velocity: Array) -> str:
        """What was hit since the last update, or nothing. Read the hit after the position."""
        fresh = self._lifted and hit.time_stamp != self._stamp_ns
        self._stamp_ns = hit.time_stamp
        if fresh and hit.normal.z_val < GROUND_NORMAL_Z:
            self._rest_z, self._grounded = hit.position.z_val, True
        height = self._rest_z - position[2]
        self._lifted |= height > LIFT_OFF_M
        self._grounded &= abs(height) < SETTLED_M
        self.landed = bool(self._grounded and abs(velocity[2]) < SETTLED_SPEED)
        return (hit.object_name or "unnamed object") if fresh else ""
