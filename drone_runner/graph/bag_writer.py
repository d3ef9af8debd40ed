"""Writes rosbag2 bags in MCAP, with the definitions and QoS that other tools need."""

import contextlib
import shutil
from functools import cache
from pathlib import Path

from mcap.records import Channel, Message
from mcap.stream_reader import StreamReader
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)

from drone_analysis.bag import open_writer
from drone_core.ros import topics
from drone_core.ros.decoding import typestore
from drone_core.ros.topics import Topic

BAG_TOPICS = (topics.RUN_SPEC, topics.CPU, *topics.RECORDED)
FOREVER = QosTime(9223372036, 854775807)  # how rosbag2 writes an unset duration


@cache
def definition(type_name: str) -> tuple[str, str]:
    """A type's full text and hash."""
    store = typestore()
    return store.generate_msgdef(type_name, ros_version=2)[0], store.hash_rihs01(type_name)


class BagWriter:
    def __init__(self, path: Path) -> None:
        self._writer = open_writer(path)
        self._connections = {}
        for topic in BAG_TOPICS:
            text, digest = definition(topic.type)
            self._connections[topic.name] = self._writer.add_connection(
                topic.name,
                topic.type,
                msgdef=text,
                rihs01=digest,
                offered_qos_profiles=[_qos(topic)],
            )

    def write(self, topic_name: str, stamp_ns: int, data: bytes) -> None:
        self._writer.write(self._connections[topic_name], stamp_ns, data)

    def close(self) -> None:
        if self._writer.storage:
            self._writer.close()


def recover(bag: Path) -> None:
    """Rebuilds, from its finished chunks, a bag whose recorder was killed."""
    if (bag / "metadata.yaml").exists() or not bag.exists():
        return
    broken = bag.rename(bag.with_name("bag_as_left"))
    writer = BagWriter(bag)
    names: dict[int, str] = {}
    for file in broken.glob("*.mcap"):
        # The file stops at any byte, and each decoder complains of that in its own way.
        with file.open("rb") as stream, contextlib.suppress(Exception):
            for record in StreamReader(stream).records:
                if isinstance(record, Channel):
                    names[record.id] = record.topic
                elif isinstance(record, Message):
                    writer.write(names[record.channel_id], record.log_time, record.data)
    writer.close()
    shutil.rmtree(broken)


def _qos(topic: Topic) -> Qos:
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=10,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE,
        deadline=FOREVER,
        lifespan=FOREVER,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=FOREVER,
        avoid_ros_namespace_conventions=False,
    )
