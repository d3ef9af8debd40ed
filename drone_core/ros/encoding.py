"""Serializes what a cycle publishes, several times faster than building an rclpy message would.

CDR aligns each value to its own size, as `struct` does natively, so a message is one `pack`.
"""

import dataclasses
import struct
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from drone_core.ros.decoding import typestore

LITTLE_ENDIAN_CDR = b"\0\1\0\0"
_CODES = {
    **{"bool": "?", "uint8": "B", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q"},
    **{"float32": "f", "float64": "d"},
}
Step = Callable[[Any, list[str], list[Any]], None]  # adds to a message's struct codes and values


def encode(record: Any) -> bytes:
    """A dataclass as our message of its name, whose header holds its `stamp_ns`."""
    return serialize(f"drone_interfaces/msg/{type(record).__name__}", record)


def serialize(type_name: str, message: Any) -> bytes:
    """Takes anything that has the type's fields, such as a filled `blank`."""
    codes: list[str] = []
    values: list[Any] = []
    for step in _steps(type_name, dataclasses.is_dataclass(message)):
        step(message, codes, values)
    return LITTLE_ENDIAN_CDR + struct.pack("".join(codes), *values)


def blank(type_name: str) -> Any:
    """A message of plain attributes, all zero or empty, to fill and serialize again and again."""
    message = SimpleNamespace()
    for name, (kind, detail) in _fields(type_name):
        if kind is Nodetype.NAME:
            value = blank(detail)
        elif kind is Nodetype.BASE:
            value = "" if detail[0] == "string" else 0
        else:
            value = np.zeros(detail[1]) if kind is Nodetype.ARRAY else []
        setattr(message, name, value)
    return message


def _fields(type_name: str) -> Any:
    return typestore().fielddefs[type_name][1]


@cache
def _steps(type_name: str, is_record: bool) -> list[Step]:
    steps: list[Step] = []
    leaves = _leaves(type_name, is_record)
    for is_scalar, run in groupby(leaves, lambda leaf: isinstance(leaf[1], str)):
        paths, ways = zip(*run, strict=True)
        if not is_scalar:
            steps += map(partial, ways, map(attrgetter, paths))
        else:
            add = _add_scalars if len(paths) > 1 else _add_scalar
            steps.append(partial(add, "".join(ways), attrgetter(*paths)))
    return steps


def _leaves(type_name: str, is_record: bool, within: str = "") -> Iterator[tuple[str, Any]]:
    """Each field's dotted path, with its struct code or else the function that adds it."""
    for name, (kind, detail) in _fields(type_name):
        path = within + name
        if is_record and name == "header":
            yield f"{within}stamp_ns", _add_header
        elif kind is Nodetype.NAME:
            yield from _leaves(detail, is_record, f"{path}.")
        elif kind is Nodetype.BASE:
            yield path, _add_string if detail[0] == "string" else _CODES[detail[0]]
        else:
            (item_kind, item), count = detail
            if item_kind is Nodetype.NAME:
                yield path, partial(_add_messages, _steps(item, is_record))
            else:
                yield path, partial(_add_numbers, _CODES[item[0]], count)


def _add_scalar(code: str, get: Any, message: Any, codes: list[str], values: list[Any]) -> None:
    codes.append(code)
    values.append(get(message))


def _add_scalars(code: str, get: Any, message: Any, codes: list[str], values: list[Any]) -> None:
    codes.append(code)
    values += get(message)


def _add_header(get: Any, record: Any, codes: list[str], values: list[Any]) -> None:
    codes.append("iIIx")  # and an empty frame
    values += *divmod(get(record), 1_000_000_000), 1


def _add_string(get: Any, message: Any, codes: list[str], values: list[Any]) -> None:
    text = str(get(message)).encode()
    codes.append(f"I{len(text)}sx")
    values += len(text) + 1, text


def _add_numbers(
    code: str, fixed: int, get: Any, message: Any, codes: list[str], values: list[Any]
) -> None:
    numbers = np.asarray(get(message), code)
    if not fixed:
        codes.append("I")
        values.append(numbers.size)
    elif numbers.size != fixed:
        raise ValueError(f"{get} gives {numbers.size} values for a field of {fixed}")
    if numbers.size:
        codes.append(f"0{code}{numbers.nbytes}s")  # the first only aligns
        values.append(numbers.tobytes())


def _add_messages(
    steps: list[Step], get: Any, message: Any, codes: list[str], values: list[Any]
) -> None:
    items = get(message)
    codes.append("I")
    values.append(len(items))
    for item in items:
        for step in steps:
            step(item, codes, values)
