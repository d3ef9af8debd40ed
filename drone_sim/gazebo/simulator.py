"""One running Gazebo, with our cameras and perhaps our drone in its world. NED from here up."""

import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from drone_core.camera import Camera
from drone_core.errors import InputError
from drone_core.geometry import Array, Pose
from drone_sim.gazebo import sdf
from drone_sim.gazebo.frames import enu, place_of
from drone_sim.gazebo.process import GazeboDiedError, Sidecar
from drone_sim.gazebo.scenery import Scenery
from drone_sim.gazebo.sidecar.records import DEPTH, LOADING_STEPS, WORLD, Motion, Placings, Touch
from drone_sim.world.scene import BODY_RADIUS_M, Point

LONGEST_STEP_S = 0.01
MASS_KG = 1.5
# The rig brings its own of these, or has no use for them.
_REPLACED = re.compile(r"-(physics|sensors|contact|scene-broadcaster)-system")
# After these Gazebo goes on, with a hole in the world.
_LOST = re.compile(r"(load|find|import|read|parse|create).*(mesh|geometry|collision)", re.I)


class Simulator:
    def __init__(
        self,
        scenery: Scenery,
        camera: Camera,
        cameras: Sequence[str],
        drone: bool = False,
        period_s: float = LONGEST_STEP_S,
    ) -> None:
        """A period is a whole number of its steps."""
        self.step_ns = round(period_s / math.ceil(period_s / LONGEST_STEP_S - 1e-9) * 1e9)
        self._steps = LOADING_STEPS
        self._shape, self._cameras = (camera.height, camera.width), cameras
        # Gone as soon as it is loaded, so that a run that is killed leaves nothing.
        with tempfile.TemporaryDirectory(prefix="dronelab-gz-", ignore_cleanup_errors=True) as home:
            self._sidecar = Sidecar(Path(home), scenery.environment)
            self.close = self._sidecar.close
            try:
                document = scenery.document(Path(home))
                if not drone and not scenery.moves:
                    _drop_collisions(document)
                self._fit_out(document, camera, drone)
                ElementTree(document).write(file := Path(home) / "world.sdf", "utf-8")
                self._load(file, scenery.name, drone)
            except BaseException:
                self.close()
                raise

    def _fit_out(self, document: Element, camera: Camera, drone: bool) -> None:
        (world,) = document.iterfind("world")
        world.set("name", WORLD)
        world[:] = [
            part
            for part in world
            if part.tag not in ("physics", "gz:policies", "gui")
            and not _REPLACED.search(part.get("filename", ""))
        ]
        rig = sdf.element(
            "rig.sdf",
            step_ns=self.step_ns,
            camera=camera,
            fov=math.radians(camera.fov_deg),
            cameras=self._cameras,
            drone=drone,
            mass_kg=MASS_KG,
            radius_m=BODY_RADIUS_M,
        )
        world.extend(rig)

    def _load(self, file: Path, name: str, drone: bool) -> None:
        try:
            self._sidecar.call("load", str(file), self.step_ns, self._cameras, drone)
        except GazeboDiedError as error:
            if error.killed:
                raise
            raise InputError(f"{name}: could not be loaded: {error}") from error
        for loss in filter(_LOST.search, self._sidecar.errors()):
            raise InputError(f"{name}: Gazebo left a part of it out: {loss}")

    def order(self, velocity: Point, yaw_rate_deg: float = 0.0, push: Point = (0, 0, 0)) -> None:
        """`push` is the wind's, in m/s². The rotors stand still until the first order."""
        force = enu(MASS_KG * np.asarray(push))
        self._sidecar.call("order", enu(velocity), -math.radians(yaw_rate_deg), force)

    def run(self, steps: Sequence[Placings]) -> Motion:
        self._steps += len(steps)
        return self._sidecar.call("run", steps)

    def steps_until(self, time_s: float) -> int:
        return round(time_s * 1e9 / self.step_ns) - self._steps

    def put_drone(self, pose: Pose) -> None:
        """At rest, from the next step."""
        self._sidecar.call("put_drone", place_of(pose))

    def look(self, pose: Pose, placings: Placings) -> list[Array]:
        """RGB or planar depth, for each camera. It takes one step."""
        self._steps += 1
        pictures = self._sidecar.call("look", place_of(pose), placings)
        return [
            np.maximum(np.frombuffer(pixels, np.float32), 0).reshape(self._shape)  # -inf: too near
            if kind == DEPTH
            else np.frombuffer(pixels, np.uint8).reshape(*self._shape, 3)
            for kind, pixels in zip(self._cameras, pictures, strict=True)
        ]

    def touches(self) -> list[Touch]:
        """Since it was last asked, but for those of the latest step."""
        return self._sidecar.call("touches")


def _drop_collisions(document: Element) -> None:
    """They are much of the cost of a start."""
    for link in document.iter("link"):
        link[:] = [part for part in link if part.tag != "collision"]
