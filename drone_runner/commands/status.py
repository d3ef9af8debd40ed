import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("root", type=Path, help="a campaign's folder, or one lote's")


def run(args: argparse.Namespace) -> None:
    from drone_runner.storage.status import describe_campaign

    print(describe_campaign(args.root))
