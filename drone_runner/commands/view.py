"""dronelab view RUN"""

import argparse
import webbrowser
from pathlib import Path

from drone_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, help="a run's folder, seed_<N>_<timestamp>")
    parser.add_argument("--open", action="store_true", help="then show it in the browser")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: the run's own")


def run(args: argparse.Namespace) -> None:
    from drone_analysis.viewer import build_viewer
    from drone_core.run_spec import RunFolder

    if not (args.run / "bag").is_dir():
        raise InputError(f"{args.run}: not a run's folder, since it holds no bag")
    page = build_viewer(RunFolder(args.run.resolve()), args.out, progress=True)
    print(f"Viewer: {page}")
    if args.open:
        webbrowser.open(page.resolve().as_uri())
