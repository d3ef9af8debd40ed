"""Validates a mission against its world, and draws its route."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from drone_runner.commands.options import add_settings, settings_from

if TYPE_CHECKING:
    from drone_core.mission import Mission
    from drone_sim.world import World


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mission", metavar="MISSION", help="a shipped scenario, or a manifest")
    parser.add_argument("--world", help="a shipped world or a file, instead of the manifest's")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/check"), metavar="FOLDER", help="for the picture"
    )
    add_settings(parser, "sim", "sim-host", "sim-port")


def run(args: argparse.Namespace) -> None:
    from drone_core.mission import find_mission, load_mission
    from drone_sim.world import world_for

    settings, manifest = settings_from(args), find_mission(args.mission)
    mission = load_mission(manifest)
    if settings.run.sim == "airsim":
        from drone_sim.airsim.level import require_level
        from drone_sim.airsim.viewport import draw_route

        if level := args.world or mission.world:
            require_level(settings, level)
        draw_route(settings, mission)
        print(f"{manifest} is valid. See in Unreal's viewport where its route goes.")
    else:
        world = world_for(mission, manifest, args.world)
        survey(world, mission, manifest, args.out / f"{manifest.stem}.png")


def survey(world: "World", mission: "Mission", manifest: Path, picture: Path) -> None:
    """Prints the legs and draws them, unless the mission cannot be flown."""
    from drone_core.geometry import path_length
    from drone_sim.geodesic import shortest_path
    from drone_sim.plan_view import save_route
    from drone_sim.route_check import check_mission, straight_legs
    from drone_sim.scene import Scene

    check_mission(world, mission, str(manifest))
    legs, shortest = straight_legs(Scene(world), mission), shortest_path(world, mission)
    width = max(len(leg.name) for leg in legs)
    for leg in legs:
        state = "clear" if leg.clearance_m == float("inf") else f"clear by {leg.clearance_m:.1f} m"
        state = f"BLOCKED by {leg.blocked_by}" if leg.blocked_by else state
        print(f"{leg.name:{width}}  {leg.length_m:6.1f} m  {state}")
    print(
        f"{mission.mission_id} can be flown in {world.name}: {path_length(mission.route):.1f} m "
        f"in straight legs, {path_length(shortest):.1f} m by the shortest way."
    )
    picture.parent.mkdir(parents=True, exist_ok=True)
    save_route(picture, world, mission, legs, shortest)
    print(f"Route: {picture}")
