"""Forests, flown between the trunks, and empty plains."""

import math

from drone_core.errors import InputError
from drone_sim.world.generate.recipe import Draft

FOREST_ALTITUDE_M, FOREST_CEILING_M = 4.0, 7.0
FOREST_MARGIN_M = 50.0  # of trees on every side of the route
GLADE_M = 6.0  # free of trunks round the spawn and the goal
THICKEST_TRUNK_M = 1.1  # corner to corner


def forest(draft: Draft) -> None:
    """Trunks fall at random but at least gap_m apart, so there is a way between any two."""
    recipe, rng = draft.recipe, draft.rng
    length = recipe.length_m or 100.0
    density = 1.0 if recipe.density is None else recipe.density
    apart = (recipe.gap_m or 2.5) + THICKEST_TRUNK_M
    low, high = (-FOREST_MARGIN_M, -FOREST_MARGIN_M), (length + FOREST_MARGIN_M, FOREST_MARGIN_M)
    wanted = round(density * (high[0] - low[0]) * (high[1] - low[1]) / 100)
    nearby: dict[tuple[int, int], list[complex]] = {}
    planted = 0
    for x, y in rng.uniform(low, high, (20 * wanted, 2)).tolist():
        site, i, j = complex(x, y), math.floor(x / apart), math.floor(y / apart)
        in_glade = min(abs(site), abs(site - length)) < GLADE_M
        if in_glade or any(abs(site - other) < apart for other in nearby.get((i, j), ())):
            continue
        for cell in ((i + di, j + dj) for di in (-1, 0, 1) for dj in (-1, 0, 1)):
            nearby.setdefault(cell, []).append(site)
        crown = rng.uniform(2.5, 4.5)
        draft.tree(x, y, FOREST_CEILING_M + 2 * crown + rng.uniform(0.6, 7), crown)
        planted += 1
        if planted == wanted:
            break
    if planted < wanted:
        raise InputError(f"generate: {density:g} trees to 100 m² do not fit with so wide a gap_m")
    draft.ground, draft.ceiling_m = draft.choose("soil", "grass"), FOREST_CEILING_M
    draft.waypoint("START", 0, 0, FOREST_ALTITUDE_M)
    draft.waypoint("GOAL", length, 0, FOREST_ALTITUDE_M)


def plain(draft: Draft) -> None:
    length = draft.recipe.length_m or 120.0
    draft.ground = draft.choose("checkerboard", "checkerboard", "grass", "paving", "soil")
    draft.waypoint("START", 0, 0, 10.0)
    draft.waypoint("TURN", length / 2, draft.rng.uniform(-0.5, 0.5) * length, 10.0)
    draft.waypoint("GOAL", length, 0, 10.0)
