import argparse

from drone_runner.commands import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=options.run_folder, help="a run's folder")
    parser.add_argument("--separate", action="store_true", help="give each node its own process")


def run(args: argparse.Namespace) -> int:
    from drone_runner.campaign.version import current_version
    from drone_runner.replay.refly import difference, refly

    first, second = refly(args.run, args.separate)
    if not (found := difference(first, second)):
        print(f"Identical: {first.end.cycles} cycles, ending in {first.end.reason}")
        return 0
    spec = first.spec
    version = current_version([spec.arm, spec.settings.judge.source])
    print(f"Different: {found}\nIt was flown by code {spec.code_version}, and this is {version}")
    return 1
