"""dronelab view RUN"""

import argparse
import webbrowser
from pathlib import Path

from drone_runner.commands.options import add_language, run_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=run_folder, help="a run's folder, seed_<N>_<timestamp>")
    parser.add_argument("--open", action="store_true", help="then show it in the browser")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: the run's own")
    add_language(parser)


def run(args: argparse.Namespace) -> None:
    from drone_analysis.viewer import build_viewer

    page = build_viewer(args.run, args.out, progress=True)
    print(f"Viewer: {page}")
    if args.open:
        webbrowser.open(page.resolve().as_uri())
