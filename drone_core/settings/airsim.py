from drone_core.settings.section import Section, setting


class AirSimSettings(Section):
    """The connection to AirSim."""

    host: str = setting("127.0.0.1", "Where AirSim listens")
    port: int = setting(41451, "Its RPC port", "", (1, 65535))
