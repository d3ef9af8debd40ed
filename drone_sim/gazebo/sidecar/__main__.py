"""Answers calls on one simulation, until dronelab closes the channel or dies."""

import contextlib
import fcntl
import os
import socket
import struct
import sys
from multiprocessing.connection import Connection

from drone_core.runtime.processes import die_with_parent

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def raise_loopback() -> None:
    """Gazebo's discovery binds every address, so it may start only where there is no other."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def serve(channel: Connection) -> None:
    from drone_sim.gazebo.sidecar.simulation import Simulation

    simulation = Simulation()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            name, arguments = channel.recv()
            channel.send(getattr(simulation, name)(*arguments))

    os._exit(0)  # Gazebo's own way out can hang


die_with_parent()
raise_loopback()
serve(Connection(int(sys.argv[1])))
