"""Seeded experiments on drone navigation with one camera. See docs/python.md."""

from importlib.util import find_spec

from drone_core.errors import DronelabError, InfrastructureError, InputError
from dronelab.comparing import Compared, compare
from dronelab.flying import fly, lote
from dronelab.results import Results, Run, load

__all__ = [
    "Compared",
    "DronelabError",
    "InfrastructureError",
    "InputError",
    "Results",
    "Run",
    "compare",
    "fly",
    "load",
    "lote",
]

if find_spec("gymnasium"):  # an extra
    import gymnasium

    gymnasium.register("dronelab/Flight-v0", "dronelab.environment:FlightEnv")
