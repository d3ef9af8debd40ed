"""Forests, flown between the trunks, and empty plains."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, product, starmap

import numpy as np

from drone_core.errors import InputError
from drone_core.geometry import Array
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
    tries = rng.uniform(low, high, (20 * wanted, 2))
    sites = tries[:, 0] + 1j * tries[:, 1]
    tries = tries[np.minimum(abs(sites), abs(sites - length)) >= GLADE_M]
    planted = list(islice(scatter(tries, apart), wanted))
    for site in planted:
        tall_tree(draft, site, FOREST_CEILING_M)
    if len(planted) < wanted:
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


def scatter(tries: Array, apart: float, taken: Iterable[complex] = ()) -> Iterator[complex]:
    """Each of the (n, 2) places that is at least `apart` from all before it, as x + iy."""
    nearby: dict[tuple[int, int], list[complex]] = {}

    def square(site: complex) -> tuple[int, int]:
        return math.floor(site.real / apart), math.floor(site.imag / apart)

    def take(site: complex) -> None:
        i, j = square(site)
        for cell in product((i - 1, i, i + 1), (j - 1, j, j + 1)):
            nearby.setdefault(cell, []).append(site)

    for site in taken:
        take(site)
    for site in starmap(complex, tries.tolist()):
        if all(abs(site - other) >= apart for other in nearby.get(square(site), ())):
            take(site)
            yield site


def tall_tree(draft: Draft, site: complex, ceiling_m: float) -> None:
    """One whose crown is wholly above the ceiling."""
    crown = draft.rng.uniform(2.5, 4.5)
    draft.tree(site.real, site.imag, ceiling_m + 2 * crown + draft.rng.uniform(0.6, 7), crown)
