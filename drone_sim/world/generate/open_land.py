"""Forests, flown between the trunks, and empty plains."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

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
    tries = tries.compress(np.minimum(abs(sites), abs(sites - length)) >= GLADE_M, axis=0)
    planted = list(islice(scatter(tries, apart), wanted))
    tall_trees(draft, planted, FOREST_CEILING_M)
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
    side = 2 * apart
    nearby: dict[tuple[float, float], list[complex]] = defaultdict(list)  # of each square

    def take(site: complex) -> None:
        i, j = (site.real - apart) // side, (site.imag - apart) // side
        for square in ((i, j), (i + 1, j), (i, j + 1), (i + 1, j + 1)):
            nearby[square].append(site)

    for site in taken:
        take(site)
    for site in map(complex, tries[:, 0] + 1j * tries[:, 1]):
        for other in nearby.get((site.real // side, site.imag // side), ()):
            if abs(site - other) < apart:
                break
        else:
            take(site)
            yield site


def tall_trees(draft: Draft, sites: list[complex], ceiling_m: float) -> None:
    """Their crowns are wholly above the ceiling."""
    crowns, gaps = draft.rng.uniform((2.5, 0.6), (4.5, 7), (len(sites), 2)).T
    draft.trees(sites, ceiling_m + 2 * crowns + gaps, crowns)
