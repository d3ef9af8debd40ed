"""Gazebo's server, moved one step at a time."""

import threading
from collections.abc import Callable
from typing import Any

from gz.math import Pose3d
from gz.msgs.clock_pb2 import Clock
from gz.sim import Model, TestFixture, World, world_entity
from gz.transport import Node

from drone_sim.gazebo.sidecar.records import EYE, WORLD, Place


def nanoseconds(time: Any) -> int:
    return time.sec * 10**9 + time.nsec


class Engine:
    """It is never paused: with two passes at one time, Gazebo's renderer can deadlock."""

    def __init__(self, world_file: str, step_ns: int) -> None:
        self.node, self.now_ns, self._step_ns = Node(), 0, step_ns
        self.ecm: Any = None
        self._heard, self._clock_ns = threading.Condition(), -1
        self._models: dict[str, Model] = {}
        self.node.subscribe(Clock, f"/world/{WORLD}/clock", self._on_clock)
        self._fixture = TestFixture(world_file)
        self._fixture.on_pre_update(self._on_step)
        self._fixture.finalize()
        self._server = self._fixture.server()
        if not self._server.has_entity(EYE, 0):  # after an error, it loads an empty world
            raise SystemExit("the world did not load")

    def step(self) -> None:
        self._server.run(True, 1, False)
        self.now_ns += self._step_ns

    def model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = Model(World(world_entity(self.ecm)).model_by_name(self.ecm, name))
        return self._models[name]

    def put(self, name: str, place: Place) -> None:
        """It is there from the next step."""
        self.model(name).set_world_pose_cmd(self.ecm, Pose3d(*place.position, *place.attitude))

    def catch_up(self) -> None:
        """Messages come in order, so with this step's clock all those of earlier steps are in."""
        self.wait_until(lambda: self._clock_ns >= self.now_ns)

    def wait_until(self, holds: Callable[[], bool], most_s: float | None = None) -> None:
        with self._heard:
            self._heard.wait_for(holds, most_s)

    def notify(self) -> None:
        with self._heard:
            self._heard.notify_all()

    def _on_step(self, _info: Any, ecm: Any) -> None:
        self.ecm = ecm

    def _on_clock(self, clock: Any) -> None:
        self._clock_ns = nanoseconds(clock.sim)
        self.notify()
