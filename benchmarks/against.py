"""This checkout and another, flown by turns, so that both meet the same machine."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.watching import Flown, watch_lote

LOTES, FIRST_SEED = "123456", 1000
MAPPER, MAPPER_SEED, MAPPER_SEEDS = ("mapper_worlds", "--cells", "mapper"), 3000, 4
COMPILING = "4", "--cells", "mapper", "--seeds", "1", "--set", "run.max_cycles=50"


def measure(scratch: Path, other: Path, seeds: int | None) -> Iterator[Figure]:
    """Each lote is a command, with its start-up and report. `seeds` flies only the first few."""
    checkouts = {"this": None, "other": other.resolve()}

    def by_turns(name: str, *words: str) -> dict[str, Flown]:
        flown = {
            side: watch_lote(scratch / side / name, *words, checkout=checkout)
            for side, checkout in checkouts.items()
        }
        first = next(iter(checkouts))
        checkouts[first] = checkouts.pop(first)  # so that the other goes first next time
        return flown

    by_turns("compiling", *COMPILING)
    protocol = []
    for lote in LOTES:
        protocol.append(by_turns(lote, lote, *(_first(seeds, FIRST_SEED) if seeds else ())))
        yield _ratio(f"lote {lote}", protocol[-1:])
    yield _ratio("the six together", protocol)
    mapper = by_turns("mapper", *MAPPER, *_first(seeds or MAPPER_SEEDS, MAPPER_SEED))
    yield _ratio(f"`mapper` in {mapper['this'].runs} generated worlds", [mapper])


def _first(count: int, seed: int) -> tuple[str, str]:
    return "--seeds", ",".join(map(str, range(seed, seed + count)))


def _ratio(name: str, pairs: list[dict[str, Flown]]) -> Figure:
    this, other = (
        sum(pair[side].simulated_s for pair in pairs) / sum(pair[side].cost.cpu_s for pair in pairs)
        for side in ("this", "other")
    )
    paces = f"{this:.1f} simulated s per CPU s against {other:.1f}"
    return Figure(f"{name}: {paces}", other / this, "of the other's CPU per simulated s")
