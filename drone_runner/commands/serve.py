"""`dronelab serve`: the embedded simulator behind AirSim's protocol."""

import argparse
import sys
from pathlib import Path

from drone_core.errors import InputError

AIRSIM_PORT = 41451


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--world", default="townsim", help="a shipped world, or a file (default townsim)"
    )
    parser.add_argument(
        "--dialect",
        type=str.lower,
        choices=["cosys", "microsoft"],
        default="cosys",
        help="cosys for the cosysairsim client (the default), microsoft for airsim",
    )
    parser.add_argument(
        "--port", type=int, default=AIRSIM_PORT, help="0 takes a free one (default %(default)s)"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; the protocol has no password (default %(default)s)",
    )
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="an AirSim settings.json, for its mode, cameras and clock (default: the shipped one)",
    )


def run(args: argparse.Namespace) -> None:
    from drone_sim.airsim.protocol import Dialect
    from drone_sim.airsim.server.service import open_server
    from drone_sim.airsim.settings_file import shipped_settings_file
    from drone_sim.world.world import load_world

    if not 0 <= args.port <= 65535:
        raise InputError(f"--port {args.port}: use 0 to 65535")
    world, dialect = load_world(args.world), Dialect(args.dialect)
    print(f"Loading {world.name}", file=sys.stderr)
    settings = args.settings or shipped_settings_file()
    with open_server(world, dialect, settings, args.host, args.port) as server:
        print(f"Serving {world.name} as {dialect.product} at {args.host}:{server.port}", flush=True)
        server.serve_forever()
