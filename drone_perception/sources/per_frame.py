"""What the sources that look at one frame at a time have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from drone_core.camera import Frame
from drone_core.judgment import Judgment, Query, ViewJudgment


class PerFrameSource(ABC):
    def judge(self, query: Query, frames: Sequence[Frame]) -> Judgment:
        return Judgment(tuple(self.judge_frame(frame) for frame in frames))

    @abstractmethod
    def judge_frame(self, frame: Frame) -> ViewJudgment: ...
