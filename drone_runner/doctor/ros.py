"""Whether one of our messages gets from one process to another. Run as a module, it sends."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from drone_core.ros.transport import configure_transport, user_domain
from drone_runner.doctor.finding import Finding, Status

DELIVERY_TIMEOUT_S = 20.0
INSTALL = "use ./run, or source both ROS 2 and the colcon workspace; never mix the two"
NETWORK = "allow UDP on 127.0.0.1 in the firewall"


def check_ros() -> Finding:
    try:
        delivered, middleware = _receive(f"/doctor_{os.getpid()}")
    except Exception as error:  # a broken ROS fails in many ways, and its errors share no base
        return Finding("ROS 2", Status.FAIL, str(error).strip().partition("\n")[0], INSTALL)
    where = f"{middleware} on domain {user_domain()}"
    if delivered:
        return Finding("ROS 2", Status.OK, f"a message went between two processes, by {where}")
    return Finding(
        "ROS 2", Status.FAIL, f"no message came from another process by {where}", NETWORK
    )


@contextmanager
def _node(name: str) -> Iterator[tuple[Any, Any]]:
    """A node in a context of its own, and the class of our message."""
    configure_transport()
    import rclpy
    from drone_interfaces.msg import NodeStatus

    context = rclpy.Context()
    context.init(args=[])
    try:
        node = rclpy.create_node(name, context=context, start_parameter_services=False)
        yield node, NodeStatus
        node.destroy_node()
    finally:
        context.try_shutdown()


def _receive(topic: str) -> tuple[bool, str]:
    heard: list[object] = []
    with _node("doctor") as (node, message), _sender(topic) as sender:
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.utilities import get_rmw_implementation_identifier

        node.create_subscription(message, topic, heard.append, 1)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        while not heard and sender.poll() is None:
            executor.spin_once(timeout_sec=0.05)
        return bool(heard), get_rmw_implementation_identifier()


@contextmanager
def _sender(topic: str) -> Iterator[subprocess.Popen[bytes]]:
    # Leaving closes its input, which ends it even if we are killed.
    command = [sys.executable, "-m", __name__, topic]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        yield process


def _send(topic: str) -> None:
    with _node("doctor_sender") as (node, message):
        publisher = node.create_publisher(message, topic, 1)
        deadline = time.monotonic() + DELIVERY_TIMEOUT_S
        while time.monotonic() < deadline and not select.select([sys.stdin], [], [], 0.05)[0]:
            publisher.publish(message())


if __name__ == "__main__":
    _send(sys.argv[1])
