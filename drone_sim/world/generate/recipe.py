"""What a user may ask of the generator, and the draft that each kind of world fills in."""

import cmath
import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from drone_core.files.documents import Document, suggest
from drone_sim.world.world import Lighting

BLANK_CONTRAST = 0.06
Rectangle = tuple[float, float, float, float]  # x from, x to, y from, y to
MAX_MAZE_SIDE = 40  # cells
# What each kind reads, besides the lighting.
PARAMETERS = {
    "town": ("length_m", "gap_m", "density", "blank_share"),
    "city": ("length_m", "gap_m", "density", "blank_share"),
    "forest": ("length_m", "gap_m", "density", "blank_share"),
    "corridor": ("length_m", "gap_m", "blank_share"),
    "maze": ("length_m", "cells", "gap_m", "blank_share"),
    "plain": ("length_m", "blank_share"),
    "trap": ("depth_m", "blank_share"),
    "gap": ("offset_m", "gap_m", "blank_share"),
    "door": ("gap_m", "blank_share"),
    "wood": ("density", "gap_m", "blank_share"),
    "blank": ("contrast",),
    "thin": ("thickness_m", "blank_share"),
    "movers": ("speed", "blank_share"),
}


class Recipe(Document):
    """What is left out, the seed or the kind chooses."""

    kind: str
    length_m: float | None = Field(None, ge=20, le=1000, description="from the spawn to the goal")
    gap_m: float | None = Field(
        None, ge=1.5, le=50, description="the width of streets and doors, or between trunks"
    )
    density: float | None = Field(None, ge=0, le=10, description="trees to 100 m²")
    cells: int | None = Field(None, ge=2, le=MAX_MAZE_SIDE, description="along a maze's side")
    depth_m: float | None = Field(None, ge=1, le=200, description="of a trap")
    offset_m: float | None = Field(None, ge=0.5, le=50, description="from the route to a gap")
    contrast: float | None = Field(None, ge=0, le=1, description="of a blank wall, from 0 to 1")
    thickness_m: float | None = Field(None, ge=0.002, le=1, description="of poles")
    speed: float | None = Field(None, gt=0, le=10, description="of movers, in m/s")
    blank_share: float = Field(
        0.0, ge=0, le=1, description="of buildings and walls that are nearly blank, from 0 to 1"
    )
    lighting: Lighting | None = Field(None, description="noon, dusk or overcast")

    @model_validator(mode="after")
    def _applies(self) -> Self:
        """A factor that changed nothing would pass for a result."""
        if self.kind not in PARAMETERS:
            raise ValueError(
                f"kind: there is no '{self.kind}'; {suggest(self.kind, [*PARAMETERS])}"
            )
        own = PARAMETERS[self.kind]
        for name in self.model_dump(exclude_defaults=True, exclude={"kind", "lighting", *own}):
            raise ValueError(f"{name}: it does nothing in a {self.kind}; give {', '.join(own)}")
        if self.cells and self.length_m:
            raise ValueError("cells: give either that or length_m")
        if self.kind not in ("door", "wood") and (self.gap_m or 2) < 2:
            raise ValueError(f"gap_m: it must be at least 2 in a {self.kind}")
        return self


@dataclass
class Draft:
    """A world and its route, laid out with the goal to the north and turned to `heading`."""

    recipe: Recipe
    rng: np.random.Generator
    heading: float  # radians
    ground: str = "grass"
    ceiling_m: float | None = None
    spawn_yaw_deg: float = 0.0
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

    def pole(self, site: complex, thickness: float, height: float, material: str) -> None:
        centre = np.array(self._turned(site.real, site.imag))
        low, high = np.round([centre - thickness / 2, centre + thickness / 2], 4).tolist()
        keys = {"name": "pole", "material": material, "yaw_deg": int(self.rng.integers(90))}
        self._add("boxes", min=(*low, -round(height, 2)), max=(*high, 0), **keys)

    def movers(self, start: tuple[float, float], end: tuple[float, float], **keys: Any) -> None:
        self._add("movers", start=self._turned(*start), end=self._turned(*end), **keys)

    def trees(self, sites: ArrayLike, heights: ArrayLike, crown_radii: ArrayLike) -> None:
        """One tree or many. A site is x + iy."""
        sites = np.atleast_1d(sites) * cmath.rect(1, self.heading)
        places = np.round([sites.real, sites.imag], 2) + 0.0
        sizes = np.column_stack([heights, crown_radii]).round(1)
        self.parts.setdefault("trees", []).extend(
            {"x": x, "y": y, "height": height, "crown_radius": crown}
            for x, y, (height, crown) in zip(*places.tolist(), sizes.tolist(), strict=True)
        )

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
