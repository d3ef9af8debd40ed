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
from drone_core.ros import topics

Rewrite = Callable[[str], str]
_PICTURES = {topics.FRAME.name, topics.FOLLOW.name}
_WITH_TEXT = ("drone_interfaces/", "std_msgs/")


def copy_bag(bag: Bag, target: Path, frames: bool, rewrite: Rewrite) -> None:
    """Rewrites every text in it. Raises DamagedRunError unless the bag is whole."""
    bag.require_every_cycle(bag.end.cycles)
    connections = list(bag.reader.connections)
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
                    message = _message(connection, data, rewrite)
                except SerdeError as error:
                    cause = f"a message of {connection.topic} is damaged"
                    raise DamagedRunError(f"{bag.folder.bag}: {cause}") from error
                writer.write(copies[connection.id], stamp, message)
    for connection in connections:
        if counts[connection.id] != connection.msgcount:
            cause = f"{connection.topic} lacks messages that its index lists"
            raise DamagedRunError(f"{bag.folder.bag}: {cause}")


def _message(connection: Connection, data: bytes, rewrite: Rewrite) -> bytes:
    """Always encoded anew: ROS leaves stale memory, such as bits of paths, in CDR's padding."""
    kind = connection.msgtype
    store = typestore_for(kind, connection.msgdef.data)
    message = store.deserialize_cdr(data, kind)
    if kind.startswith(_WITH_TEXT):
        text = bytes(data).decode(errors="replace")
        if rewrite(text) != text:  # far quicker than visiting each field
            message = _rewritten(message, rewrite)
    return bytes(store.serialize_cdr(message, kind))


def _rewritten(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    if dataclasses.is_dataclass(value):
        for name in (f.name for f in dataclasses.fields(value) if not f.name.startswith("__")):
            setattr(value, name, _rewritten(getattr(value, name), rewrite))
    return value
