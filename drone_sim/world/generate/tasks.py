"""Short tasks of one skill each, with one parameter that makes them harder.

Each blocks the straight line. Every obstacle reaches from the ground to above the ceiling, so
that height never helps, and a walled yard holds the task wherever going round would dodge it.
"""

import math
from itertools import islice

from drone_core.errors import InputError
from drone_sim.world.generate.open_land import THICKEST_TRUNK_M, scatter, tall_trees
from drone_sim.world.generate.recipe import Draft, Rectangle

ALTITUDE_M, CEILING_M = 5.0, 9.0
RUN_UP_M = 13.0, 16.0  # from the spawn to the first obstacle: room to see it by motion
RUN_OUT_M = 9.0, 11.0  # from the last to the goal
BEHIND_M, BEYOND_M = 10.0, 14.0  # of yard; the far wall must not scare an arm off its goal
ASKEW_DEG = 20.0  # the most that the spawn faces away from the goal
WALL_M = 0.6
STEMS_LENGTH_M, STEMS_HALF_WIDTH_M = 18.0, 12.0
POLES_APART_M, POLES_DENSITY = 6.5, 1.5
LANES, LANES_APART_M, MOVERS_HALF_WIDTH_M = 3, 7.0, 15.0
MOVER_M, MOVERS_APART_M, MOVERS_IN_LANE = (3.5, 1.2), 12.0, 4
USUAL_SPEED = 3.0  # at which a straight flight is sure to meet a mover


def trap(draft: Draft) -> None:
    """A pocket that opens towards the spawn, with the goal behind it."""
    mouth, width = _begin(draft), draft.rng.uniform(13, 17)
    left = -width * draft.rng.uniform(0.4, 0.6)
    back, right = mouth + (draft.recipe.depth_m or 10.0), left + width
    _walls(
        draft,
        (back, back + WALL_M, left - WALL_M, right + WALL_M),
        (mouth, back, left - WALL_M, left),
        (mouth, back, right, right + WALL_M),
    )
    _end(draft, back)


def gap(draft: Draft) -> None:
    """A wall across a yard, with one wide gap. The yard is as wide on the wrong side."""
    offset = (draft.recipe.offset_m or 10.0) * draft.rng.uniform(0.95, 1.05)
    _pierced_wall(draft, offset, draft.recipe.gap_m or 8.0)


def door(draft: Draft) -> None:
    """The same, with a narrow gap that is in plain view."""
    _pierced_wall(draft, draft.rng.uniform(0.5, 2.0), draft.recipe.gap_m or 3.0)


def blank(draft: Draft) -> None:
    """A lone wall with little texture or none."""
    x, width = _begin(draft), draft.rng.uniform(12, 18)
    left = -width * draft.rng.uniform(0.3, 0.7)
    contrast = 0.0 if draft.recipe.contrast is None else draft.recipe.contrast
    plan, turn_deg = (x, x + WALL_M, left, left + width), draft.rng.uniform(-15, 15)
    draft.box(plan, _height(draft), turn_deg, material=_masonry(draft), contrast=contrast)
    _end(draft, x)


def wood(draft: Draft) -> None:
    """Trunks in a yard."""
    density = 1.0 if draft.recipe.density is None else draft.recipe.density
    apart = (draft.recipe.gap_m or 2.0) + THICKEST_TRUNK_M
    tall_trees(draft, _stems(draft, density, apart, on_line=2), CEILING_M)


def thin(draft: Draft) -> None:
    """Poles in a yard, so far apart that the only difficulty is to see them."""
    material = draft.choose("metal", "concrete", "bark")
    for site in _stems(draft, POLES_DENSITY, POLES_APART_M, on_line=3):
        draft.pole(site, draft.recipe.thickness_m or 0.1, _height(draft), material)


def movers(draft: Draft) -> None:
    """Lanes of boxes across a yard, with room to wait between them. They come out of its walls.

    Each lane blocks the straight line for over a third of the time, and they take turns, so that
    no moment of setting off lets a flight through unawares.
    """
    first, speed = _begin(draft), draft.recipe.speed or 1.0
    reach = MOVERS_APART_M * MOVERS_IN_LANE / 2
    side, phase = draft.rng.choice([-1, 1]), draft.rng.random()
    for lane in range(LANES):
        x, side = first + lane * LANES_APART_M, -side
        ahead_m = (phase + lane / LANES) * MOVERS_APART_M - speed * x / USUAL_SPEED
        draft.movers(
            (x, -side * reach),
            (x, side * reach),
            size=(*MOVER_M, CEILING_M + 0.5),
            speed=speed,
            count=MOVERS_IN_LANE,
            head_start_m=round(ahead_m % MOVERS_APART_M, 2),
            material=draft.choose("metal", "brick", "concrete"),
        )
    _yard(draft, _end(draft, x), MOVERS_HALF_WIDTH_M)


def _begin(draft: Draft) -> float:
    """Gives the distance to the first obstacle."""
    draft.ground, draft.ceiling_m = draft.choose("grass", "soil", "paving", "asphalt"), CEILING_M
    draft.spawn_yaw_deg = round(math.degrees(draft.heading) + draft.rng.uniform(-1, 1) * ASKEW_DEG)
    draft.waypoint("START", 0, 0, ALTITUDE_M)
    return draft.rng.uniform(*RUN_UP_M)


def _end(draft: Draft, last_obstacle: float) -> float:
    """Gives the distance to the goal."""
    goal = last_obstacle + draft.rng.uniform(*RUN_OUT_M)
    draft.waypoint("GOAL", goal, 0, ALTITUDE_M)
    return goal


def _pierced_wall(draft: Draft, offset: float, width: float) -> None:
    """`offset` is from the straight line to the nearer edge of the gap."""
    x, half = _begin(draft), max(offset + width + 4, 12)
    low, high = (offset, offset + width) if draft.chance(0.5) else (-offset - width, -offset)
    _walls(draft, (x, x + WALL_M, -half - 0.1, low), (x, x + WALL_M, high, half + 0.1))
    _yard(draft, _end(draft, x), half)


def _stems(draft: Draft, density: float, apart: float, on_line: int) -> list[complex]:
    """Places across a yard, of which `on_line` are on the straight line whatever the density."""
    first, half = _begin(draft), STEMS_HALF_WIDTH_M
    last = first + STEMS_LENGTH_M
    _yard(draft, _end(draft, last - 2), half)
    slot = (STEMS_LENGTH_M + apart) / on_line
    sites = [
        complex(
            first + i * slot + draft.rng.random() * (slot - apart), draft.rng.uniform(-0.2, 0.2)
        )
        for i in range(on_line)
    ]
    wanted = round(density * STEMS_LENGTH_M * 2 * half / 100)
    tries = draft.rng.uniform((first, 0.5 - half), (last, half - 0.5), (200 * wanted, 2))
    sites += islice(scatter(tries, apart, sites), max(0, wanted - on_line))
    if len(sites) < wanted or slot < apart:
        raise InputError(f"generate: {density:g} trees to 100 m² do not fit with so wide a gap_m")
    return sites


def _yard(draft: Draft, goal: float, half_width: float) -> None:
    x0, x1, y = -BEHIND_M, goal + BEYOND_M, half_width
    ends = ((x, x + WALL_M, -y - WALL_M, y + WALL_M) for x in (x0 - WALL_M, x1))
    sides = ((x0 - 0.1, x1 + 0.1, edge, edge + WALL_M) for edge in (-y - WALL_M, y))
    _walls(draft, *ends, *sides)


def _walls(draft: Draft, *plans: Rectangle) -> None:
    height, material = _height(draft), _masonry(draft)
    for plan in plans:
        draft.wall(plan, height, material=material)


def _height(draft: Draft) -> float:
    return CEILING_M + draft.rng.uniform(1, 4)


def _masonry(draft: Draft) -> str:
    return draft.choose("facade", "facade", "brick", "concrete")
