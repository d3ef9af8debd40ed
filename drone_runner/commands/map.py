"""Makes a registered top-down map."""

import argparse
from pathlib import Path

from drone_core.errors import InputError
from drone_runner.commands.options import add_settings, settings_from

DEFAULT_AREA = (-250.0, 250.0, -250.0, 250.0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "mission", nargs="?", metavar="MISSION", help="map the ground round this mission's route"
    )
    parser.add_argument("--world", help="a shipped world, a world file, or a simulator's level")
    parser.add_argument(
        "--area",
        nargs=4,
        type=float,
        metavar=("SOUTH", "NORTH", "WEST", "EAST"),
        help="NED x, then y, in metres (default: round the route, else 250 m each way)",
    )
    parser.add_argument("--scale", type=float, metavar="PX_PER_M", help="default 3")
    parser.add_argument("--name", help="default: the manifest's map, else WORLD_ortho.png")
    parser.add_argument("--replace", action="store_true", help="overwrite our own map of that name")
    parser.add_argument(
        "--out", type=Path, default=Path("maps"), metavar="FOLDER", help="default: maps"
    )
    add_settings(parser, "sim", "sim-host", "sim-port")


def run(args: argparse.Namespace) -> None:
    from drone_core.extent import Extent
    from drone_core.maps import MAPS_FOLDER, map_name
    from drone_core.mission import find_mission, load_mission
    from drone_lab.mapping import DEFAULT_SCALE, area_to_map, make_map
    from drone_sim.backend import backend_for, backend_for_mission

    settings = settings_from(args)
    mission = load_mission(args.mission) if args.mission else None
    level = args.world or (mission.world if mission else None)
    if mission:
        backend = backend_for_mission(settings, mission, find_mission(args.mission), args.world)
    elif level or not settings.simulator.known_geometry:
        backend = backend_for(settings, level or "")
    else:
        raise InputError("name a MISSION or a --world to map")
    south, north, west, east = args.area or DEFAULT_AREA
    area = area_to_map(mission) if mission and not args.area else Extent(west, east, south, north)
    path = args.out / map_name(args.name or (mission.map if mission else None), level)
    if not args.replace and (path.exists() or path.with_suffix(".json").exists()):
        raise InputError(f"{path} or its .json exists; give another --name or --out, or --replace")
    scale = DEFAULT_SCALE if args.scale is None else args.scale
    made = make_map(path, area, scale, backend)
    print(f"Map: {path}, {made.image.shape[1]} × {made.image.shape[0]} px at {made.scale:g} px/m")
    if not backend.world and args.out.resolve() != MAPS_FOLDER.resolve():
        print("A report finds it only in maps/ of the working folder, or of one above the runs.")
    if unstable := made.sidecar["capture"]["unstable_tiles"]:
        print(f"{unstable} tiles were still changing when taken; look for missing buildings.")
