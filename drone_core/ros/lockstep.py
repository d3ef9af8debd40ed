"""Gathers the messages of a cycle, so that a node acts once per stamp on all of its inputs."""

import struct
from collections.abc import Callable
from typing import Any

MAX_PENDING = 1000
_STAMP = struct.Struct("<iI")


class Join:
    """Calls `act` with one message from each of `inputs` slots, once all have the same stamp."""

    def __init__(self, inputs: int, act: Callable[..., None]) -> None:
        self._inputs, self._act = inputs, act
        self._pending: dict[int, dict[int, Any]] = {}
        self.latest_ns = -1

    def receive(self, slot: int, data: bytes) -> None:
        """Takes a serialized message that opens with its stamp."""
        self.put(slot, serialized_stamp_ns(data), data)

    def missing(self, stamp_ns: int | None = None) -> list[int]:
        """The slots that a stamp still lacks; by default, the earliest that has any."""
        if stamp_ns is None and not self._pending:
            return []
        held = self._pending.get(stamp_ns or min(self._pending), {})
        return [slot for slot in range(self._inputs) if slot not in held]

    def put(self, slot: int, stamp_ns: int, message: Any) -> None:
        if stamp_ns <= self.latest_ns:
            return
        messages = self._pending.setdefault(stamp_ns, {})
        messages.setdefault(slot, message)
        if len(messages) == self._inputs:
            self.latest_ns = stamp_ns
            self._pending = {s: m for s, m in self._pending.items() if s > stamp_ns}
            self._act(*map(messages.get, range(self._inputs)))
        elif len(self._pending) > MAX_PENDING:  # a stranger's messages, stamped by another clock
            del self._pending[max(self._pending)]


def restamped(data: bytes, stamp_ns: int) -> bytes:
    """A serialized message that opens with its stamp, given another."""
    return data[:4] + _STAMP.pack(*divmod(stamp_ns, 1_000_000_000)) + data[4 + _STAMP.size :]


def serialized_stamp_ns(data: bytes, offset: int = 4) -> int:
    """The stamp that opens a serialized message, read without decoding the rest."""
    seconds, nanoseconds = _STAMP.unpack_from(data, offset)
    return seconds * 1_000_000_000 + nanoseconds
