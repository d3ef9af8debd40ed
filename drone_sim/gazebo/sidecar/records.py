"""What passes between dronelab and the sidecar, and the names that both give to things."""

from typing import NamedTuple

Triple = tuple[float, float, float]
Placings = dict[str, Triple]  # where some models are to be, by name

WORLD, DRONE, EYE = "dronelab", "dronelab_drone", "dronelab_eye"
LOADING_STEPS = 12
COLOUR, DEPTH = "colour", "depth"


class Place(NamedTuple):
    position: Triple
    attitude: Triple = (0.0, 0.0, 0.0)  # roll, pitch, yaw


class Motion(NamedTuple):
    place: Place
    velocity: Triple
    acceleration: Triple
    angular_velocity: Triple  # in the world


class Touch(NamedTuple):
    model: str
    point: Triple
