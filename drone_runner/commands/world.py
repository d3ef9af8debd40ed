"""Generates a world, with a mission through it."""

import argparse
import json
import shlex
from pathlib import Path

from drone_core.errors import InputError

PARAMETERS = {
    "length_m": ("METRES", "from the spawn to the goal"),
    "gap_m": ("METRES", "the width of streets and corridors, or the least gap between trunks"),
    "density": ("TREES", "to 100 m² of forest or park"),
    "blank_share": ("SHARE", "of buildings and walls that are nearly blank, from 0 to 1"),
    "lighting": ("noon|dusk|overcast", "by default, the seed chooses"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help="town, city, forest, corridor, maze or plain")
    parser.add_argument("--seed", type=int, default=1000, help="default 1000")
    for name, (value, purpose) in PARAMETERS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=value, help=purpose)
    parser.add_argument(
        "--out", type=Path, default=Path("worlds"), metavar="FOLDER", help="default worlds"
    )


def run(args: argparse.Namespace) -> None:
    import yaml

    from drone_core.files.atomic import write_whole
    from drone_sim.routes.route_report import report_route
    from drone_sim.world.generate import generate

    given = {name: getattr(args, name) for name in ("kind", *PARAMETERS)}
    world, mission = generate({k: v for k, v in given.items() if v is not None}, args.seed)
    manifest, world_file = args.out / f"{world.name}.json", args.out / f"{world.name}.world.yaml"
    mission = mission.model_copy(update={"world": world_file.name})
    world_data, mission_data = (
        document.model_dump(mode="json", exclude_defaults=True) for document in (world, mission)
    )
    texts = {
        world_file: yaml.dump(
            world_data, Dumper=yaml.CSafeDumper, default_flow_style=None, sort_keys=False
        ),
        manifest: json.dumps(mission_data, indent=2) + "\n",
    }
    for path, text in texts.items():
        if path.is_symlink() or (path.exists() and path.read_bytes() != text.encode()):
            raise InputError(f"{path} holds something else; choose another --out, or delete it")
    print(report_route(world, mission, manifest, manifest.with_suffix(".png")))
    for path, text in texts.items():
        write_whole(path, text.encode())
    print(f"World: {world_file}\nFly it: dronelab fly {shlex.quote(str(manifest))}")
