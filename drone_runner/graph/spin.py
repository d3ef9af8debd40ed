"""Runs nodes of the graph in this process until the flight ends."""

import contextlib
import pkgutil
from collections.abc import Callable

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.experimental import EventsExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from drone_core.ros.node import FlightNode
from drone_core.ros.transport import configure_transport, open_transport, user_domain
from drone_runner.graph.description import Graph

PAUSE_PERIOD_S = 0.025  # leaving the executor after every callback would cost a fiftieth of a run
NODE_CLASSES = {
    "vehicle": "drone_runner.graph.vehicle_node:VehicleNode",
    "flow": "drone_perception.flow_node:FlowNode",
    "judge": "drone_perception.judge_node:JudgeNode",
    "agent": "drone_agents.agent_node:AgentNode",
    "audit": "drone_sim.audit_node:AuditNode",
    "recorder": "drone_runner.graph.recorder_node:RecorderNode",
}


def start_ros(
    domain: int | None, ros_arguments: list[str] | None = None, paced: bool = False
) -> None:
    """Signals stay Python's, so that an interrupt unwinds and every file is closed.

    Pictures are `paced` for a best-effort listener, and always on the user's own domain.
    """
    configure_transport()
    rclpy.init(
        args=ros_arguments or [], domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
    )
    open_transport(real_time=paced or domain in (None, user_domain()))


def spin(graph: Graph, watch: Callable[[list[FlightNode]], None] = lambda nodes: None) -> None:
    """Builds the nodes and serves them on one thread. `watch` is called between callbacks."""
    with contextlib.ExitStack() as stack:
        stack.callback(rclpy.try_shutdown)
        executor = EventsExecutor()  # several times cheaper a message than the default one
        nodes = []
        for name, parameters in graph.items():
            nodes.append(pkgutil.resolve_name(NODE_CLASSES[name])(parameters))
            stack.callback(nodes[-1].close)
            executor.add_node(nodes[-1])
        pause, steady = Future(), Clock(clock_type=ClockType.STEADY_TIME)
        nodes[-1].create_timer(PAUSE_PERIOD_S, lambda: pause.set_result(None), clock=steady)
        while not nodes[-1].finished:  # the recorder, when all are here
            executor.spin_until_future_complete(pause, 1.0)  # with no timeout, no timer fires
            pause = Future()
            watch(nodes)
