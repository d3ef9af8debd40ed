"""How far a campaign is, read from its folder alone."""

from collections import Counter
from pathlib import Path

from tqdm import tqdm

from drone_core.errors import InputError
from drone_core.run_spec import LEDGER
from drone_runner.storage import store
from drone_runner.storage.ledger import Ledger


def describe_campaign(root: Path) -> str:
    ledgers = [*root.glob(LEDGER), *sorted(root.glob(f"lote*/{LEDGER}"))]
    if not ledgers:
        deeper = sorted({str(path.parents[1]) for path in root.glob(f"*/**/lote*/{LEDGER}")})
        hint = f"; try {' or '.join(deeper[:3])}" if deeper else ""
        raise InputError(f"{root}: holds no lote{hint}")
    return "\n\n".join(_describe_lote(Ledger(path.parent)) for path in ledgers)


def _describe_lote(ledger: Ledger) -> str:
    failures = store.failures(ledger.folder)
    retried = Counter(failure["place"] for failure in failures)
    wanted: dict[str, list[int]] = ledger.read()["wanted"]
    width = max(map(len, wanted))
    lines, damaged, done = [f"  {'cell':<{width}}  done  missing  retried"], [], 0
    for place, seeds in wanted.items():
        causes = {run: store.damage(run) for run in store.run_folders(ledger.folder / place)}
        whole = {store.seed_of(run.path) for run, cause in causes.items() if not cause} & set(seeds)
        damaged += [f"  damaged: {cause}" for cause in causes.values() if cause]
        done += len(whole)
        counts = f"{len(whole):>4}  {len(seeds) - len(whole):>7}  {retried[place]:>7}"
        lines.append(f"  {place:<{width}}  {counts}")
    if failures:
        last = failures[-1]
        lines.append(
            f"  last error: {last['cell']} seed {last['seed']}, {last['time']}: {last['error']}"
        )
    total = sum(map(len, wanted.values()))
    head = f"{ledger.folder.name}: {done} of {total} runs, {_outlook(ledger, total - done)}"
    return "\n".join([head, *lines, *damaged])


def _outlook(ledger: Ledger, missing: int) -> str:
    if not missing:
        return "complete"
    pace = ledger.seconds_per_run
    left = f", about {tqdm.format_interval(pace * missing)} left" if pace else ""
    return ("flying" if ledger.in_use else "stopped") + left
