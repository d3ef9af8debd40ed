"""Copies a bag message by message, which checks every byte of it."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection
from rosbags.serde import SerdeError

from drone_analysis.bag import Bag, DamagedRunError, open_writer, typestore_for
from drone_analysis.export.stencil import Stencil
from drone_core.ros import topics

Rewrite = Callable[[str], str]
_PICTURES = {topics.FRAME.name, topics.FOLLOW.name}
_LITTLE_ENDIAN = b"\0\1"
_WITH_TEXT = ("drone_interfaces/", "std_msgs/")


def copy_bag(bag: Bag, target: Path, frames: bool, rewrite: Rewrite) -> None:
    """Rewrites every text in it. Raises DamagedRunError unless the bag is whole."""
    bag.require_every_cycle(bag.end.cycles)
    connections = list(bag.reader.connections)
    cleaners = {c.id: _Cleaner(c, rewrite) for c in connections if c.msgcount}
    counts: Counter[int] = Counter()
    with closing(open_writer(target)) as writer:
        copies = {
            c.id: writer.add_connection(
                c.topic,
                c.msgtype,
                msgdef=c.msgdef.data,
                rihs01=c.digest,
                offered_qos_profiles=getattr(c.ext, "offered_qos_profiles", ()),
            )
            for c in connections
            if frames or c.topic not in _PICTURES
        }
        for connection, stamp, data in bag.raw(connections):
            counts[connection.id] += 1
            if connection.id in copies:
                try:
                    message = cleaners[connection.id](data)
                except SerdeError as error:
                    cause = f"a message of {connection.topic} is damaged"
                    raise DamagedRunError(f"{bag.folder.bag}: {cause}") from error
                writer.write(copies[connection.id], stamp, message)
    for connection in connections:
        if counts[connection.id] != connection.msgcount:
            cause = f"{connection.topic} lacks messages that its index lists"
            raise DamagedRunError(f"{bag.folder.bag}: {cause}")


class _Cleaner:
    """No message is copied as it is: ROS leaves stale memory, such as bits of paths, in padding."""

    def __init__(self, connection: Connection, rewrite: Rewrite) -> None:
        self._kind, self._rewrite = connection.msgtype, rewrite
        self._store = typestore_for(self._kind, connection.msgdef.data)
        self._stencil: Stencil | None = None
        self._length = 0  # of the last message

    def __call__(self, data: bytes) -> bytes:
        repeats, self._length = len(data) == self._length, len(data)
        if repeats and self._stencil and (cleaned := self._stencil.cleaned(data)):
            return cleaned
        message = self._store.deserialize_cdr(data, self._kind)
        text = bytes(data).decode(errors="replace") if self._kind.startswith(_WITH_TEXT) else ""
        if self._rewrite(text) != text:  # far quicker than visiting each field
            message = _rewritten(message, self._rewrite)
        elif repeats and data[:2] == _LITTLE_ENDIAN:
            self._stencil = Stencil(self._store, self._kind, data)
        return bytes(self._store.serialize_cdr(message, self._kind))


def _rewritten(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    if dataclasses.is_dataclass(value):
        for name in (f.name for f in dataclasses.fields(value) if not f.name.startswith("__")):
            setattr(value, name, _rewritten(getattr(value, name), rewrite))
    return value
