"""Seeded worlds, each with a mission that its layout leaves a way to fly."""

import math
from collections.abc import Mapping
from typing import Any

from drone_core.errors import InputError
from drone_core.experiment.noise import noise_stream
from drone_core.files.documents import validate
from drone_core.mission import Mission
from drone_sim.world.generate.open_land import forest, plain
from drone_sim.world.generate.passages import corridor, maze
from drone_sim.world.generate.recipe import Draft, Recipe
from drone_sim.world.generate.streets import city, town
from drone_sim.world.generate.tasks import blank, door, gap, movers, thin, trap, wood
from drone_sim.world.world import World

_WORLDS = town, city, forest, corridor, maze, plain
_TASKS = trap, gap, door, wood, blank, thin, movers
LAYOUTS = {layout.__name__: layout for layout in (*_WORLDS, *_TASKS)}
LOG_TEXTURE_SCALES = math.log(0.65), math.log(1.55)


def generate(parameters: Mapping[str, Any], seed: int) -> tuple[World, Mission]:
    """The parameters are the fields of `Recipe`."""
    recipe = validate(dict(parameters), Recipe, "generate")
    if not 0 <= seed < 2**63:
        raise InputError(f"generate: seed: it must be from 0 to {2**63 - 1}, not {seed}")
    name = f"{recipe.kind}_{seed}"
    rng = noise_stream(name, "world")
    draft = Draft(recipe, rng, heading=math.radians(rng.integers(-180, 180)))
    lighting = draft.choose("noon", "noon", "noon", "dusk", "overcast")
    looks = {
        "seed": int(rng.integers(2**31)),
        "lighting": recipe.lighting or lighting,
        "sun_azimuth_deg": int(rng.integers(360)),
        "texture_scale": round(math.exp(rng.uniform(*LOG_TEXTURE_SCALES)), 2),
    }
    LAYOUTS[recipe.kind](draft)
    world = {"name": name, "ground": draft.ground, **looks, **draft.parts}
    world["spawn_yaw_deg"] = draft.spawn_yaw_deg
    mission = {"mission_id": name, "waypoints": draft.waypoints, "ceiling_m": draft.ceiling_m}
    return validate(world, World, "generate"), validate(mission, Mission, "generate")
