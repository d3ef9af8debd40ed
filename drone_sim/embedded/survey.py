"""Colour and true depth from any pose in a world of ours."""

from drone_core.geometry import Pose
from drone_core.settings import Settings
from drone_sim.embedded.vehicle import camera_of
from drone_sim.render.render import Renderer
from drone_sim.survey import OVERHEAD_M, Shot, downwards, overhead_camera
from drone_sim.world.scene import Scene
from drone_sim.world.world import World


class EmbeddedSurveyor:
    def __init__(self, world: World, settings: Settings) -> None:
        self._scene, self._camera = Scene(world, settings.embedded.traffic), camera_of(settings)
        self._renderer = Renderer(self._scene, self._camera, settings.embedded.lighting)

    def look(self, pose: Pose, time_s: float = 0.0) -> Shot:
        rgb, depth = self._renderer.render(pose, time_s)
        return Shot(rgb, depth, self._camera, pose, self._scene.clearance(pose.position) <= 0)

    def look_down(self, x: float, y: float, px_per_m: float) -> Shot:
        camera, pose = overhead_camera(px_per_m), downwards(x, y, OVERHEAD_M)
        return Shot(*Renderer(self._scene, camera, haze=False).render(pose), camera, pose)
