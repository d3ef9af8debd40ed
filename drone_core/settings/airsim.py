from datetime import datetime

from pydantic import field_validator

from drone_core.settings.section import Section, setting

TIME_OF_DAY_FORMAT = "%Y-%m-%d %H:%M:%S"


class AirSimSettings(Section):
    """The connection to AirSim, and what to do when it is lost."""

    host: str = setting("127.0.0.1", "Where AirSim listens")
    port: int = setting(41451, "Its RPC port", "", (1, 65535))
    camera: str = setting("front_center", "The camera that flies")
    follow_camera: str = setting("", "A declared camera that films the drone, such as FollowCam")
    jpeg_quality: int = setting(75, "Quality of the one encoding that a frame gets", "", (30, 100))
    time_of_day: str = setting("", "YYYY-MM-DD HH:MM:SS to hold the sun at; empty leaves it")
    call_timeout_s: int = setting(8, "Wait for an answer, a reset included", "s", (1, 600))
    capture_timeout_s: int = setting(8, "Wait for an image", "s", (1, 600))
    max_bad_cycles: int = setting(25, "Cycles in a row without a fresh frame", "at 5 Hz", (1, 1000))
    level_match: float = setting(0.9, "Share of objects that identifies a level", "", (0.3, 1))
    settle_s: float = setting(
        3.0, "Time without change that ends a level's loading", "s", (0.1, 60)
    )
    restart_command: str = setting("", "Shell command that starts Unreal again when it is lost")
    wait_s: float = setting(600.0, "Wait for a lost simulator to come back", "s", (0, 86_400))

    @field_validator("time_of_day", mode="before")
    @classmethod
    def _as_airsim_reads_it(cls, moment: object) -> str:
        """YAML hands over a datetime, and people leave out the seconds."""
        text = str(moment).strip()
        try:
            return text and datetime.fromisoformat(text).strftime(TIME_OF_DAY_FORMAT)
        except ValueError:
            raise ValueError(f"write '{text}' as YYYY-MM-DD HH:MM:SS") from None

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"
