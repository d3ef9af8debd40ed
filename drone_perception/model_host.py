"""Keeps large models loaded in one process for a whole lote, while each run gets a fresh judge."""

from collections.abc import Sequence
from functools import cache
from multiprocessing.managers import BaseManager
from typing import Any

from drone_core.camera import Frame
from drone_core.errors import DronelabError, InfrastructureError
from drone_core.judgment import Judgment, Query, Source
from drone_core.settings import Settings
from drone_perception.sources import build_source


def is_large(settings: Settings, name: str) -> bool:
    return name == "segmentation" or (name == "depth" and settings.depth_model != "compact")


@cache
def _load(settings: Settings, name: str) -> Source | DronelabError:
    try:
        return build_source(settings, name)
    except DronelabError as error:  # raised here, it would reach the caller as a traceback
        return error


def _refusal(settings: Settings, name: str) -> list[DronelabError]:
    loaded = _load(settings, name)
    return [loaded] if isinstance(loaded, DronelabError) else []


class ModelHost(BaseManager):
    """Reached through a Unix socket, and only by the processes of the runner that started it."""

    source: Any
    refusal: Any


ModelHost.register("source", _load, exposed=["judge"])
ModelHost.register("refusal", _refusal, exposed=["copy"])


class HostedSource:
    def __init__(self, address: str, settings: Settings, name: str) -> None:
        host = ModelHost(address)
        host.connect()
        model = Settings(simulator=settings.simulator, judge=settings.judge)
        for error in host.refusal(model, name).copy():
            raise error
        self._source = host.source(model, name)

    def judge(self, query: Query, frames: Sequence[Frame]) -> Judgment:
        try:
            return self._source.judge(query, frames)
        except (EOFError, ConnectionError) as error:
            raise InfrastructureError("the process that holds the model died") from error
