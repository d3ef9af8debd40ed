"""A run's bag, read without ROS by the message definitions that the bag itself carries."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from rosbags import rosbag2
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from zstandard import ZstdCompressor

from drone_core.camera import Camera, Frame
from drone_core.decision import Decision
from drone_core.errors import DronelabError
from drone_core.field import ObstacleField
from drone_core.files.documents import validate
from drone_core.judgment import Judgment, Query
from drone_core.ros import standard, topics
from drone_core.ros.records import from_message
from drone_core.ros.topics import Topic
from drone_core.run_spec import RunFolder, RunSpec
from drone_core.vehicle_records import Command, GroundTruth, RunEnd, Telemetry

Stamps = set[int] | None  # the cycles wanted; None for all
_OPTIONAL = (topics.FRAME, topics.TRUE_ODOMETRY)  # format 1 has no true odometry
MCAP_MAGIC = b"\x89MCAP0\r\n"  # opens a file, and ends one that was closed


def _remembering(convert: Callable[[Any], Any]) -> Any:
    known: dict[str, Any] = {}

    def remembered(profiles: Any) -> Any:
        if (key := repr(profiles)) not in known:
            known[key] = convert(profiles)
        return copy(known[key])

    return remembered


# rosbags takes our two QoS profiles to or from YAML for every topic: most of opening a bag.
rosbag2.reader.parse_qos = rosbag2.storage_mcap.parse_qos = _remembering(rosbag2.metadata.parse_qos)
rosbag2.writer.dump_qos_v8 = _remembering(rosbag2.metadata.dump_qos_v8)


class DamagedRunError(DronelabError):
    """A run's bag or summary cannot be trusted, so the run has no result."""


@dataclass(frozen=True, eq=False)
class Cycle:
    """All that one cycle left in the bag."""

    telemetry: Telemetry
    frame: Frame  # its jpeg is empty if frames were not recorded
    truth: GroundTruth
    field: ObstacleField
    decision: Decision
    command: Command


def require_closed(folder: RunFolder) -> None:
    """Refuses a bag that is absent or cut short. It reads only the last bytes."""
    files = sorted(folder.bag.glob("*.mcap"))
    if not files:
        raise DamagedRunError(f"{folder.bag}: the bag is missing")
    for path in files:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - len(MCAP_MAGIC)))
            if file.read() != MCAP_MAGIC:
                raise DamagedRunError(f"{path}: the bag is truncated")
    if not (folder.bag / "metadata.yaml").is_file():
        raise DamagedRunError(f"{folder.bag}: the bag has no metadata.yaml")


class Bag:
    """Use as `with Bag(folder) as bag`. Any damage raises DamagedRunError."""

    def __init__(self, folder: RunFolder) -> None:
        require_closed(folder)
        self.folder = folder
        self.reader = Reader(folder.bag)

    def __enter__(self) -> Self:
        with self._naming_damage():
            self.reader.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()

    def count(self, topic: Topic) -> int:
        return sum(c.msgcount for c in self.reader.connections if c.topic == topic.name)

    def messages(self, *wanted: Topic, at: Stamps = None) -> Iterator[tuple[str, int, Any]]:
        """Topic name, stamp and message as rosbags decodes it, in the order of the stamps."""
        names = {topic.name for topic in wanted}
        connections = [c for c in self.reader.connections if c.topic in names and c.msgcount]
        if not connections or at == set():
            return  # to rosbags, none means all
        start, stop = (min(at), max(at) + 1) if at else (None, None)
        with self._naming_damage():
            stores = {c.topic: typestore_for(c.msgtype, c.msgdef.data) for c in connections}
            for connection, stamp, data in self.reader.messages(connections, start, stop):
                if at is None or stamp in at:
                    topic = connection.topic
                    yield topic, stamp, stores[topic].deserialize_cdr(data, connection.msgtype)

    def raw(self, connections: list[Connection]) -> Iterator[tuple[Connection, int, bytes]]:
        with self._naming_damage():
            yield from self.reader.messages(connections)

    def collect(self, *wanted: Topic) -> dict[str, list[Any]]:
        """The messages of each topic, by its name, in one pass."""
        found = defaultdict(list)
        for name, _, message in self.messages(*wanted):
            found[name].append(message)
        return found

    @cached_property
    def spec(self) -> RunSpec:
        text = self._first(topics.RUN_SPEC).data
        with self._naming_damage():
            return validate(json.loads(text), RunSpec, str(self.folder.bag))

    @cached_property
    def end(self) -> RunEnd:
        return from_message(RunEnd, self._first(topics.RUN_END))

    @cached_property
    def camera(self) -> Camera:
        return standard.read_camera(self._first(topics.CAMERA_INFO))

    def require_every_cycle(self, cycles: int) -> None:
        for topic in topics.EVERY_CYCLE:
            count = self.count(topic)
            if count != cycles and (count or topic not in _OPTIONAL):
                raise DamagedRunError(
                    f"{self.folder.bag}: {topic.name} has {count} of {cycles} cycles"
                )

    def queries(self) -> list[tuple[Query, Judgment | None]]:
        """Each question to the slow loop, with its answer if it got one."""
        found = self.collect(topics.QUERY, topics.JUDGMENT)
        answers = {m.query_id: from_message(Judgment, m) for m in found[topics.JUDGMENT.name]}
        return [(from_message(Query, m), answers.get(m.id)) for m in found[topics.QUERY.name]]

    def frames(self, at: Stamps = None) -> Iterator[Frame]:
        """The recorded frames, with the pose that odometry gave."""
        for cycle in self.by_stamp(topics.FRAME, topics.ODOMETRY, at=at):
            if topics.FRAME.name in cycle:
                yield self._frame(cycle)

    def cycles(self, at: Stamps = None) -> Iterator[Cycle]:
        unread = {topics.CLOCK, topics.TF, topics.TRUE_ODOMETRY}
        for cycle in self.by_stamp(*set(topics.EVERY_CYCLE) - unread, at=at):
            sensed = (cycle[t.name] for t in (topics.STATUS, topics.ODOMETRY, topics.IMU))
            yield Cycle(
                standard.read_telemetry(*sensed),
                self._frame(cycle),
                from_message(GroundTruth, cycle[topics.TRUTH.name]),
                from_message(ObstacleField, cycle[topics.FIELD.name]),
                from_message(Decision, cycle[topics.DECISION.name]),
                standard.read_command(cycle[topics.COMMAND.name]),
            )

    def by_stamp(self, *wanted: Topic, at: Stamps) -> Iterator[dict[str, Any]]:
        """Each cycle's messages by the name of their topic, and its stamp as "stamp"."""
        for stamp, messages in groupby(self.messages(*wanted, at=at), itemgetter(1)):
            yield {"stamp": stamp, **{name: message for name, _, message in messages}}

    def _frame(self, cycle: dict[str, Any]) -> Frame:
        odometry = cycle[topics.ODOMETRY.name]
        if topics.FRAME.name in cycle:
            return standard.read_frame(cycle[topics.FRAME.name], odometry, self.camera)
        return Frame(cycle["stamp"], b"", standard.read_pose(odometry), self.camera)

    def _first(self, topic: Topic) -> Any:
        for _, _, message in self.messages(topic):
            return message
        raise DamagedRunError(f"{self.folder.bag}: the bag has no {topic.name}")

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each decoder under rosbags complains in its own way
            cause = str(error).partition("\n")[0]
            raise DamagedRunError(f"{self.folder.bag}: the bag is damaged: {cause}") from error


def open_writer(path: Path) -> Writer:
    """A new, open bag in our format."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    writer.open()
    # rosbags writes no CRC, so a flipped bit would pass for data without zstd's own checksum.
    storage: Any = writer.storage
    storage.compressor = ZstdCompressor(level=1, write_checksum=True).compress
    return writer


@cache
def typestore_for(type_name: str, definition: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, type_name))
    return store
