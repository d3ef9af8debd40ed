from drone_core.settings.section import Section, setting


class MemorySettings(Section):
    """The obstacle points that the field remembers."""

    frames: int = setting(60, "Frames that a point is kept", "", (1, 1000))
