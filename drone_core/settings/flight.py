from drone_core.settings.section import Section, setting


class FlightSettings(Section):
    """Guidance and the motor stage, which all arms share."""

    cruise_speed: float = setting(3.0, "Speed in free air", "m/s", (0.5, 15))
    vertical_speed: float = setting(0.8, "Fastest climb or descent on a leg", "m/s", (0.3, 5))
    yaw_rate: float = setting(45.0, "Fastest turn outside a scan", "°/s", (15, 90))
    acceptance_m: float = setting(3.5, "Distance at which a waypoint is reached", "m", (0.5, 20))
    standoff_m: float = setting(2.0, "Distance kept from remembered obstacles", "m", (0.8, 10))
    avoidance: bool = setting(True, "False flies the legs blind: no arm, governor or standoff")
    shield: bool = setting(True, "False flies each command as given, once in the air")
