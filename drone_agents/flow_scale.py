"""Corrects a network's depth by what flow measured in the same frame, before any arm reads it."""

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from drone_agents.contract import Observation
from drone_core.camera import Camera
from drone_core.field import DepthGrid
from drone_core.geometry import Array
from drone_core.grid import judge_depth, resized
from drone_core.judgment import KEPT_S, Judgment, Query, ViewJudgment
from drone_core.settings import Settings

COMPARABLE_M = 30.0  # beyond it, neither depth is good enough to correct the other
LEAST_PAIRS = 40
SCALE_MEMORY = 0.7  # the share of the old frames' weight that outlives a new one
SAME_SURFACE = 1.6  # depths that differ by a greater factor are of different things
NEIGHBOURHOOD = 0.06  # of the frame's width
LEAST_SUPPORT = 0.1  # where a smaller share of the neighbours has both depths, the correction fades


class FlowScale:
    """One scale for the flight so far, which holds through a hover, and a local part on top."""

    def __init__(self, settings: Settings) -> None:
        self._free_m = settings.judge.free_m
        self._flows: deque[tuple[int, DepthGrid]] = deque(
            maxlen=round(KEPT_S * settings.run.loop_hz)
        )
        self._asked: dict[int, list[DepthGrid]] = {}
        self._log_scale = self._weight = 0.0

    def correct(self, observation: Observation) -> tuple[Judgment, ...]:
        """Call it in every cycle. It gives that cycle's answers."""
        self._flows.append((observation.telemetry.stamp_ns, observation.field.depth))
        return tuple(self._corrected(each, observation.camera) for each in observation.judgments)

    def asked(self, query: Query) -> None:
        self._asked[query.id] = [
            next((flow for at, flow in reversed(self._flows) if at == stamp), DepthGrid())
            for stamp in query.frame_stamps_ns
        ]

    def _corrected(self, answer: Judgment, camera: Camera) -> Judgment:
        flows = self._asked.pop(answer.query_id, [])
        if len(flows) != len(answer.views):
            return answer
        views = (
            self._view(view, flow, camera, answer.source) if view.depth.width else view
            for view, flow in zip(answer.views, flows, strict=True)
        )
        return replace(answer, views=tuple(views))

    def _view(
        self, view: ViewJudgment, flow: DepthGrid, camera: Camera, source: str
    ) -> ViewJudgment:
        network = view.depth.metres
        depth = network * np.exp(self._log_correction(network, resized(flow.metres, network.shape)))
        if source == "depth":
            return judge_depth(depth, camera, self._free_m)
        # Another source may free its cells by rules of its own, so they stand.
        return replace(view, depth=DepthGrid.from_metres(depth))

    def _log_correction(self, network: Array, flow: Array) -> Array:
        paired = (flow < COMPARABLE_M) & np.isfinite(network)
        log_ratio = np.zeros(network.shape, np.float32)
        log_ratio[paired] = ratios = np.log(flow[paired] / network[paired])
        if len(ratios) >= LEAST_PAIRS:
            self._weight = SCALE_MEMORY * self._weight + 1
            median = float(np.sort(ratios)[len(ratios) // 2])
            self._log_scale += (median - self._log_scale) / self._weight
        residual = log_ratio - self._log_scale
        support = (paired & (np.abs(residual) < math.log(SAME_SURFACE))).astype(np.float32)
        return self._log_scale + _blurred(residual * support) / (_blurred(support) + LEAST_SUPPORT)


def _blurred(grid: Array) -> Array:
    return cv2.GaussianBlur(grid, (0, 0), NEIGHBOURHOOD * grid.shape[1])
