"""The `dronelab` command. Only the chosen command's module is imported, so help is instant."""

import argparse
import importlib
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from drone_core.errors import DronelabError, InputError

COMMANDS = {
    "lote": "fly a batch and write its report; the same command again resumes",
    "fly": "fly one mission",
    "analyze": "write the report from run folders, an archive or a runs.csv",
    "route-metrics": "measure a track's progress along an ideal route",
    "view": "build the viewer of a run",
    "replay": "republish a run's bag, or run an arm over its frames",
    "verify": "fly a run again and compare",
    "status": "show how far a campaign is",
    "export": "pack a campaign into one archive to publish",
    "check": "validate a mission and draw its route",
    "doctor": "test the set-up and say how to mend it",
    "bench": "measure a judgment source, or the obstacle field, against true depth",
    "map": "make a registered top-down map",
    "plan": "plan a route over a map with a VLM",
    "world": "generate a world and a mission through it",
    "serve": "offer the embedded simulator through AirSim's protocol",
}
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dronelab", description="Seeded experiments on drone navigation with one camera."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name == chosen:
            module = importlib.import_module(f"drone_runner.commands.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = build_parser(words[0]).parse_args(words)
        return args.handler(args) or 0
    except DronelabError as error:
        print(f"dronelab: {error}", file=sys.stderr)
        return error.exit_code
    except OSError as error:
        print(f"dronelab: {error}", file=sys.stderr)
        return DronelabError.exit_code
    except KeyboardInterrupt:
        print("dronelab: interrupted", file=sys.stderr)
        return INTERRUPTED
