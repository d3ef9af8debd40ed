from typing import Literal

from drone_core.settings.section import Section, setting


class PlanSettings(Section):
    """The route planner, which runs once before a lote."""

    mode: Literal["off", "vlm"] = setting("off", "Who plans the route")
