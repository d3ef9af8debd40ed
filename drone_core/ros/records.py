"""Reads our own messages into the dataclasses that mirror them, field by field.

`from_message` takes messages from rclpy and from rosbags alike, and needs no ROS.
"""

import dataclasses
import importlib
from collections.abc import Callable
from enum import Enum
from functools import cache, partial
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")
Convert = Callable[[Any], Any]
_SCALARS = (bool, int, float, str)


@cache
def message_class(type_name: str) -> Any:
    """The rclpy class of a type such as sensor_msgs/msg/Imu."""
    package, _, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def stamp_ns(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec) * 1_000_000_000 + int(stamp.nanosec)


def set_time(time: Any, nanoseconds: int) -> None:
    time.sec, time.nanosec = divmod(int(nanoseconds), 1_000_000_000)


def from_message(kind: type[Record], message: Any) -> Record:
    readers = _readers(kind)  # type: ignore[arg-type]  # mypy doubts that a class is hashable
    # A bag from before a field was added leaves it at its default.
    values = {n: convert(getattr(message, n)) for n, convert in readers if hasattr(message, n)}
    if hasattr(message, "header"):
        values["stamp_ns"] = stamp_ns(message)
    return kind(**values)


def _hints(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    hints.pop("stamp_ns", None)
    return hints


@cache
def _readers(kind: type) -> list[tuple[str, Convert]]:
    return [(name, _reader(hint)) for name, hint in _hints(kind).items()]


def _reader(hint: Any) -> Convert:
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return partial(from_message, hint)
    if hint in _SCALARS or (isinstance(hint, type) and issubclass(hint, Enum)):
        return hint
    if get_origin(hint) is tuple:
        item = _reader(get_args(hint)[0])
        return lambda values: tuple(map(item, values))
    if get_origin(hint) is Annotated:
        shape = get_args(hint)[1]
        return lambda values: np.array(values).reshape(shape)
    return np.array
