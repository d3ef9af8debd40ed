"""dronelab export ROOT"""

import argparse
import tempfile
from pathlib import Path

from drone_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, help="a folder of runs")
    parser.add_argument(
        "--frames", action="store_true", help="keep the camera's frames in the bags"
    )
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="FOLDER", help="where to put ROOT.zip"
    )


def run(args: argparse.Namespace) -> None:
    from drone_analysis.archive import pack
    from drone_analysis.campaign import analyze

    if not args.root.is_dir():
        raise InputError(f"{args.root}: there is no such folder")
    target = args.out / f"{args.root.resolve().name}{'_frames' * args.frames}.zip"
    with tempfile.TemporaryDirectory() as scratch:
        analysis = analyze(args.root, Path(scratch))
        analysis.link_viewers(False)  # they stay behind
        study = analysis.results.study
        args.out.mkdir(parents=True, exist_ok=True)
        pack(study, Path(scratch), target, args.frames)
    print(f"Archive: {target} ({len(study)} runs, {target.stat().st_size / 1e6:.1f} MB)")
