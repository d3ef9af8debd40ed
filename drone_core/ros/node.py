"""What every node of a flight does: take its parameters, report ready, and work in lock-step."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, ClassVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from drone_core.camera import Camera
from drone_core.ros import standard, topics
from drone_core.ros.decoding import decode
from drone_core.ros.lockstep import Join
from drone_core.ros.records import message_class
from drone_core.ros.topics import Topic
from drone_core.settings import PARAMETERS, Settings, declarations
from drone_core.settings.section import Declaration

QUEUE_DEPTH = 200  # the vehicle stays fewer cycles than this ahead of the recorder
DISCOVERY_POLL_S = 0.005
SETTLING_S, PATIENCE_S = 2.0, 3


def qos(topic: Topic) -> QoSProfile:
    if topic.latched:
        return QoSProfile(depth=len(topics.NODES), durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=QUEUE_DEPTH if topic in topics.RECORDED else 1)


class FlightNode(Node):
    """A subclass names its settings' sections and its options, and builds itself in `set_up`."""

    NAME: ClassVar[str]
    SECTIONS: ClassVar[tuple[str, ...]] = ()
    OPTIONS: ClassVar[dict[str, tuple[Any, str]]] = {}  # name: (default, meaning)

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        self._polled: list[Any] = []
        super().__init__(
            self.NAME,
            parameter_overrides=[Parameter(k, value=v) for k, v in (parameters or {}).items()],
            automatically_declare_parameters_from_overrides=True,
        )
        self.settings, self.options = self._declare_parameters()
        self.camera = Camera()
        self.cycles = 0  # that this node has seen through
        self.finished = False
        self.ready_nodes: dict[str, float] = {}  # and since when
        self.complaints: list[str] = []
        self._outputs: dict[Topic, Any] = {}
        self._inputs: list[tuple[Topic, Any]] = []
        self._joins: list[tuple[Join, tuple[Topic, ...]]] = []
        self._state: object = None
        self._checks = 0  # in a row that found the same state
        self._camera_known = False
        self.set_up()
        self._status = self.publisher(topics.READY)
        self.listen(topics.READY, self._on_status)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._discovery = self.create_timer(DISCOVERY_POLL_S, self._report_if_ready, clock=steady)
        self.create_timer(1.0, self._complain_if_stuck, clock=steady)

    def set_up(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Called last, whether the flight finished or not."""

    def on_status(self, status: Any) -> None:
        """Called for each node's report, and for the recorder's as it writes."""

    def publisher(self, topic: Topic) -> Any:
        publisher = self.create_publisher(message_class(topic.type), topic.name, qos(topic))
        self._outputs[topic] = publisher
        return publisher

    def listen(self, topic: Topic, callback: Callable[[Any], None], raw: bool = False) -> None:
        kind = message_class(topic.type)
        subscription = self.create_subscription(kind, topic.name, callback, qos(topic), raw=raw)
        self._inputs.append((topic, subscription))

    def each_cycle(self, act: Callable[..., None], *inputs: Topic) -> None:
        """Calls `act` once per stamp with these topics' messages, still serialized.

        A node decodes only what it reads.
        With CAMERA_INFO first among them, `camera` is kept up to date and `act` gets the rest.
        """
        if inputs[0] is topics.CAMERA_INFO:
            act = partial(self._with_camera, act)
        join = Join(len(inputs), act)
        self._joins.append((join, inputs))
        for slot, topic in enumerate(inputs):
            self.listen(topic, partial(join.receive, slot), raw=True)

    def poll_inputs(self) -> None:
        """Leaves its messages to `poll`, which takes them for less than an executor does."""
        self._polled = [subscription for _, subscription in self._inputs]

    def poll(self) -> bool:
        """Takes a message from each polled topic, and says whether there was any."""
        took = False
        for subscription in self._polled:
            if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
                subscription.callback(taken[0])
                took = True
        return took

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Those that an executor serves."""
        return (each for each in super().subscriptions if each not in self._polled)

    def report(self, finished: bool = False) -> None:
        status = message_class(topics.READY.type)
        self._status.publish(status(name=self.NAME, cycles=self.cycles, finished=finished))
        if finished:  # the process is about to leave, and would take its last word with it
            self._status.wait_for_all_acked(Duration(seconds=2))

    def lacks_to_start(self) -> list[str]:
        """Waits for the others by name, since a message sent before they match is lost."""
        nodes = [name for name in self.options["nodes"] if not self.has_settled(name)]
        lacks = [
            f"{topic.writer} to publish {topic.name}"
            for topic, subscription in self._inputs
            if topic.writer in nodes and not subscription.get_publisher_count()
        ]
        for topic, publisher in self._outputs.items():
            found = self.get_subscriptions_info_by_topic(publisher.topic_name)
            absent = {*topic.readers} & {*nodes} - {listener.node_name for listener in found}
            lacks += [f"{name} to subscribe to {topic.name}" for name in sorted(absent)]
        return lacks

    def lacks_in_flight(self, stamp_ns: int | None = None) -> list[str]:
        lacking = (inputs[slot] for join, inputs in self._joins for slot in join.missing(stamp_ns))
        return [] if self.finished else [f"{t.writer} to publish {t.name}" for t in lacking]

    def has_settled(self, node: str) -> bool:
        """Whether it has long been ready, so that a topic it lacks is one that it does not want."""
        return time.monotonic() - self.ready_nodes.get(node, math.inf) > SETTLING_S

    def _with_camera(self, act: Callable[..., None], info: bytes, *messages: bytes) -> None:
        if not self._camera_known:  # it never changes during a flight
            self.camera = standard.read_camera(decode(topics.CAMERA_INFO, info))
            self._camera_known = True
        act(*messages)

    def _on_status(self, status: Any) -> None:
        self.ready_nodes.setdefault(status.name, time.monotonic())
        self.finished |= status.finished
        self.on_status(status)

    def _report_if_ready(self) -> None:
        if not self.lacks_to_start():
            self._discovery.cancel()
            self.report()

    def _complain_if_stuck(self) -> None:
        """Says once what it has been waiting for, if that stays the same for seconds."""
        lacks = self.lacks_in_flight() if self._discovery.is_canceled() else self.lacks_to_start()
        state = lacks, self.cycles, [join.latest_ns for join, _ in self._joins]
        self._checks = self._checks + 1 if state == self._state else 0
        self._state = state
        complaint = f"{self.NAME} is waiting for {'; '.join(lacks[:4])}"
        if lacks and self._checks >= PATIENCE_S and complaint not in self.complaints:
            self.complaints.append(complaint)
            self.get_logger().warning(complaint)

    def _declare_parameters(self) -> tuple[Settings, dict[str, Any]]:
        """Checks what was given as settings are checked everywhere, then declares it described."""
        given = {name: p.value for name, p in self.get_parameters_by_prefix("").items()}
        options = {"nodes": (list(topics.NODES), "The nodes of this flight"), **self.OPTIONS}
        changes = {name: value for name, value in given.items() if "." in name}
        settings, values = _checked(json.dumps(changes, default=list))
        described = [
            (name, values[name], _describe(declaration, values[name]))
            for name, declaration in declarations()
            if name in changes or name.partition(".")[0] in self.SECTIONS
        ]
        described += [
            (name, value, ParameterDescriptor(description="The arm's own", read_only=True))
            for name, value in changes.items()
            if name.startswith(PARAMETERS)
        ]
        chosen = {name: given.get(name, default) for name, (default, _) in options.items()}
        described += [
            (name, chosen[name], ParameterDescriptor(description=meaning, read_only=True))
            for name, (_, meaning) in options.items()
        ]
        for name in given.keys() & (changes.keys() | options.keys()):
            self.undeclare_parameter(name)
        self.declare_parameters("", described, ignore_override=True)
        return settings, chosen


@cache
def _checked(changes: str) -> tuple[Settings, dict[str, Any]]:
    """Once for all the nodes of a process, which are given the same."""
    settings = Settings().changed(json.loads(changes), "parameters")
    return settings, settings.flat()


def _describe(declaration: Declaration, value: Any) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=declaration.meaning + (f" ({declaration.unit})" if declaration.unit else ""),
        additional_constraints=declaration.choices,
        read_only=True,
    )
    if declaration.bounds:
        low, high = declaration.bounds
        if isinstance(value, float):
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=float(low), to_value=float(high))
            ]
        else:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    return descriptor
