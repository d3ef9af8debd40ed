"""Free space from a network that estimates metric depth in one picture."""

from functools import cache
from typing import Protocol

from drone_core.camera import Frame
from drone_core.geometry import Array
from drone_core.grid import judge_depth
from drone_core.judgment import ViewJudgment
from drone_core.settings import Settings
from drone_perception.networks.compact import CompactDepth
from drone_perception.networks.hub import HubDepth
from drone_perception.sources.per_frame import PerFrameSource


class DepthModel(Protocol):
    def depth(self, frame: Frame) -> Array:
        """Coarse planar metres over the whole frame: infinity is far, and NaN unknown."""


@cache
def load_depth_model(name: str) -> DepthModel:
    """Models keep no state, so a process loads each only once."""
    if name == "compact":
        return CompactDepth()
    return CompactDepth(name) if name.lower().endswith(".onnx") else HubDepth(name)


class DepthSource(PerFrameSource):
    def __init__(self, settings: Settings) -> None:
        self._model = load_depth_model(settings.depth_model)
        self._free_m = settings.judge.free_m

    def judge_frame(self, frame: Frame) -> ViewJudgment:
        return judge_depth(self._model.depth(frame), frame.camera, self._free_m)
