"""dronelab analyze ROOT | ARCHIVE.zip | runs.csv"""

import argparse
from pathlib import Path

from drone_runner.commands.options import add_language


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, help="a folder of runs, an export, or a runs.csv")
    parser.add_argument(
        "--family", type=int, metavar="N", help="comparisons to correct for (default: as declared)"
    )
    parser.add_argument(
        "--design",
        type=Path,
        metavar="FILE",
        help="the experiment file that a runs.csv follows (default: the protocol's)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="default: ROOT, or NAME_analysis beside a file"
    )
    add_language(parser)


def run(args: argparse.Namespace) -> None:
    from drone_analysis.campaign import analyze
    from drone_core.experiment.design import Design
    from drone_core.files.documents import read_document

    design = read_document(args.design, Design) if args.design else None
    analysis = analyze(args.root, args.out, args.family, design)
    print(f"{analysis.table}\n\nReport: {analysis.report}")
