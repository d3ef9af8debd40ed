from pydantic import BaseModel, ConfigDict

from drone_core.settings.section import Section, setting

PARAMETERS = "arm."  # begins the name of each


class ArmParameters(BaseModel):
    """`arm.NAME` is a parameter that [an arm's own class](own-arm.md#parameters) declares."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)
    __pydantic_extra__: dict[str, bool | int | float | str]


class ArmSettings(Section):
    """The rules of the arms, and their recovery from a deadlock."""

    evade_ttc_s: float = setting(3.2, "Time to collision that starts an evasion", "s", (0.5, 10))
    evade_distance_m: float = setting(6.0, "Distance that starts one at any speed", "m", (2, 30))
    evade_hold_s: float = setting(1.5, "Time that an evasion holds its free heading", "s", (0, 10))
    brake_ttc_s: float = setting(1.5, "Time to collision at which the FSM brakes", "s", (0, 10))
    stall_s: float = setting(10.0, "Time without progress that is a deadlock", "s", (2, 600))
    max_escape_altitude_m: float = setting(
        30.0, "Highest escape by climbing, or 10 m over a higher waypoint", "m", (5, 500)
    )
    subgoals: bool = setting(True, "Whether slm steers by its slow loop")
    depth_period_s: float = setting(1.0, "Time between strategic queries", "s", (0.02, 60))
    vlm_period_s: float = setting(3.0, "The same, when the source is the VLM", "s", (0.02, 60))
    answer_wait_s: float = setting(10.0, "Age at which a strategic query lapses", "s", (0.2, 120))
    scan_wait_s: float = setting(18.0, "Longest hover for the answer to a scan", "s", (0.2, 120))
