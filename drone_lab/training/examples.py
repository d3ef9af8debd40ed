"""Training examples, from generated worlds only: the shipped ones are kept for measuring."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from drone_core.camera import Camera, decode_jpeg, encode_jpeg
from drone_core.experiment.noise import noise_stream
from drone_core.geometry import Array, Pose
from drone_core.runtime.progress import Progress
from drone_lab.viewpoints import random_pose
from drone_perception.networks import compact
from drone_sim.embedded.disturbances import Grain
from drone_sim.render.render import Renderer
from drone_sim.world.generate import generate
from drone_sim.world.scene import Scene

FIRST_WORLD = 1_000_000  # far from the seeds of any world that is flown
FRAMES_PER_WORLD = 40
KINDS = {"town": 0.47, "city": 0.3, "forest": 0.1, "corridor": 0.05, "maze": 0.05, "plain": 0.03}
BLANK_SHARES = (0.0, 0.0, 0.0, 0.33, 0.33, 0.7)
CAMERAS = (Camera(),) * 9 + (Camera(640, 426),)  # larger frames shrink to cleaner pictures
JPEG_QUALITIES = 55, 86
HEIGHT_ERROR = 0.02  # relative, of the altitude that the network is told


class Examples(NamedTuple):
    pictures: Array  # (n, 96, 144, 3), uint8
    poses: Array  # (n, 24, 36, 2)
    depths: Array  # (n, 24, 36, 1), as the network gives them


def render_examples(count: int, seed: int) -> Examples:
    rng = noise_stream(str(seed), "examples")
    examples = Examples(
        np.empty((count, compact.CAMERA.height, compact.CAMERA.width, 3), np.uint8),
        np.empty((count, *compact.GRID, 2), np.float32),
        np.empty((count, *compact.GRID, 1), np.float32),
    )
    with Progress("rendering", count, "frame") as progress:
        for index, example in zip(range(count), _endless(rng), strict=False):
            for column, value in zip(examples, example, strict=True):
                column[index] = value
            progress.advance()
    return examples


def _endless(rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
    grains = [Grain(rng, grey_levels) for grey_levels in (0.5, 2, 2, 2, 4)]
    while True:
        recipe = {
            "kind": str(rng.choice(list(KINDS), p=list(KINDS.values()))),
            "blank_share": rng.choice(BLANK_SHARES),
        }
        world, mission = generate(recipe, int(rng.integers(FIRST_WORLD, 2**31)))
        scene, camera = Scene(world), CAMERAS[rng.integers(len(CAMERAS))]
        renderer = Renderer(scene, camera)
        for _ in range(FRAMES_PER_WORLD):
            pose = random_pose(scene, mission, rng)
            rgb, depth = renderer.render(pose)
            jpeg = encode_jpeg(
                grains[rng.integers(len(grains))].add(rgb), int(rng.integers(*JPEG_QUALITIES))
            )
            believed = Pose(pose.position * rng.normal(1, HEIGHT_ERROR), pose.attitude)
            yield (
                compact.picture_input(decode_jpeg(jpeg), camera),
                np.moveaxis(compact.pose_input(believed), 0, -1),
                _target(depth)[..., None],
            )


def _target(depth: Array) -> Array:
    """The nearest of four samples in each cell of the grid, so that trunks and edges count."""
    rows, columns = compact.GRID
    samples = cv2.resize(depth, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    nearest = samples.reshape(rows, 2, columns, 2).min(axis=(1, 3))
    return np.log(np.clip(nearest, compact.NEAREST_M, compact.FARTHEST_M) / compact.TYPICAL_M)
