"""Installs a simulator that dronelab does not come with."""

import argparse
from functools import partial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("simulator", choices=["gazebo"], help="from conda-forge, with micromamba")


def run(args: argparse.Namespace) -> None:
    from drone_sim.backend import backend_class

    backend_class(args.simulator).install(partial(print, flush=True))
    print(f"Check it with `dronelab doctor --sim {args.simulator}`.")
