"""Our boxes and spheres as triangles, with the texture coordinates that our renderer gives them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from drone_core.geometry import Array
from drone_sim.world.solids import SOLIDS_PER_TREE

BALL_VERTICES = 42
SWELLING = 1.04  # the ball then strays about as far outside its sphere as inside
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_QUAD = np.array([(0, 1, 2), (0, 2, 3)])


class Patches(NamedTuple):
    """n pieces of surface, each with the same v vertices and t triangles. NED."""

    rows: Array  # (n,) in the table of solids
    axis: int  # of the solid's three faces, the one that they wear
    points: Array  # (n, v, 3)
    normals: Array  # (n, v, 3)
    uv: Array  # (n, v, 2), in repeats
    triangles: Array  # (t, 3), anticlockwise from outside
    shown: Array  # (n, t)


def patches(solids: Array, faces: Array) -> Iterator[Patches]:
    boxes, spheres = np.flatnonzero(solids["radius"] == 0), np.flatnonzero(solids["radius"])
    for axis in range(3):
        for side in (-1, 1):
            yield _box_side(boxes, solids[boxes], faces[boxes, axis], axis, side)
    by_tree = spheres[np.argsort(solids["owner"][spheres], kind="stable")]
    yield _crowns(by_tree, solids[by_tree], faces[by_tree, 0])


def _box_side(rows: Array, boxes: Array, face: Array, axis: int, side: int) -> Patches:
    u, v = (other for other in range(3) if other != axis)
    half = np.column_stack([boxes["hx"], boxes["hy"], boxes["hz"]])[:, None]
    corners, outward = np.zeros((4, 3)), side * np.eye(3)[axis]
    corners[:, [u, v]] = 2 * _CORNERS - 1
    points = _turned((corners + outward) * half, boxes) + _centres(boxes)
    uv = 2 * half[..., [u, v]] * _CORNERS * np.c_[face["scale_u"], face["scale_v"]][:, None]
    uv[..., 0] += face["shift_u"][:, None]
    facing = np.cross(np.eye(3)[u], np.eye(3)[v]) @ outward > 0
    is_top = axis == 2 and side < 0
    shown = (points[..., 2] < 0).any(axis=1) & (is_top | ~boxes["paint"])
    normals = _turned(np.broadcast_to(outward, points.shape), boxes)
    quad = _QUAD if facing else _QUAD[:, ::-1]
    return Patches(rows, axis, points, normals, uv, quad, np.c_[shown, shown])


def _crowns(rows: Array, spheres: Array, face: Array) -> Patches:
    """Without the triangles that another sphere of the same tree hides, which are nearly half."""
    normals, across, triangles = _ball()
    radii, centres = spheres["radius"][:, None, None], _centres(spheres)
    points = centres + SWELLING * radii * normals
    trees = len(rows) // (SOLIDS_PER_TREE - 1), SOLIDS_PER_TREE - 1
    hidden = np.zeros((len(rows), len(triangles)), bool)
    for turn in range(1, trees[1]):
        other = np.roll(np.arange(len(rows)).reshape(trees), turn, axis=1).ravel()
        inside = np.linalg.norm(points - centres[other], axis=2) < radii[other, 0] / SWELLING
        hidden |= inside[:, triangles].all(axis=2)
    uv = across * radii * face["scale_u"][:, None, None] + 0.37 * centres[..., :2]
    return Patches(rows, 0, points, np.broadcast_to(normals, points.shape), uv, triangles, ~hidden)


@cache
def _ball() -> tuple[Array, Array, Array]:
    """Vertices, where each falls when seen along its triangle's nearest axis, and triangles."""
    count = np.arange(BALL_VERTICES)
    height, turn = (2 * count + 1) / BALL_VERTICES - 1, np.pi * (3 - 5**0.5) * count
    spiral = np.c_[np.c_[np.cos(turn), np.sin(turn)] * np.sqrt(1 - height**2)[:, None], height]
    hull = ConvexHull(spiral)
    outward = np.linalg.det(spiral[hull.simplices]) > 0
    corners = np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1])
    nearest_axis = np.abs(hull.equations[:, :3]).argmax(axis=1)
    split, triangles = np.unique(3 * corners + nearest_axis[:, None], return_inverse=True)
    vertices, kept_axes = spiral[split // 3], np.array([(1, 2), (0, 2), (0, 1)])
    across = np.take_along_axis(vertices, kept_axes[split % 3], axis=1)
    return vertices, across, triangles.reshape(-1, 3)


def _centres(solids: Array) -> Array:
    return np.column_stack([solids["x"], solids["y"], solids["z"]])[:, None]


def _turned(vectors: Array, boxes: Array) -> Array:
    level = (vectors[..., 0] + 1j * vectors[..., 1]) * (boxes["cos"] + 1j * boxes["sin"])[:, None]
    return np.stack([level.real, level.imag, vectors[..., 2]], axis=-1)
