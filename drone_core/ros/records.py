"""Converts between our own messages and the dataclasses that mirror them, field by field.

`from_message` takes messages from rclpy and from rosbags alike, and needs no ROS.
"""

import array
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
_ARRAY_CODES = {"uint16": "H", "float": "f", "double": "d"}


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


def to_message(record: Any) -> Any:
    message = message_class(f"drone_interfaces/msg/{type(record).__name__}")()
    kind: type = type(record)
    for name, convert in _writers(kind):
        setattr(message, name, convert(getattr(record, name)))
    if hasattr(record, "stamp_ns"):
        set_time(message.header.stamp, record.stamp_ns)
    return message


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


@cache
def _writers(kind: type) -> list[tuple[str, Convert]]:
    wire = message_class(f"drone_interfaces/msg/{kind.__name__}").get_fields_and_field_types()
    return [(name, _writer(hint, wire[name])) for name, hint in _hints(kind).items()]


def _writer(hint: Any, wire: str) -> Convert:
    """Always casts: rclpy checks no field, and sends an int given for a float as garbage."""
    if dataclasses.is_dataclass(hint):
        return to_message
    if hint in _SCALARS:
        return hint
    if wire == "string":
        return str
    if get_origin(hint) is tuple:
        item = _writer(get_args(hint)[0], "")
        return lambda values: [item(value) for value in values]
    if wire.startswith("sequence<"):
        code = _ARRAY_CODES[wire.removeprefix("sequence<").removesuffix(">")]
        return lambda values: array.array(code, np.asarray(values, code).tobytes())
    if wire.startswith("boolean"):
        return lambda values: np.asarray(values, bool).ravel().tolist()
    return lambda values: np.array(values, np.float64).ravel()
