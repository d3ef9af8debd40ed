"""Towns and cities: rows of blocks, with a route that runs through one block of each row.

Three buildings stand across the route, and one of them shows it a face at least 30 m wide.
The other blocks on the route are open squares, and streets run between all of them.
The side streets of one row do not line up with those of the next.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from drone_sim.world.generate.recipe import Draft, Rectangle

ALTITUDE_M = 10.0
BLOCKERS, WIDE_FACE_M = 3, 30.0
SQUARE_M = 24.0  # the depth of the squares that hold the spawn and the goal
OVERLAP_M = 4.0  # a blocker reaches at least this far to each side of the route
Interval = tuple[float, float]


class Style(NamedTuple):
    heights: Interval
    depths: Interval  # of a block, along the route
    streets: Interval
    glazed: float  # the share of buildings
    parks: float  # the share of blocks
    highway: float  # the chance that there is one
    rings: int  # of blocks on each side of the route


TOWN = Style((16, 28), (14, 30), (10, 18), glazed=0.08, parks=0.3, highway=0.15, rings=2)
CITY = Style((45, 100), (22, 40), (14, 26), glazed=0.35, parks=0.08, highway=0.6, rings=4)


def town(draft: Draft) -> None:
    draft.ground = draft.choose("grass", "grass", "soil", "paving")
    x0, x1, y0, y1 = _lay_out(draft, TOWN)
    belt = 45.0
    for x, y in _scatter(draft, (x0 - belt, x1 + belt, y0 - belt, y1 + belt), 0.7):
        if not (x0 - 6 < x < x1 + 6 and y0 - 6 < y < y1 + 6):
            _tree(draft, x, y)


def city(draft: Draft) -> None:
    draft.ground = draft.choose("paving", "asphalt")
    _lay_out(draft, CITY)


def _lay_out(draft: Draft, style: Style) -> Rectangle:
    """Builds the grid and the route, and returns the extent."""
    rng, length = draft.rng, draft.recipe.length_m or 150.0
    on_route = [(-SQUARE_M / 2, SQUARE_M / 2)]
    while len(on_route) <= BLOCKERS or on_route[-1][1] + SQUARE_M < length:
        on_route += _blocks(draft, style, on_route[-1][1], style.depths, 1)
    on_route += _blocks(draft, style, on_route[-1][1], (SQUARE_M, SQUARE_M), 1)
    goal = max(sum(on_route[-1]) / 2, length + 0.1)
    rows = _surrounded(draft, style, on_route, style.depths)
    inner = on_route[1:-1]
    blocked = [inner[i] for i in rng.permutation(len(inner))[:BLOCKERS]]
    side = 0.0
    for row in rows:
        width = rng.uniform(WIDE_FACE_M + 1, 46)
        left = -width * rng.uniform(0.25, 0.75)
        columns = _surrounded(draft, style, [(left, left + width)], (24, 50))
        side = max(side, -columns[0][0], columns[-1][1])
        for y, width in _streets(columns):
            draft.road((row[0] - 3, y), (row[1] + 3, y), width=width)
        for column in columns:
            plan = (*row, *column)
            if column[0] < 0 < column[1] and row in on_route:
                _on_route(draft, style, plan, row in blocked, wide=row == blocked[0])
            elif draft.chance(style.parks):
                _park(draft, plan)
            else:
                _terrace(draft, style, plan)
    _cross_streets(draft, style, rows, side)
    draft.waypoint("START", 0, 0, ALTITUDE_M)
    draft.waypoint("GOAL", goal, 0, ALTITUDE_M)
    return rows[0][0], rows[-1][1], -side, side


def _blocks(draft: Draft, style: Style, edge: float, sizes: Interval, count: int) -> list[Interval]:
    """Blocks beyond an edge, each after a street."""
    blocks = []
    for _ in range(count):
        street = draft.rng.uniform(*style.streets)
        start = edge + (draft.recipe.gap_m or street)
        edge = start + draft.rng.uniform(*sizes)
        blocks.append((start, edge))
    return blocks


def _surrounded(
    draft: Draft, style: Style, middle: list[Interval], sizes: Interval
) -> list[Interval]:
    before = _blocks(draft, style, -middle[0][0], sizes, style.rings)
    after = _blocks(draft, style, middle[-1][1], sizes, style.rings)
    return [(-end, -start) for start, end in reversed(before)] + middle + after


def _on_route(draft: Draft, style: Style, plan: Rectangle, blocked: bool, wide: bool) -> None:
    x0, x1, y0, y1 = plan
    if wide:
        _building(draft, style, plan)
    elif blocked:  # smaller than its block, so that it can stand askew without closing a street
        y0, y1 = draft.rng.uniform(y0 + 2, -OVERLAP_M), draft.rng.uniform(OVERLAP_M, y1 - 2)
        most_deg = np.degrees(2 / max(x1 - x0, y1 - y0)) * 2
        _building(draft, style, (x0 + 2, x1 - 2, y0, y1), draft.rng.uniform(-most_deg, most_deg))
    else:
        draft.surface(plan, draft.choose("paving", "grass"))
        for x, y in _scatter(draft, plan, 0.3):
            if abs(y) > 10:
                _tree(draft, x, y)


def _terrace(draft: Draft, style: Style, plan: Rectangle) -> None:
    x0, x1, y0, y1 = plan
    houses = draft.rng.integers(1, 4 if style is TOWN else 2)
    for start, end in pairwise(np.linspace(y0, y1, houses + 1)):
        front, back = draft.rng.uniform(0, 1.5, 2)
        _building(draft, style, (x0 + front, x1 - back, start, end))


def _building(draft: Draft, style: Style, plan: Rectangle, turn_deg: float = 0.0) -> None:
    height, glazed = draft.rng.uniform(*style.heights), draft.chance(style.glazed)
    altitudes = draft.rng.uniform(4, 12), height - 0.6
    ledges = [round(a, 1) for a in altitudes if not glazed and draft.chance(0.45)]
    draft.wall(plan, height, turn_deg, material="glass" if glazed else "facade", ledges=ledges)


def _park(draft: Draft, plan: Rectangle) -> None:
    x0, x1, y0, y1 = plan
    draft.surface(plan, draft.choose("grass", "grass", "paving", "paving", "water"))
    density = draft.rng.uniform(0.4, 1.4)
    density = density if draft.recipe.density is None else draft.recipe.density
    for x, y in _scatter(draft, (x0 + 3, x1 - 3, y0 + 3, y1 - 3), density):
        _tree(draft, x, y)
    for x, y in _scatter(draft, plan, 0.25):  # lamp posts and kiosks
        side, height = (0.25, draft.rng.uniform(4, 7)) if draft.chance(0.7) else (2.5, 2.6)
        draft.box((x, x + side, y, y + side), height, material="metal")


def _scatter(draft: Draft, plan: Rectangle, density: float) -> list[list[float]]:
    x0, x1, y0, y1 = plan
    count = round(density * (x1 - x0) * (y1 - y0) / 100)
    return draft.rng.uniform((x0, y0), (x1, y1), (count, 2)).tolist()


def _tree(draft: Draft, x: float, y: float) -> None:
    height = draft.rng.uniform(9, 22)
    draft.trees(complex(x, y), height, min(draft.rng.uniform(2.5, 6), 0.4 * height))


def _streets(blocks: list[Interval]) -> list[tuple[float, float]]:
    """The middle and the width of the road between each block and the next."""
    gaps = ((start, end) for (_, start), (end, _) in pairwise(blocks))
    return [((start + end) / 2, max(2, round(0.65 * (end - start), 1))) for start, end in gaps]


def _cross_streets(draft: Draft, style: Style, rows: list[Interval], side: float) -> None:
    """One of those that the route crosses may be on pillars."""
    highway = int(draft.rng.integers(style.rings, len(rows) - style.rings - 1))
    highway = highway if draft.chance(style.highway) else -1
    for i, (x, width) in enumerate(_streets(rows)):
        deck = round(draft.rng.uniform(6, 8.2), 1) if i == highway else 0
        draft.road((x, -side), (x, side), width=width, elevation=deck, busy=True)
