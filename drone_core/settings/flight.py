from drone_core.settings.section import Section, setting


class FlightSettings(Section):
    """Guidance and the motor stage, which all arms share."""

    cruise_speed: float = setting(3.0, "Speed in free air", "m/s", (0.5, 15))
    acceptance_m: float = setting(3.5, "Distance at which a waypoint is reached", "m", (0.5, 20))
