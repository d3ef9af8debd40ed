"""Gazebo's cameras. Each draws only while it has a subscriber."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from gz.msgs.image_pb2 import Image

from drone_sim.gazebo.sidecar.engine import Engine, nanoseconds
from drone_sim.gazebo.sidecar.records import EYE, LOADING_STEPS


class Eye:
    def __init__(self, engine: Engine, cameras: Sequence[str]) -> None:
        self._engine, self._cameras = engine, cameras
        self._latest: dict[str, tuple[int, bytes]] = dict.fromkeys(cameras, (-1, b""))

    def warm_up(self) -> None:
        """Until it has drawn, and so read every file. It takes the same steps on any machine."""
        with self.opened():
            for steps in range(1, LOADING_STEPS + 1):
                self._engine.step()
                self._engine.wait_until(self._has_drawn, 0.005 * 2**steps)
                if self._has_drawn():
                    break
            self._engine.wait_until(self._has_drawn)
        for _ in range(LOADING_STEPS - steps):
            self._engine.step()

    def _has_drawn(self) -> bool:
        return all(pixels for _, pixels in self._latest.values())

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Not by a trigger, which is lost if it comes just as the last picture is finished."""
        node = self._engine.node
        for camera in self._cameras:
            node.subscribe(Image, f"/{EYE}/{camera}", partial(self._on_image, camera))
        yield
        for camera in self._cameras:
            node.unsubscribe(f"/{EYE}/{camera}")

    def pictures(self) -> list[bytes]:
        """Of the present step, during which it must have been open."""
        engine, latest = self._engine, self._latest
        engine.wait_until(lambda: all(stamp >= engine.now_ns for stamp, _ in latest.values()))
        return [pixels for _, pixels in latest.values()]

    def _on_image(self, camera: str, image: Any) -> None:
        self._latest[camera] = nanoseconds(image.header.stamp), image.data
        self._engine.notify()
