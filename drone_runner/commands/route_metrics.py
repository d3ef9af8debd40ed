"""dronelab route-metrics TRACK.csv --route ROUTE.csv"""

import argparse
import json
import math
import sys
from pathlib import Path

from drone_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "track", type=Path, nargs="?", help="a CSV with t,x,y,z, the last three in metres, or a run"
    )
    parser.add_argument(
        "--route",
        type=Path,
        required=True,
        help="a CSV with x,y,z and optionally s; or a manifest, a shipped scenario or a flown run",
    )
    for name, unit, purpose in (
        ("--corridor", "METRES", "distance from the route that makes an excursion (default 5)"),
        ("--event-gap", "SECONDS", "flagged rows this close in time are one event (default 1)"),
        ("--window", "METRES", "how far ahead on the route a point may land (default 15)"),
    ):
        parser.add_argument(name, type=_not_negative, metavar=unit, help=purpose)
    parser.add_argument(
        "--time-unit",
        choices=("s", "ms", "us", "ns", "min", "h"),
        help="of the track's time column (default: as its header says, else inferred)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="also write the route there, as route.csv"
    )


def _not_negative(text: str) -> float:
    try:
        if 0 <= (value := float(text.replace(",", "."))) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0 up, not '{text}'")


def run(args: argparse.Namespace) -> None:
    from drone_analysis.tracks import tracks

    if not args.track and not args.out:
        raise InputError("give a track to measure, or --out to write the route as a CSV")
    ideal = tracks.load_route(args.route)
    if args.track:
        options = {"corridor_m": args.corridor, "gap_s": args.event_gap, "window_m": args.window}
        given = {name: value for name, value in options.items() if value is not None}
        track = tracks.load_track(args.track, args.time_unit)
        metrics = tracks.measure_track(track, ideal, **given)
        print(json.dumps({k: v and round(v, 6) for k, v in metrics.items()}, indent=1))
    if args.out:
        target = args.out / "route.csv"
        if target.resolve() in {path.resolve() for path in (args.route, args.track) if path}:
            raise InputError(f"{target}: it is an input, so choose another --out")
        tracks.save_route(ideal, target)
        print(f"Route: {target}", file=sys.stderr)
