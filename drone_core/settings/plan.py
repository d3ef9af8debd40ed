from typing import Literal

from drone_core.settings.section import Section, setting


class PlanSettings(Section):
    """The route planner, which runs once before a lote."""

    mode: Literal["off", "vlm"] = setting("off", "Who plans the route")
    map: str = setting("", "A registered map to use instead of the manifest's")
    clearance_m: float = setting(1.5, "Height over an obstacle that overflies it", "m", (0, 50))
    obstacle_height_m: float = setting(
        25.0, "Height assumed of obstacles on a map that has no heights", "m", (0, 1000)
    )
    elevated_road_m: float = setting(8.0, "Likewise, of an elevated road", "m", (0, 1000))
