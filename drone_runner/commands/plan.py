"""Plans a mission's route over a map, as `--route-plan vlm` does before a lote."""

import argparse
from pathlib import Path

from drone_runner.commands.options import add_settings, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mission", metavar="MISSION", help="a shipped scenario, or a manifest")
    parser.add_argument("--world", help="a shipped world or a file, instead of the manifest's")
    parser.add_argument("--map", metavar="FILE", help="a registered map, instead of the manifest's")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/plans"), metavar="FOLDER", help="default: runs/plans"
    )
    add_settings(parser, "sim", "vlm-url", "vlm-model")


def run(args: argparse.Namespace) -> None:
    from drone_core.mission import find_mission, load_mission
    from drone_lab.planner import plan_route
    from drone_sim.backend import backend_for_mission

    settings, manifest = settings_from(args), find_mission(args.mission)
    if args.map:
        settings = settings.changed({"plan.map": args.map})
    mission, world = load_mission(manifest), None
    # A map is enough to plan on, so a manifest need name no world.
    if settings.simulator.known_geometry and (args.world or mission.world):
        world = backend_for_mission(settings, mission, manifest, args.world).world
    folder = args.out / manifest.stem / "route_plan"
    planned = plan_route(mission, manifest, world, settings, folder)
    assert planned.route_plan
    print(f"{planned.route_plan['note']}\nPlan, picture and planned manifest: {folder}")
