"""Colour and true depth from any pose, by a Gazebo that has no drone in it."""

from collections.abc import Sequence

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_sim.embedded.vehicle import FIRST_STAMP_NS
from drone_sim.gazebo.scenery import Scenery
from drone_sim.gazebo.sidecar.records import COLOUR, DEPTH
from drone_sim.gazebo.simulator import Simulator
from drone_sim.gazebo.vehicle import START_S
from drone_sim.survey import OVERHEAD_M, Shot, downwards, overhead_camera
from drone_sim.vehicle import DepthProbe


class Onlooker:
    """Starts Gazebo anew for another lens, or for an earlier time in a world that moves."""

    def __init__(self, scenery: Scenery, cameras: Sequence[str]) -> None:
        self._scenery, self._cameras = scenery, cameras
        self._open: tuple[Camera, Simulator] | None = None

    def look(self, camera: Camera, pose: Pose, time_s: float) -> list[Array]:
        gazebo = self.ready(camera)
        if self._scenery.moves:
            due_s = time_s - FIRST_STAMP_NS / 1e9 + START_S
            if due_s > 0 > gazebo.steps_until(due_s):
                self.close()
                gazebo = self.ready(camera)
            gazebo.run([{}] * gazebo.steps_until(due_s))
        return gazebo.look(pose, self._scenery.placings(time_s))

    def ready(self, camera: Camera) -> Simulator:
        if not self._open or self._open[0] != camera:
            self.close()
            self._open = camera, Simulator(self._scenery, camera, self._cameras)
        return self._open[1]

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None


class GazeboSurveyor:
    def __init__(self, scenery: Scenery, camera: Camera) -> None:
        self._scenery, self._camera = scenery, camera
        self._onlooker = Onlooker(scenery, [COLOUR, DEPTH])
        self.close = self._onlooker.close

    def look(self, pose: Pose, time_s: float = 0.0) -> Shot:
        rgb, depth = self._onlooker.look(self._camera, pose, time_s)
        inside = self._scenery.clearance(pose.position, pose.position, time_s) <= 0
        return Shot(rgb, depth, self._camera, pose, inside)

    def look_down(self, x: float, y: float, px_per_m: float) -> Shot:
        camera, pose = overhead_camera(px_per_m), downwards(x, y, OVERHEAD_M)
        rgb, depth = self._onlooker.look(camera, pose, 0.0)
        return Shot(rgb, depth, camera, pose)


class GazeboProbe(DepthProbe):
    def __init__(self, scenery: Scenery, camera: Camera) -> None:
        self._camera, self._onlooker = camera, Onlooker(scenery, [DEPTH])
        self._onlooker.ready(camera)  # a flight in progress would not wait so long

    def planar_depth(self, pose: Pose, time_s: float = 0.0) -> Array:
        return self._onlooker.look(self._camera, pose, time_s)[0]

    def close(self) -> None:
        self._onlooker.close()
