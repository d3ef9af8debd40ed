from drone_core.settings.section import Section, setting


class FlowSettings(Section):
    """From optical flow to the obstacle field."""

    baseline_m: float = setting(0.45, "Travel wanted between two frames compared", "m", (0.01, 10))
    min_baseline_m: float = setting(0.2, "Travel below which flow is not used", "m", (0.01, 10))
    long_baseline_m: float = setting(1.6, "Travel wanted for what lies dead ahead", "m", (0, 20))
    max_age_s: float = setting(3.0, "Age of the oldest frame to compare with", "s", (0.02, 30))
    max_turn_deg: float = setting(30.0, "Greatest turn between two frames compared", "°", (0, 60))
    min_parallax_px: float = setting(0.8, "Parallax that a point needs", "px", (0, 10))
    far_m: float = setting(30.0, "Depth that a patch must surely exceed to read far", "m", (5, 600))
    blocked_ttc_s: float = setting(3.1, "Time to collision that blocks a cell", "s", (0, 30))
    min_confidence: float = setting(0.02, "Confidence that a blocked cell needs", "", (0, 1))
    holdover_frames: int = setting(3, "Frames that an unmeasured cell is held", "at 5 Hz", (0, 50))
