import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from drone_core.errors import InputError
from drone_runner.commands import flying, options

if TYPE_CHECKING:
    from drone_runner.batches.batch import Batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "lote", nargs="+", help="numbers from 1 to 6, all, or an experiment's name or YAML file"
    )
    parser.add_argument("--cells", metavar="A,B", help="such as slm:depth,reactive,mine.py:MyArm")
    parser.add_argument(
        "--seeds", type=flying.seeds, metavar="N,M", help="such as 2,3 or 1000-1009"
    )
    parser.add_argument("--pilot", action="store_true", help="fly and check the lote's pilot")
    parser.add_argument("--skip-pilot", metavar="REASON", help="fly on AirSim with no pilot")
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at once (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="fly on a Dask cluster's workers")
    parser.add_argument("--dry-run", action="store_true", help="only say what it would take")
    flying.add_flight_options(parser, videos=("worst", "all", "none"))


def run(args: argparse.Namespace) -> None:
    from drone_runner.batches import forecast
    from drone_runner.batches.selection import default_root, version_of

    batches = _select(args)
    jobs = _jobs(args, batches)
    version = version_of(batches, args.allow_dirty or args.dry_run)
    if args.dry_run:
        print(forecast.describe(batches, jobs))
        return

    from drone_analysis.campaign import require_room
    from drone_analysis.study.from_folders import whole_runs
    from drone_runner.campaign.dispatch import RunsLostError
    from drone_runner.campaign.runner import Execution, Runner

    root = args.out or default_root(batches, version)
    if not args.pilot:
        require_room(root)
    execution = Execution(jobs, args.scheduler, args.separate, args.skip_pilot)
    runner = Runner(batches, root, version, execution)
    try:
        runner.fly()
    except RunsLostError:
        if not args.pilot and whole_runs(root):  # which shows the gaps beside what there is
            _report(root, batches, "none")
        raise
    if args.pilot:
        _judge_pilots(runner.flown, root)
    else:
        _report(root, batches, args.video)


def _select(args: argparse.Namespace) -> "list[Batch]":
    from drone_analysis.study.catalogue import require_metric
    from drone_runner.batches.batch import Choices
    from drone_runner.batches.selection import select_batches
    from drone_runner.campaign.pilot_flights import PILOT_CELL, PILOT_SEED

    cells, seeds = tuple(args.cells.split(",")) if args.cells else (), args.seeds or ()
    if args.pilot and (cells or seeds):
        raise InputError(
            f"a pilot is {PILOT_CELL} with seed {PILOT_SEED}: drop --cells and --seeds"
        )
    if args.pilot:
        cells, seeds = (PILOT_CELL,), (PILOT_SEED,)
    choices = Choices(options.overrides(args), cells, seeds, args.world, args.pilot)
    batches = select_batches([name for word in args.lote for name in _names(word)], choices)
    for batch in batches:
        require_metric(batch.lote.primary_metric, batch.origin)
        batch.check()
    return batches


def _names(word: str) -> list[str]:
    return word.split(",") if word.replace(",", "").isdecimal() else [word]


def _jobs(args: argparse.Namespace, batches: "list[Batch]") -> int:
    from drone_runner.graph.domains import MAX_JOBS

    if args.jobs is not None and not 1 <= args.jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, as each takes a ROS domain")
    if not any(batch.settings.wall_clock for batch in batches):
        return args.jobs or min(len(os.sched_getaffinity(0)), MAX_JOBS)
    if args.scheduler or (args.jobs or 1) > 1:
        raise InputError("flights in real time go one at a time: drop --jobs and --scheduler")
    return 1


def _judge_pilots(flown: "list[tuple[Batch, Path]]", root: Path) -> None:
    from drone_runner.campaign import pilot_flights

    for batch, run_path in flown:
        criterion = batch.lote.pilot or pilot_flights.ARRIVAL
        passed = pilot_flights.judge_pilot(
            run_path, criterion, root / pilot_flights.PILOTS / batch.folder_name
        )
        verdict = "passed: it" if passed else "FAILED: to pass, a pilot"
        print(f"lote {batch.lote.name}: the pilot {verdict} {criterion.meaning}\n  {run_path}")


def _report(root: Path, batches: "list[Batch]", video: str) -> None:
    from filelock import FileLock

    from drone_analysis.campaign import analyze
    from drone_analysis.study.from_folders import whole_runs

    with FileLock(root / ".report.lock"):  # another lote of this campaign may end at this moment
        analysis = analyze(root)
        print(f"\n{analysis.table}\n\nReport: {analysis.report}", flush=True)
        chosen = analysis.worst_runs if video == "worst" else []
        if video == "all":
            chosen = whole_runs(root)
        folders = {(root / batch.folder_name).resolve() for batch in batches}
        ours = [run for run in chosen if folders & set(run.path.resolve().parents)]
        if unseen := [run for run in ours if not run.file("viewer.html").exists()]:
            from drone_runner.campaign.viewers import build_viewers

            build_viewers(unseen)
            analysis.link_viewers()
