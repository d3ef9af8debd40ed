"""A track from the odometry or the poses in anybody's ROS 1 or ROS 2 bag."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from drone_analysis.csv_file import MAX_ROWS
from drone_analysis.tracks.track import ENU, MAX_COORDINATE_M, NED, Track
from drone_analysis.tracks.track_time import LONGEST_S
from drone_core.errors import InputError
from drone_core.geometry import Array
from drone_core.ros import topics
from drone_core.ros.records import stamp_ns

SUFFIXES = (".bag", ".mcap", ".db3")
_POSITION = {
    "nav_msgs/msg/Odometry": "pose.pose.position",
    "geometry_msgs/msg/PoseStamped": "pose.position",
    "geometry_msgs/msg/PoseWithCovarianceStamped": "pose.pose.position",
    "geometry_msgs/msg/Pose": "position",
    "geometry_msgs/msg/TransformStamped": "transform.translation",
    "geometry_msgs/msg/PointStamped": "point",
}
_WISHED = re.compile("goal|setpoint|target|waypoint|initialpose|clicked_point", re.IGNORECASE)
_IN_NED = re.compile(r"(?<![a-z])ned(?![a-z])", re.IGNORECASE)  # as REP 103 has such frames named
_DISORDER_S = 1.0  # by which messages may arrive out of turn


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or (path / "metadata.yaml").is_file()


def read_bag(path: Path, topic: str | None = None) -> Track:
    ros1 = path.is_file() and path.suffix.lower() == ".bag"
    try:
        with rosbag1.Reader(path) if ros1 else rosbag2.Reader(path) as reader:
            chosen = _chosen(path, reader.connections, topic)
            rows = list(_rows(reader, chosen, ros1))
    except InputError:
        raise
    except Exception as error:  # each decoder under rosbags complains in its own way
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: the bag cannot be read: {cause}") from error
    where = f"{path}: {chosen[0].topic}"
    frames = sorted({row[3] for row in rows})
    if frames[1:]:
        raise InputError(f"{where}: its poses are in several frames: {'; '.join(frames[:5])}")
    received, stamps, points = (np.array([row[n] for row in rows]) for n in range(3))
    known = (np.abs(points.reshape(-1, 3)) <= MAX_COORDINATE_M).all(axis=1)  # NaN while it is lost
    if not known.any():
        raise InputError(f"{where}: no message has a position")
    t, kept = _seconds(where, received[known], stamps[known])
    frame = NED if _IN_NED.search(f"{chosen[0].topic} {frames[0]}") else ENU
    form = f"ROS {1 if ros1 else 2} bag, {chosen[0].topic}"
    return Track(path, form, t, points[known][kept], frame, skipped=len(rows) - len(t))


def _chosen(path: Path, connections: list[Connection], topic: str | None) -> list[Connection]:
    """The topic that was asked for, or the only one that can be where the vehicle was."""
    connections = [c for c in connections if c.msgtype in _POSITION and c.msgcount]
    counts: Counter[str] = Counter()
    for connection in connections:
        counts[connection.topic] += connection.msgcount
    if not counts:
        kinds = ", ".join(kind.rpartition("/")[2] for kind in _POSITION)
        raise InputError(f"{path}: no topic holds a position; these types are read: {kinds}")
    if topic:
        names = [name for name in counts if name.lstrip("/") == topic.lstrip("/")]
    elif topics.TRUE_ODOMETRY.name in counts:
        names = [topics.TRUE_ODOMETRY.name]
    else:
        names = [name for name in counts if not _WISHED.search(name)]
    if len(names) != 1:
        listed = ", ".join(f"{name} ({count} messages)" for name, count in counts.most_common())
        cause = f"no positions on {topic}" if topic else "it is unclear which topic is the track"
        raise InputError(f"{path}: {cause}; choose with --topic among {listed}")
    if counts[names[0]] > MAX_ROWS:
        raise InputError(f"{path}: {names[0]}: more than the limit of {MAX_ROWS} messages")
    return [connection for connection in connections if connection.topic == names[0]]


def _rows(
    reader: Any, connections: list[Connection], ros1: bool
) -> Iterator[tuple[int, int, tuple[float, ...], str]]:
    """When each was received, its stamp, its position and its frames.

    These types are the same in every distribution, and bags of Humble do not define them.
    """
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    decode = store.deserialize_ros1 if ros1 else store.deserialize_cdr
    for connection, received, data in reader.messages(connections):
        message: Any = decode(data, connection.msgtype)
        point = attrgetter(_POSITION[connection.msgtype])(message)
        stamp, frames = received, ""
        if hasattr(message, "header"):
            stamp = stamp_ns(message)
            frames = f"{message.header.frame_id} {getattr(message, 'child_frame_id', '')}".strip()
        yield received, stamp, (point.x, point.y, point.z), frames


def _seconds(where: str, received: Array, stamps: Array) -> tuple[Array, Array]:
    """The times, and their rows. Stamps are the vehicle's own clock, unless nothing set them."""
    if not np.ptp(stamps):
        stamps = received
    rows = np.flatnonzero(stamps)
    if len(rows) < 2 or stamps[rows[0]] <= 2 * np.diff(stamps[rows]).max():
        rows = np.arange(len(stamps))  # else zero is a node that had yet to hear /clock
    t = (stamps[rows] - stamps[rows].min()) / 1e9
    if (fall := (np.maximum.accumulate(t) - t).max()) > _DISORDER_S:
        raise InputError(f"{where}: its stamps go back by {fall:.3g} s; was the clock reset?")
    if len(t) > 1 and not 0 < t.max() <= LONGEST_S:
        raise InputError(f"{where}: its stamps span {t.max():.3g} s, which is no flight")
    order = np.argsort(t, kind="stable")
    return t[order], rows[order]
