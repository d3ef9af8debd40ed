"""Opens the simulator that the settings name. AirSim's client is imported only when needed."""

from drone_core.settings import Settings
from drone_sim.embedded.vehicle import EmbeddedProbe, EmbeddedVehicle, warm_up
from drone_sim.vehicle import DepthProbe, Vehicle
from drone_sim.world.world import load_world

WORLD_OPTION = {"world": ("minisim", "A shipped world, or a world file; unused on AirSim")}


def open_vehicle(settings: Settings, world: str, noise_key: str) -> Vehicle:
    if settings.run.sim == "airsim":
        from drone_sim.airsim.vehicle import AirSimVehicle

        return AirSimVehicle(settings, noise_key)
    warm_up()
    return EmbeddedVehicle(load_world(world), settings, noise_key)


def open_probe(settings: Settings, world: str) -> DepthProbe:
    if settings.run.sim == "airsim":
        from drone_sim.airsim.probe import AirSimProbe

        return AirSimProbe(settings)
    return EmbeddedProbe(load_world(world), settings)
