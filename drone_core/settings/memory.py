from drone_core.settings.section import Section, setting


class MemorySettings(Section):
    """The obstacle points that the field remembers, and the tubes that measure room among them."""

    frames: int = setting(150, "Frames that a well-confirmed point is kept", "at 5 Hz", (1, 10_000))
    range_m: float = setting(30.0, "Farthest point that is kept", "m", (5, 100))
    tube_width_m: float = setting(2.8, "Width of the room that the vehicle needs", "m", (1, 10))
    tube_height_m: float = setting(2.6, "Height of that room", "m", (0.5, 10))
