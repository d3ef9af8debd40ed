from drone_core.settings.section import Section, setting


class EmbeddedSettings(Section):
    """The embedded simulator: its camera, weather and sensor error."""

    camera_width: int = setting(320, "Frame width", "px", (64, 4096))
    camera_height: int = setting(213, "Frame height", "px", (48, 4096))
    camera_fov_deg: float = setting(90.0, "Horizontal field of view", "°", (20, 140))
    jpeg_quality: int = setting(75, "Quality of the one encoding that a frame gets", "", (30, 100))
