"""What fast perception tells an arm about a frame. ObstacleField.msg describes the fields."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.surroundings import Surroundings

Grid = Annotated[Array, (3, 3)]  # [row from the top, column from the left]
SECTORS = ("izquierda", "centro", "derecha")
BANDS = ("superior", "medio", "inferior")
TOO_FAR_CM = 65535
_METRES = np.r_[np.nan, np.arange(1, TOO_FAR_CM) / 100, np.inf].astype(np.float32)
MOVER_REACH_M, MOVER_BESIDE = (
    4.0,
    0.08,
)  # what a moving point stands for: up and down; radians aside


@dataclass(frozen=True, eq=False)
class DepthGrid:
    """Coarse planar depth over a whole frame, packed as it travels."""

    height: int = 0
    width: int = 0
    centimetres: Array = field(default_factory=lambda: np.zeros(0, np.uint16))

    @classmethod
    def from_metres(cls, depth: Array) -> "DepthGrid":
        """NaN stands for no evidence, and infinity for too far to measure."""
        packed = np.fmax(np.minimum(np.maximum(depth * 100 + 0.5, 1), TOO_FAR_CM), 0)
        return cls(depth.shape[0], depth.shape[1], packed.astype(np.uint16).ravel())

    @property
    def metres(self) -> Array:
        return _METRES.take(self.centimetres).reshape(self.height, self.width)


class FieldSource(StrEnum):
    FLOW = "flow"
    HOLDOVER = "holdover"  # the last good cells, aged
    NONE = "none"  # a good frame that gives no evidence, as in a hover; not the same as clear
    DEGRADED = "degraded"  # no usable frame


@dataclass(frozen=True, eq=False)
class ObstacleField:
    stamp_ns: int
    source: FieldSource
    dt_s: float = 0.0
    foe: Array = field(default_factory=lambda: np.full(2, math.nan))
    foe_confidence: float = 0.0
    ttc_s: Grid = field(default_factory=lambda: np.full((3, 3), math.inf))
    occupancy: Grid = field(default_factory=lambda: np.zeros((3, 3)))
    confidence: Grid = field(default_factory=lambda: np.zeros((3, 3)))
    blocked: Grid = field(default_factory=lambda: np.zeros((3, 3), bool))
    depth: DepthGrid = field(default_factory=DepthGrid)
    surroundings: Surroundings = field(default_factory=Surroundings)
    lag_s: float = math.nan
    position: Array = field(default_factory=lambda: np.full(3, math.nan))
    attitude: Array = field(default_factory=lambda: np.full(3, math.nan))
    presumed: DepthGrid = field(default_factory=DepthGrid)
    movers: Annotated[Array, (-1, 5)] = field(default_factory=lambda: np.zeros((0, 5), np.float32))

    @property
    def pose(self) -> Pose:
        """Where the picture was taken, and so what its depths are measured from."""
        return Pose(self.position, self.attitude)

    @property
    def has_evidence(self) -> bool:
        return self.source is FieldSource.FLOW

    @property
    def blocked_fraction(self) -> float:
        return float(self.blocked.mean())


def mover_depth(movers: Array, pose: Pose, camera: Camera, shape: tuple[int, ...]) -> Array:
    """A whole-frame depth map of them alone, each column as near as its nearest; NaN elsewhere."""
    seen = (movers[:, :3] - pose.position) @ pose.rotation
    ahead, right, down = seen[seen[:, 0] > 0.5].T[..., None]
    rays = camera.rays(*shape)
    beside = abs(rays[0, :, 1] - right / ahead) < MOVER_BESIDE
    level_with = abs(rays[:, 0, 2] * ahead - down) < MOVER_REACH_M
    nearest = np.where(beside, ahead, np.inf).min(axis=0, initial=np.inf)
    return np.where(level_with.T.astype(np.float32) @ beside > 0, nearest, np.nan).astype("f")


def hide_movers(depth: Array, movers: Array, pose: Pose, camera: Camera) -> None:
    """Blanks what they cover in a depth map, which is of a still scene."""
    if len(movers):
        depth[mover_depth(movers, pose, camera, depth.shape) > 0] = np.nan
