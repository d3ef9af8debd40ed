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
    from drone_sim.backend import backend_for_mission
    from drone_sim.routes.route_check import require_a_flight

    settings, manifest = settings_from(args), find_mission(args.mission)
    mission = load_mission(manifest)
    require_a_flight(mission, settings, str(manifest))
    backend = backend_for_mission(settings, mission, manifest, args.world)
    print(backend.show_route(mission, manifest, args.out / f"{manifest.stem}.png"))
