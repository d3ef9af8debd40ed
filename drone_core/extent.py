"""A rectangle of ground, for maps and for pictures from above."""

from typing import NamedTuple

from drone_core.geometry import Array


class Extent(NamedTuple):
    """Edges in NED metres, in the order that matplotlib takes: y runs east, and x north."""

    west: float
    east: float
    south: float
    north: float

    @classmethod
    def centred(cls, x: float, y: float, width: float, height: float) -> "Extent":
        return cls(y - width / 2, y + width / 2, x - height / 2, x + height / 2)

    @classmethod
    def around(cls, points: Array, margin_m: float) -> "Extent":
        """To whole metres."""
        south, west = (points[:, :2].min(axis=0) - margin_m).round().tolist()
        north, east = (points[:, :2].max(axis=0) + margin_m).round().tolist()
        return cls(west, east, south, north)

    @property
    def width(self) -> float:
        return self.east - self.west

    @property
    def height(self) -> float:
        return self.north - self.south

    @property
    def centre(self) -> tuple[float, float]:
        """Its x and y."""
        return (self.south + self.north) / 2, (self.west + self.east) / 2

    def grown_to_aspect(self, least: float, most: float) -> "Extent":
        """About its centre, until its width over its height lies between two limits."""
        width, height = max(self.width, self.height * least), max(self.height, self.width / most)
        return self.centred(*self.centre, width, height)
