"""Takes the jitter out of an odometry's attitude, by the turn that the pictures show.

Perception then works in a frame of its own, in which what it remembers stays put while odometry's
heading wanders. With good odometry the two frames are the same, and this costs nothing.
"""

import cmath
import math
from dataclasses import replace

import numpy as np

from drone_core.geometry import Array, Pose
from drone_core.surroundings import Surroundings
from drone_perception.flow.view import View
from drone_perception.odometry.turn import misses, seen_turn

LOOK_S, WARY_S = 1.0, 10.0  # between looks on a doubt; of a look in every frame after a fault
FAULT = math.radians(0.35)
TILT_KEPT = 0.8  # from frame to frame, since gravity keeps odometry's tilt right on the whole


class Steadier:
    def __init__(self) -> None:
        self._offset = np.zeros(3)  # of attitude
        self._origin = 0j  # odometry's, in our frame
        self._looked_s = self._faulted_s = -math.inf

    def steadied(self, pose: Pose) -> Pose:
        """A pose of odometry's, in our frame."""
        if self._faulted_s < 0:
            return pose
        north, east, down = pose.position.tolist()
        place = self._origin + self._heading * complex(north, east)
        return Pose(np.array([place.real, place.imag, down]), pose.attitude + self._offset)

    def update(self, pose: Pose, view: View, previous: View, in_doubt: bool) -> None:
        """`view` is at the steadied `pose`. `in_doubt` is that flow explained little last time."""
        wary = view.time_s - self._faulted_s < WARY_S
        self._offset[:2] *= TILT_KEPT
        if not (wary or (in_doubt and view.time_s - self._looked_s >= LOOK_S)):
            return
        self._looked_s = view.time_s
        view = view.taken_at(self.steadied(pose))
        motion = view.motion_since(previous)
        if (seen := seen_turn(view, previous, [motion])) is None:
            return
        turn = misses(seen, [motion])[0]
        if math.hypot(*turn) > FAULT:
            self._faulted_s = view.time_s
        elif not wary:
            return
        north, east, down = view.axes @ turn
        tilt = complex(north, east) * cmath.rect(1, -pose.attitude[2] - self._offset[2])
        heading = self._heading
        self._offset += tilt.real, tilt.imag, down
        self._origin += (heading - self._heading) * complex(*pose.position[:2])

    def told_pose(self, pose: Pose) -> Pose:
        """Odometry's pose with our tilt, as the arms are told it."""
        return Pose(pose.position, pose.attitude + self._offset * (1, 1, 0))

    def told_room(self, room: Surroundings) -> Surroundings:
        if not self._offset[2]:
            return room
        nearest = complex(*room.nearest[:2]) / self._heading
        return replace(room, nearest=np.array([nearest.real, nearest.imag, room.nearest[2]]))

    def told_movers(self, movers: Array) -> Array:
        told = movers.astype(np.float32)
        for column, origin in ((0, self._origin), (3, 0j)) if len(told) else ():
            level = (told[:, column] + 1j * told[:, column + 1] - origin) / self._heading
            told[:, column], told[:, column + 1] = level.real, level.imag
        return told

    @property
    def _heading(self) -> complex:
        return cmath.rect(1, self._offset[2])
