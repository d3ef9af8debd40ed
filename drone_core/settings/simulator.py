"""What a back end supplies. As settings, these reach every node, and are stored with each run."""

from drone_core.settings.section import Section, setting


class SimulatorFacts(Section):
    """What the [back end](own-simulator.md) says of itself. These cannot be set."""

    wall_clock: bool = setting(False, "Its time runs on, whether or not it has a command")
    known_geometry: bool = setting(True, "It flies our world files, and not levels of its own")
    watchdog: bool = setting(False, "It takes over when a command runs out")
    depth_model: str = setting("compact", "The depth network that suits its pictures")
    section: str = setting("embedded", "The simulator's section of this page that it reads")


class VehicleSettings(Section):
    """How the arms expect the vehicle to answer. A back end may supply other defaults."""

    lag_s: float = setting(0.9, "Time that it coasts at its speed, once told to stop", "s", (0, 10))
    response: float = setting(1.12, "Acceleration for each m/s off its command", "1/s", (0.1, 10))
    tilt_lag_s: float = setting(0.14, "Lag of that acceleration", "s", (0.001, 2))
    most_braking: float = setting(5.0, "Speed off its command at full tilt", "m/s", (0.5, 50))
    most_urging: float = setting(3.0, "The same, with the camera still ahead", "m/s", (0.5, 50))
    ballooning: float = setting(6.5, "Climb for a squared radian of tilt", "m/s", (-20, 20))


# Here, since a node started by hand and a run of format 1 have only the name to go by.
SHIPPED_FACTS = {
    "embedded": SimulatorFacts(),
    "airsim": SimulatorFacts(
        wall_clock=True,
        known_geometry=False,
        watchdog=True,
        depth_model="depth-anything/Depth-Anything-V2-Metric-Outdoor-Small-hf",
        section="airsim",
    ),
    "gazebo": SimulatorFacts(),
}
SIMULATOR_SECTIONS = tuple(dict.fromkeys(facts.section for facts in SHIPPED_FACTS.values()))
