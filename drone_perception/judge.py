"""The slow loop: puts each query to the source that answers its kind."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from drone_core.camera import Frame
from drone_core.errors import DronelabError
from drone_core.judgment import KEPT_S, Judgment, JudgmentStatus, Query, Source, source_for
from drone_core.settings import Settings
from drone_perception.sources.own import GuestSource


class Judge:
    def __init__(self, settings: Settings, strategy: str, build: Callable[[str], Source]) -> None:
        self._settings, self._strategy = settings, strategy
        self._build = build
        self._kept: deque[tuple[int, Callable[[], Frame]]] = deque(
            maxlen=round(KEPT_S * settings.run.loop_hz)
        )
        self._sources: dict[str, Source] = {}  # an arm that never asks needs no model

    def keep(self, stamp_ns: int, frame: Callable[[], Frame]) -> None:
        """Few frames are asked about, so each is kept as the means to decode it."""
        self._kept.append((stamp_ns, frame))

    def answer_from_kept(self, query: Query) -> Judgment:
        return self.answer(query, [self._frame_at(stamp) for stamp in query.frame_stamps_ns])

    def answer(self, query: Query, frames: Sequence[Frame | None]) -> Judgment:
        """Always answers. A frame is None when the query names one that the judge does not hold."""
        name = source_for(query.kind, self._settings.judge.source, self._strategy)
        if name not in self._sources:
            self._sources[name] = _Off() if name == "off" else self._build(name)
        started = time.perf_counter()
        judgment = _ask(self._sources[name], query, frames)
        return dataclasses.replace(
            judgment,
            stamp_ns=query.stamp_ns,
            query_id=query.id,
            source=Path(name).name,
            latency_ms=(time.perf_counter() - started) * 1000,
        )

    def _frame_at(self, stamp_ns: int) -> Frame | None:
        for index in reversed(range(len(self._kept))):
            if self._kept[index][0] == stamp_ns:
                before = index - self._settings.run.cycles(1)
                earlier = self._kept[before][1]() if before >= 0 else None
                return dataclasses.replace(self._kept[index][1](), earlier=earlier)
        return None

    def close(self) -> None:
        for source in self._sources.values():
            if isinstance(source, GuestSource):
                source.close()


class _Off:
    def judge(self, query: Query, frames: Sequence[Frame]) -> Judgment:
        return Judgment(status=JudgmentStatus.NO_REPLY, raw="judge.source is off")


def _ask(source: Source, query: Query, frames: Sequence[Frame | None]) -> Judgment:
    usable = [frame for frame in frames if frame and frame.jpeg]
    if not usable or len(usable) < len(frames):
        return Judgment(status=JudgmentStatus.NO_REPLY, raw="a frame of the query is missing")
    try:
        judgment = source.judge(query, usable)
    except DronelabError:
        raise
    except Exception as error:  # a source's fault costs one answer, and is counted
        return Judgment(status=JudgmentStatus.NO_REPLY, raw=f"{type(error).__name__}: {error}")
    if judgment.status is JudgmentStatus.OK and len(judgment.views) != len(usable):
        return dataclasses.replace(judgment, status=JudgmentStatus.MALFORMED, views=())
    return judgment
