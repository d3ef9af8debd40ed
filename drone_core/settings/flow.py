from drone_core.settings.section import Section, setting


class FlowSettings(Section):
    """From optical flow to the obstacle field."""

    holdover_frames: int = setting(3, "Frames that a good field outlives", "", (0, 50))
