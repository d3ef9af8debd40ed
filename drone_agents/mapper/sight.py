"""Feeds the map: depth from motion where there is any, and the network's where there is none."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from drone_agents.cockpit import Cockpit
from drone_agents.contract import Situation
from drone_agents.mapper.occupancy import OccupancyMap, Trust
from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_core.judgment import Judgment, JudgmentStatus

MOTION = Trust(hit=24.0, miss=9.0, error=0.04, most=90, overrules=True)
NETWORK = Trust(hit=8.0, miss=1.5, error=0.12, most=20, overrules=False)

GROUND_M, UPRIGHT_M, UPRIGHT_RANGE_M = 0.7, 2.5, 18.0
COMPARABLE_M = 30.0  # beyond it, neither depth is good enough to correct the other
LEAST_PAIRS = 40
SCALE_MEMORY = 0.7  # the share of the old scale that outlives a frame
SAME_SURFACE = math.log(1.6)  # depths further apart than this are of different things
NEIGHBOURHOOD = 0.06  # of the frame's width
LEAST_SUPPORT = 0.1  # where a smaller share of the neighbours has both depths, the correction fades


class Calibration:
    """Corrects the network's depth by what motion measured in the same frame."""

    def __init__(self) -> None:
        self._log_scale = 0.0

    def corrected(self, network: Array, motion: Array) -> Array:
        """Both are grids of one size. With no motion, the scale of earlier frames holds."""
        paired = (motion < COMPARABLE_M) & np.isfinite(network)
        log_ratio = np.zeros(network.shape, np.float32)
        log_ratio[paired] = np.log(motion[paired] / network[paired])
        if np.count_nonzero(paired) >= LEAST_PAIRS:
            scale = float(np.median(log_ratio[paired]))
            self._log_scale = SCALE_MEMORY * self._log_scale + (1 - SCALE_MEMORY) * scale
        residual = log_ratio - self._log_scale
        support = (paired & (np.abs(residual) < SAME_SURFACE)).astype(np.float32)
        local = _blurred(residual * support) / (_blurred(support) + LEAST_SUPPORT)
        return network * np.exp(self._log_scale + local)


def _blurred(grid: Array) -> Array:
    return cv2.GaussianBlur(grid, (0, 0), NEIGHBOURHOOD * grid.shape[1])


def upright(depth: Array, pose: Pose, camera: Camera) -> Array:
    """Carries what stands clear of the ground a little way up and down, into cells with no depth.

    Motion finds a trunk or a pole only in pieces, and the gaps between them are no way through.
    """
    if not depth.size:
        return depth
    rays = camera.rays(*depth.shape)
    with np.errstate(invalid="ignore"):
        altitude = pose.altitude - depth * (rays @ pose.rotation[2])
    standing = np.where((altitude > GROUND_M) & (depth < UPRIGHT_RANGE_M), depth, np.inf)
    rows = np.arange(len(depth))
    apart = np.abs(rows[:, None] - rows) * camera.height / camera.focal / len(depth)
    reaching = np.where(
        apart[..., None] * np.minimum(standing, 1e6) <= UPRIGHT_M, standing, np.inf
    ).min(axis=1)
    return np.where(np.isnan(depth) & np.isfinite(reaching), reaching, depth)


class _Asked(NamedTuple):
    query_id: int
    time_s: float
    pose: Pose
    motion: Array


class Sight:
    """Keeps one query in flight, so that a slow network is asked only as often as it answers."""

    def __init__(self, cockpit: Cockpit, occupancy: OccupancyMap) -> None:
        self._cockpit, self._map = cockpit, occupancy
        self._range_m = cockpit.settings.mapper.range_m
        self._calibration = Calibration()
        self._asked: _Asked | None = None
        self._source_gives_depth = cockpit.settings.judge.source != "off"

    def look(self, now: Situation) -> None:
        if asked := self._asked:
            answer = now.answer(asked.query_id)
            if answer:
                self._read(answer, asked, now)
            if answer or now.time_s - asked.time_s > self._cockpit.settings.arms.answer_wait_s:
                self._asked = None
        motion = now.field.depth.metres
        self._map.add(
            upright(motion, now.pose, now.camera), now.pose, now.camera, MOTION, self._range_m
        )
        if self._source_gives_depth and not self._asked:
            self._asked = _Asked(self._cockpit.ask(now.telemetry), now.time_s, now.pose, motion)

    def _read(self, answer: Judgment, asked: _Asked, now: Situation) -> None:
        if answer.status is not JudgmentStatus.OK:
            return
        network = answer.views[0].depth.metres
        if not network.size:  # a VLM, for one
            self._source_gives_depth = False
            return
        motion = _resampled(asked.motion, network.shape)
        depth = self._calibration.corrected(network, motion)
        depth[motion < 1.3 * depth] = np.nan
        self._map.add(depth, asked.pose, now.camera, NETWORK, self._range_m)


def _resampled(depth: Array, shape: tuple[int, ...]) -> Array:
    if not depth.size:
        return np.full(shape, np.nan, np.float32)
    return cv2.resize(depth, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
