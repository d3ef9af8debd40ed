"""Validates a mission against its world, and draws its route."""

import argparse
from pathlib import Path

from drone_runner.commands.options import add_settings, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mission", metavar="MISSION", help="a shipped scenario, or a manifest")
    parser.add_argument("--world", help="a shipped world or a file, instead of the manifest's")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/check"), metavar="FOLDER", help="for the picture"
    )
    add_settings(parser, "sim", "sim-host", "sim-port")


def run(args: argparse.Namespace) -> None:
    from drone_core.mission import find_mission, load_mission
    from drone_sim.routes.route_check import require_a_flight

    settings, manifest = settings_from(args), find_mission(args.mission)
    mission = load_mission(manifest)
    require_a_flight(mission, settings, str(manifest))
    if settings.run.sim == "airsim":
        from drone_sim.airsim.level import require_level
        from drone_sim.airsim.viewport import draw_route

        if level := args.world or mission.world:
            require_level(settings, level)
        draw_route(settings, mission)
        print(f"{manifest} is valid. See in Unreal's viewport where its route goes.")
    else:
        from drone_sim.routes.route_report import report_route
        from drone_sim.world.world import world_for

        world = world_for(mission, manifest, args.world)
        print(report_route(world, mission, manifest, args.out / f"{manifest.stem}.png"))
