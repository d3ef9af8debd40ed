from drone_core.settings.section import Section, setting


class ArmSettings(Section):
    """The rules of the arms, and their recovery from a deadlock."""

    max_escape_altitude_m: float = setting(30.0, "Highest escape by climbing", "m", (5, 500))
