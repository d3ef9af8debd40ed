from drone_core.settings.section import Section, setting


class MapperSettings(Section):
    """The mapper arm."""

    clearance_m: float = setting(2.0, "Distance that its path keeps, given room", "m", (1, 2.5))
    creep_speed: float = setting(0.7, "Speed into space that it has not seen", "m/s", (0.3, 3))
    replan_s: float = setting(1.0, "Time between searches while its path is open", "s", (0.1, 60))
