"""The camera of the embedded simulator: colour and planar depth, on the CPU."""

from functools import cached_property

import cv2
import numpy as np

from drone_core.camera import Camera
from drone_core.geometry import Array, Pose
from drone_sim.render.light import DAYLIGHTS, light_record, shadow_map, sky_face
from drone_sim.render.materials import MATERIAL_IDS, paint
from drone_sim.render.raster import NOTHING, PIXELS, SIDE, VIEW, aligned, outlines_of, rasterise
from drone_sim.render.shade import shade
from drone_sim.render.textures import texture_bank
from drone_sim.render.thin import draw_thin
from drone_sim.world.scene import Scene
from drone_sim.world.solids import SOLID, Solid

LENS_HEIGHT_M = 0.15  # of a vehicle that stands at z = 0
Part = tuple[slice, slice]  # of a picture
WHOLE = slice(None), slice(None)


class Renderer:
    """Not for two threads at once. `lighting` replaces the world's own, unless it is "world"."""

    def __init__(
        self, scene: Scene, camera: Camera, lighting: str = "world", haze: bool = True
    ) -> None:
        self.scene, self.camera = scene, camera
        self._day = DAYLIGHTS[scene.world.lighting if lighting == "world" else lighting]
        if not haze:
            self._day = self._day._replace(visibility_m=float(NOTHING))
        self._tiles = rows, columns = -(-camera.height // SIDE), -(-camera.width // SIDE)
        self._depth = aligned((rows * columns, PIXELS), np.float32)
        self._surface = aligned((rows * columns, PIXELS), np.int32)
        self._farthest = np.empty(rows * columns, np.float32)  # in each tile
        self._image = aligned((rows * SIDE, columns * SIDE), np.int32)
        self._bgrx = self._image[: camera.height, : camera.width, None].view(np.uint8)
        self._thin = np.flatnonzero(scene.solids["thin"])
        self._view = np.zeros(1, VIEW)
        lens = camera.focal, camera.width / 2, camera.height / 2
        self._view[0] = (*np.zeros((7, 3)), *lens, columns, rows)
        vectors = self._view.view(float)[:21].reshape(7, 3)  # the part that follows the pose
        self._eye, self._axes = vectors[0], vectors[1:]
        left, top = (1 - camera.width) / 2, (1 - camera.height) / 2
        rays = np.array([[camera.focal, left, top], [0, 1, 0], [0, 0, 1]]) / camera.focal
        self._body_axes = np.vstack([np.eye(3), rays])

    def render(self, pose: Pose, time_s: float = 0.0) -> tuple[Array, Array]:
        """RGB as uint8, and metres along the camera's axis as float32, infinite for the sky."""
        rgb = self.colour(pose, time_s)
        return rgb, self.depth(pose, time_s) if len(self._thin) else self._planar_depth()

    def depth(self, pose: Pose, time_s: float = 0.0, part: Part = WHOLE) -> Array:
        self._rasterise(pose, time_s, thin_too=True, part=part)
        return self._planar_depth(part)

    def colour(self, pose: Pose, time_s: float = 0.0) -> Array:
        return cv2.cvtColor(self.bgrx(pose, time_s), cv2.COLOR_BGRA2RGB)

    def bgrx(self, pose: Pose, time_s: float) -> Array:
        """The renderer's own buffer, which the next picture overwrites."""
        self._rasterise(pose, time_s, thin_too=False)
        view, depth, image = self._view, self._depth, self._image
        shade(view, *self._looks, depth, self._surface, image)
        if len(self._thin):
            light, solids, faces, _, quads, _ = self._looks
            thin = self._thin, *outlines_of(view, solids.take(self._thin), thin=True)
            draw_thin(view, light, solids, *thin, faces, quads, depth, image)
        return self._bgrx

    @cached_property
    def _looks(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        """What only colour needs, in the order in which `shade` takes it."""
        world, solids = self.scene.world, self.scene.solids
        light = light_record(self._day, world.sun_azimuth_deg)
        ground = np.array([Solid(0, 0, 0, 1, 1, 1, material=MATERIAL_IDS[world.ground])], SOLID)
        ground_face = paint(ground, world.seed, world.texture_scale)[:, 2]
        return (
            light,
            solids,
            paint(solids, world.seed, world.texture_scale),
            np.concatenate([sky_face(self._day, world.seed), ground_face]),
            texture_bank().quads.ravel(),
            shadow_map(solids, light["sun"][0]).ravel(),
        )

    def _rasterise(self, pose: Pose, time_s: float, thin_too: bool, part: Part = WHOLE) -> None:
        x, y, z = pose.position.tolist()
        self._eye[:] = x, y, min(z, -LENS_HEIGHT_M)
        np.dot(self._body_axes, pose.rotation.T, out=self._axes)
        self.scene.set_time(time_s)
        chunks = outlines_of(self._view, self.scene.chunks)
        buffers = self._depth, self._surface, self._farthest
        rows, columns = part[0].indices(self.camera.height), part[1].indices(self.camera.width)
        wanted = *columns[:2], *rows[:2]
        rasterise(self._view, self.scene.solids, *chunks, *buffers, wanted, thin_too)

    def _planar_depth(self, part: Part = WHOLE) -> Array:
        tiles = self._depth.reshape(*self._tiles, SIDE, SIDE).swapaxes(1, 2)
        depth = tiles.reshape(self._image.shape)[: self.camera.height, : self.camera.width][part]
        return np.where(depth < NOTHING, depth, np.float32(np.inf))
