"""Short tasks of one skill each, with one parameter that makes them harder.

Each blocks the straight line. Every obstacle reaches from the ground to above the ceiling, so
that height never helps, and a walled yard holds the task wherever going round would dodge it.
"""

import math
from itertools import islice, product

from drone_core.errors import InputError
from drone_sim.world.generate.open_land import THICKEST_TRUNK_M, scatter, tall_trees
from drone_sim.world.generate.recipe import Draft, Rectangle

ALTITUDE_M, CEILING_M = 5.0, 9.0
RUN_UP_M = 13.0, 16.0  # from the spawn to the first obstacle: room to see it by motion
RUN_OUT_M = 9.0, 11.0  # from the last to the goal
BEHIND_M, BEYOND_M = 10.0, 14.0  # of yard; the far wall must not scare an arm off its goal
ASKEW_DEG = 20.0  # the most that the spawn faces away from the goal
WALL_M = 0.6
HALF_WIDTH_M = 12.0  # of a yard, unless its task needs more
ASTRAY_M = 0.2  # so little that the body still cannot slip by on the straight line
BAFFLES_APART_M, WOOD_LENGTH_M = 12.0, 18.0
POLE_ROWS, POLES_APART_M = 3, 6.5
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
    """Two walls with little texture or none, from opposite sides of a yard.

    The first hides most of the second, so that one look from the spawn is not enough.
    """
    first, side, half = _begin(draft), draft.rng.choice([-1, 1]), HALF_WIDTH_M
    material, contrast = _masonry(draft), draft.recipe.contrast or 0.0
    for x, sign in (first, side), (first + BAFFLES_APART_M, -side):
        low, high = sorted((sign * (half + 0.1), -sign * draft.rng.uniform(2, 4)))
        draft.box((x, x + WALL_M, low, high), _height(draft), material=material, contrast=contrast)
    _yard(draft, _end(draft, x), half)


def wood(draft: Draft) -> None:
    """Trunks at random across a yard. Two are on the straight line, whatever the density."""
    recipe, rng, half = draft.recipe, draft.rng, HALF_WIDTH_M
    density = 1.0 if recipe.density is None else recipe.density
    apart = (recipe.gap_m or 2.0) + THICKEST_TRUNK_M
    first = _begin(draft)
    last = first + WOOD_LENGTH_M
    _yard(draft, _end(draft, last - 2), half)
    on_line = first + rng.uniform(0, 4), last - rng.uniform(0, 4)
    sites = [complex(x, rng.uniform(-ASTRAY_M, ASTRAY_M)) for x in on_line]
    wanted = round(density * WOOD_LENGTH_M * 2 * half / 100)
    tries = rng.uniform((first, 0.5 - half), (last, half - 0.5), (200 * wanted, 2))
    sites += islice(scatter(tries, apart, sites), max(0, wanted - len(sites)))
    if len(sites) < wanted or abs(sites[1] - sites[0]) < apart:
        raise InputError(f"generate: {density:g} trees to 100 m² do not fit with so wide a gap_m")
    tall_trees(draft, sites, CEILING_M)


def thin(draft: Draft) -> None:
    """Rows of poles across a yard, so far apart that the difficulty is to see them.

    The rows are staggered, so that stepping aside from one pole leads towards another.
    """
    first, side = _begin(draft), draft.rng.choice([-1, 1])
    material, thickness = draft.choose("metal", "concrete", "bark"), draft.recipe.thickness_m or 0.1
    for row, place in product(range(POLE_ROWS), range(-2, 2)):
        site = complex(row, side * (place + row / POLE_ROWS)) * POLES_APART_M + first
        if abs(site.imag) < HALF_WIDTH_M - 1:
            site += complex(*draft.rng.uniform(-ASTRAY_M, ASTRAY_M, 2))
            draft.pole(site, thickness, _height(draft), material)
    _yard(draft, _end(draft, first + (POLE_ROWS - 1) * POLES_APART_M), HALF_WIDTH_M)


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
    x, half = _begin(draft), max(offset + width + 4, HALF_WIDTH_M)
    low, high = (offset, offset + width) if draft.chance(0.5) else (-offset - width, -offset)
    _walls(draft, (x, x + WALL_M, -half - 0.1, low), (x, x + WALL_M, high, half + 0.1))
    _yard(draft, _end(draft, x), half)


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
