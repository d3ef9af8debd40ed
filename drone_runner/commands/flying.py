"""The options that `lote` and `fly` share."""

import argparse
from pathlib import Path

from drone_runner.commands import options


def add_flight_options(parser: argparse.ArgumentParser, videos: tuple[str, ...]) -> None:
    """The first of `videos` is the default."""
    options.add_settings(parser, *options.SHORTCUTS)
    parser.add_argument("--world", help="a shipped world or a world file; on AirSim, the level")
    parser.add_argument("--separate", action="store_true", help="give each node its own process")
    parser.add_argument(
        "--video", choices=videos, default=videos[0], help="runs that get a viewer with videos"
    )
    parser.add_argument(
        "--allow-dirty", action="store_true", help="fly uncommitted code, marking the runs"
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: under runs/")
    options.add_language(parser)


def seeds(text: str) -> tuple[int, ...]:
    from drone_core.experiment.design import parse_seeds

    try:
        return parse_seeds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def seed(text: str) -> int:
    first, *more = seeds(text)
    if more:
        raise argparse.ArgumentTypeError("give one seed; `lote` flies many")
    return first
