"""What a user may ask of the generator, and the draft that each kind of world fills in."""

import cmath
import math
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from drone_core.files.documents import Document
from drone_sim.world.world import Lighting

BLANK_CONTRAST = 0.06
Rectangle = tuple[float, float, float, float]  # x from, x to, y from, y to


class Recipe(Document):
    """What is left out, the seed or the kind chooses."""

    kind: Literal["town", "city", "forest", "corridor", "maze", "plain"]
    length_m: float | None = Field(None, ge=20, le=1000)  # from the spawn to the goal
    gap_m: float | None = Field(None, ge=2, le=50)  # streets, corridors, or between trunks
    density: float | None = Field(None, ge=0, le=10)  # trees to 100 m² of forest or park
    blank_share: float = Field(0.0, ge=0, le=1)  # of the buildings and walls
    lighting: Lighting | None = None

    @model_validator(mode="after")
    def _applies(self) -> Self:
        """A factor that changed nothing would pass for a result."""
        if self.density is not None and self.kind in ("corridor", "maze", "plain"):
            raise ValueError(f"density: a {self.kind} has no trees")
        if self.gap_m is not None and self.kind == "plain":
            raise ValueError("gap_m: a plain has no gaps")
        return self


@dataclass
class Draft:
    """A world and its route, laid out with the goal to the north and turned to `heading`."""

    recipe: Recipe
    rng: np.random.Generator
    heading: float  # radians
    ground: str = "grass"
    ceiling_m: float | None = None
    waypoints: list[dict[str, Any]] = field(default_factory=list)
    parts: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def choose(self, *options: str) -> str:
        return options[self.rng.integers(len(options))]

    def waypoint(self, label: str, x: float, y: float, altitude: float) -> None:
        x, y = self._turned(x, y)
        self.waypoints.append({"label": label, "x": x, "y": y, "z": -altitude})

    def box(self, plan: Rectangle, height: float, turn_deg: float = 0.0, **keys: Any) -> None:
        low, high, yaw_deg = self._placed(plan, turn_deg)
        self._add("boxes", min=(*low, -round(height, 2)), max=(*high, 0), yaw_deg=yaw_deg, **keys)

    def wall(self, plan: Rectangle, height: float, turn_deg: float = 0.0, **keys: Any) -> None:
        """A box that may be one of the blank ones. The draw is made whatever the share."""
        contrast = BLANK_CONTRAST if self.chance(self.recipe.blank_share) else 1.0
        self.box(plan, height, turn_deg, contrast=contrast, **keys)

    def tree(self, x: float, y: float, height: float, crown_radius: float) -> None:
        x, y = self._turned(x, y)
        self._add("trees", x=x, y=y, height=round(height, 1), crown_radius=round(crown_radius, 1))

    def surface(self, plan: Rectangle, material: str) -> None:
        low, high, yaw_deg = self._placed(plan, 0.0)
        self._add("surfaces", min=low, max=high, yaw_deg=yaw_deg, material=material)

    def road(self, start: tuple[float, float], end: tuple[float, float], **keys: Any) -> None:
        self._add("roads", start=self._turned(*start), end=self._turned(*end), **keys)

    def _add(self, key: str, **keys: Any) -> None:
        self.parts.setdefault(key, []).append(keys)

    def _turned(self, x: float, y: float) -> tuple[float, float]:
        point = complex(x, y) * cmath.rect(1, self.heading)
        return round(point.real, 2) + 0.0, round(point.imag, 2) + 0.0

    def _placed(self, plan: Rectangle, turn_deg: float) -> tuple[list[float], list[float], float]:
        x0, x1, y0, y1 = plan
        centre = np.array(self._turned((x0 + x1) / 2, (y0 + y1) / 2))
        half = np.array([x1 - x0, y1 - y0]) / 2
        low, high = np.round([centre - half, centre + half], 2).tolist()
        return low, high, round(math.degrees(self.heading) + turn_deg, 1)
