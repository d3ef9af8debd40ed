"""dronelab export ROOT"""

import argparse
from collections.abc import Collection
from pathlib import Path

from drone_core.errors import InputError

MOST_NAMED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, help="a folder of runs")
    parser.add_argument(
        "--frames", action="store_true", help="keep the camera's frames in the bags"
    )
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="FOLDER", help="where to put ROOT.zip"
    )


def run(args: argparse.Namespace) -> None:
    from drone_analysis.export import export

    if not args.root.is_dir():
        raise InputError(f"{args.root}: there is no such folder")
    target = args.out / f"{args.root.resolve().name}{'_frames' * args.frames}.zip"
    made = export(args.root, target, args.frames)
    copy = made.copy
    for name, cause in copy.damaged.items():
        print(f"Damaged, so it is missing from the archive: {name}: {cause}")
    if strangers := [str(path.relative_to(copy.root)) for path in copy.strangers]:
        print(f"Left behind, as not dronelab's or edited since: {_some(strangers)}")
    if copy.own_code:
        print(f"It holds your own code and what that read, unaltered: {_some(copy.own_code)}")
    if copy.renamed_cells:
        print(
            "A full path seeded the noise of these cells and is left out, so `verify` cannot "
            f"repeat their runs from the archive: {_some(copy.renamed_cells)}"
        )
    print(f"Archive: {target} ({made.runs} runs, {target.stat().st_size / 1e6:.1f} MB)")


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(sorted(names)[:MOST_NAMED]) + more
