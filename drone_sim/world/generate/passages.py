"""Corridors and mazes: free space is laid out first, and everything round it is wall."""

from itertools import pairwise

import numpy as np

from drone_sim.world.generate.recipe import MAX_MAZE_SIDE, Draft, Rectangle

ALTITUDE_M, CEILING_M, WALL_HEIGHT_M = 5.0, 9.0, 12.0
WALL_M = 1.5
YARD_M = 16.0  # the least width of the yards at the two ends of a corridor
DEAD_END_M = 8.0


def corridor(draft: Draft) -> None:
    """From yard to yard by a street gap_m wide, with a dog-leg and a dead end at each bend."""
    length, half = draft.recipe.length_m or 100.0, (draft.recipe.gap_m or 8.0) / 2
    bend = length * draft.rng.uniform(0.4, 0.6)
    aside = draft.rng.choice([-1, 1]) * (draft.rng.uniform(15, 25) + 2 * half)
    yard, stub = max(YARD_M / 2, half), half + DEAD_END_M
    _enclose(
        draft,
        [
            (-yard, yard, -yard, yard),
            (0, bend + stub, -half, half),
            (bend - half, bend + half, min(0, aside), max(0, aside)),
            (bend - stub, length, aside - half, aside + half),
            (length - yard, length + yard, aside - yard, aside + yard),
        ],
    )
    corners = {"START": (0, 0), "BEND_1": (bend, 0), "BEND_2": (bend, aside)}
    for label, (x, y) in (corners | {"GOAL": (length, aside)}).items():
        draft.waypoint(label, x, y, ALTITUDE_M)


def maze(draft: Draft) -> None:
    """A square of cells joined as a tree: one way leads to the far corner, the rest end blind."""
    gap = draft.recipe.gap_m or 8.0
    pitch = gap + WALL_M
    side = round((draft.recipe.length_m or 54.0) / 2**0.5 / pitch) + 1
    side = draft.recipe.cells or min(max(side, 3), MAX_MAZE_SIDE)
    joined, frontier, free = {(0, 0)}, [(0, 0)], []
    while frontier:
        # Growing from the newest cell makes long ways; growing from any makes branches.
        i, j = cell = frontier[-1 if draft.chance(0.85) else draft.rng.integers(len(frontier))]
        steps = (i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)
        fresh = [
            step for step in steps if step not in joined and 0 <= min(step) <= max(step) < side
        ]
        if not fresh:
            frontier.remove(cell)
            continue
        step = fresh[draft.rng.integers(len(fresh))]
        joined.add(step)
        frontier.append(step)
        (x0, y0), (x1, y1) = np.sort([cell, step], axis=0) * pitch
        free.append((x0 - gap / 2, x1 + gap / 2, y0 - gap / 2, y1 + gap / 2))
    _enclose(draft, free)
    draft.waypoint("START", 0, 0, ALTITUDE_M)
    draft.waypoint("GOAL", (side - 1) * pitch, (side - 1) * pitch, ALTITUDE_M)


def _enclose(draft: Draft, free: list[Rectangle]) -> None:
    """Fills with walls all that is not free, out to WALL_M beyond the free space."""
    plans = np.round(free, 1)
    xs, ys = (
        np.unique([*edges.flat, edges.min() - WALL_M, edges.max() + WALL_M])
        for edges in (plans[:, :2], plans[:, 2:])
    )
    solid = np.ones((len(xs) - 1, len(ys) - 1), bool)
    for plan in plans:
        solid[slice(*xs.searchsorted(plan[:2])), slice(*ys.searchsorted(plan[2:]))] = False
    for (x0, x1), row in zip(pairwise(xs), solid, strict=True):
        for y0, y1 in ys[np.flatnonzero(np.diff(row, prepend=False, append=False))].reshape(-1, 2):
            material = draft.choose("facade", "facade", "brick", "concrete")
            overlap = 0.02  # so that rounding leaves no crack
            draft.wall((x0 - overlap, x1 + overlap, y0, y1), WALL_HEIGHT_M, material=material)
    draft.ground, draft.ceiling_m = draft.choose("paving", "asphalt", "grass"), CEILING_M
