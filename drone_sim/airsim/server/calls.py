"""What all groups of calls share."""

import inspect
from dataclasses import dataclass
from typing import Any

from pydantic.alias_generators import to_camel

from drone_sim.airsim.protocol import Dialect
from drone_sim.airsim.server.rig import Rig
from drone_sim.airsim.server.rpc import CallError, Procedure
from drone_sim.airsim.server.simulation import Simulation
from drone_sim.airsim.settings_file import SettingsFile

Struct = dict[str, Any]  # as it goes on the wire


@dataclass
class Calls:
    """Each public method of a subclass is a call: sim_get_images answers simGetImages."""

    sim: Simulation
    rig: Rig
    dialect: Dialect
    settings: SettingsFile
    settings_text: str

    def _require_vehicle(self, name: str) -> None:
        if name not in ("", self.settings.vehicle_name):
            raise CallError(f"there is no vehicle '{name}'")


def procedures_of(calls: Calls) -> dict[str, Procedure]:
    methods = inspect.getmembers(calls, inspect.ismethod)
    return {to_camel(name): Procedure(method) for name, method in methods if name[0] != "_"}
