"""Generates a world, with a mission through it."""

import argparse
import json
import shlex
from pathlib import Path

from drone_core.errors import InputError
from drone_sim.world.generate.recipe import PARAMETERS, Recipe

OPTIONS = {name: field for name, field in Recipe.model_fields.items() if name != "kind"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help=", ".join(PARAMETERS))
    parser.add_argument("--seed", type=int, default=1000, help="default 1000")
    for name, field in OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE", help=field.description)
    parser.add_argument(
        "--out", type=Path, default=Path("worlds"), metavar="FOLDER", help="default worlds"
    )


def run(args: argparse.Namespace) -> None:
    import yaml

    from drone_core.files.atomic import write_whole
    from drone_sim.routes.route_report import report_route
    from drone_sim.world.generate import generate

    given = {name: getattr(args, name) for name in Recipe.model_fields}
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
