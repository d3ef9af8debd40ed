"""Decodes serialized messages with rosbags, which is about four times faster at it than rclpy."""

import importlib.util
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from drone_core.ros.topics import Topic


@cache
def typestore() -> Typestore:
    """The standard types, and ours as they were built."""
    store = get_typestore(Stores.ROS2_KILTED)
    package = importlib.util.find_spec("drone_interfaces")
    assert package and package.origin
    shared = (parent / "share/drone_interfaces/msg" for parent in Path(package.origin).parents)
    for path in next(folder for folder in shared if folder.is_dir()).glob("*.msg"):
        store.register(
            get_types_from_msg(path.read_text("utf-8"), f"drone_interfaces/msg/{path.stem}")
        )
    return store


@lru_cache(maxsize=8)
def decode(topic: Topic, data: bytes) -> Any:
    """The nodes of one process share the result, so they only read it."""
    return typestore().deserialize_cdr(data, topic.type)
