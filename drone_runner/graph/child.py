"""The life of one process of a run, from the inside."""

import ctypes
import os
import signal
import sys
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from drone_core.errors import DronelabError
from drone_runner.graph.description import Graph

if TYPE_CHECKING:
    from drone_core.ros.node import FlightNode

PR_SET_PDEATHSIG = 1
BEAT_PERIOD_S = 0.25


def die_with_parent() -> None:
    """The kernel does it, so it holds after `kill -9` and for a process that hangs."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def live(graph: Graph, domain: int, console: Path, supervisor: Connection) -> None:
    """Sends the supervisor the cycles done, as they grow, and the cause of any failure as text."""
    from drone_runner.graph.spin import spin, start_ros

    die_with_parent()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = os.open(console, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    os.dup2(log, 1)
    os.dup2(log, 2)
    try:
        start_ros(domain, ["--ros-args", "--disable-external-lib-logs"])
        spin(graph, _Heartbeat(supervisor))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:
        known = isinstance(error, DronelabError | OSError)
        supervisor.send(str(error) if known else f"{type(error).__name__}: {error}")
        traceback.print_exc()
        sys.exit(1)


class _Heartbeat:
    def __init__(self, supervisor: Connection) -> None:
        self._supervisor = supervisor
        self._due = 0.0

    def __call__(self, nodes: "list[FlightNode]") -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + BEAT_PERIOD_S
            self._supervisor.send(max(node.cycles for node in nodes))
