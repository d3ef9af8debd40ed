"""Cleans a message as an earlier one of the same shape was cleaned, without decoding it."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

HEAD = 4  # bytes of encapsulation, from whose end values are aligned
_SIZES = {"bool": 1, "byte": 1, "char": 1}  # the others are named for their bits


class Stencil:
    """The shape of a little-endian message: its texts and lengths, and where its numbers lie."""

    def __init__(self, store: Typestore, type_name: str, data: bytes) -> None:
        self._store, self._data, self._end = store, data, 0
        self._numbers, self._shape = bytearray(len(data)), bytearray(len(data))
        self._mark(self._shape, HEAD)
        self._walk((Nodetype.NAME, type_name))
        self._shape_mask = _integer(self._shape)
        self._kept_mask = self._shape_mask | _integer(self._numbers)
        self._shape_bits = _integer(data) & self._shape_mask

    def cleaned(self, data: bytes) -> bytes | None:
        """With its padding zeroed; None unless its texts and lengths are the same."""
        bits = _integer(data)
        if len(data) < self._end or bits & self._shape_mask != self._shape_bits:
            return None
        return (bits & self._kept_mask).to_bytes(self._end, "little")

    def _walk(self, field: Any, count: int = 1) -> None:
        kind, detail = field
        if kind is Nodetype.ARRAY:
            self._walk(*detail)
        elif kind is Nodetype.SEQUENCE:
            self._walk(detail[0], self._length())
        elif kind is Nodetype.NAME:
            for _, member in self._store.fielddefs[detail][1] * count:
                self._walk(member)
        elif detail[0] == "string":
            for _ in range(count):
                self._mark(self._shape, self._length())
        elif count:
            size = _SIZES.get(detail[0]) or np.dtype(detail[0]).itemsize
            self._mark(self._numbers, size * count, aligned=size)

    def _length(self) -> int:
        self._mark(self._shape, 4, aligned=4)
        return _integer(self._data[self._end - 4 : self._end])

    def _mark(self, mask: bytearray, size: int, aligned: int = 1) -> None:
        start = self._end + (HEAD - self._end) % aligned
        self._end = start + size
        mask[start : self._end] = b"\xff" * size


def _integer(data: bytes | bytearray) -> int:
    return int.from_bytes(data, "little")
