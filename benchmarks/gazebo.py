"""Whole lotes in Gazebo: in four worlds that others made, and in TownSim."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.watching import watch_lote
from drone_core.errors import InputError
from drone_sim.backend import backend_for, supplied

WORLDS = Path(__file__).resolve().parents[2] / "shared/data/gazebo"
UNIT = "simulated s per CPU s"


def measure(scratch: Path) -> Iterator[Figure]:
    try:
        backend_for(supplied({"run.sim": "gazebo"})).check()
    except InputError as error:
        print(f"Skipped: {error}", file=sys.stderr)
        return
    if missions := sorted(map(str, WORLDS.glob("*.json"))):
        lote = {
            "name": "outside",
            "scenarios": missions,
            "cells": ["reactive", "fsm:depth", "slm:depth", "mapper"],
            "seeds": [1],
            "settings": {"run.time_factor": 4},
        }
        (experiment := scratch / "outside.json").write_text(json.dumps({"lotes": [lote]}))
        pace = _pace(scratch / "outside", experiment)
        yield Figure("four outside worlds, with starts, maps and report", pace, UNIT)
    else:
        print(f"Skipped the outside worlds: {WORLDS} is missing", file=sys.stderr)
    pace = _pace(scratch / "lote4", "4", "--seeds", "127", "--cells", "slm:depth")
    yield Figure("one flight of lote 4, with starts and report", pace, UNIT)


def _pace(out: Path, *words: object) -> float:
    flown = watch_lote(out, *words, "--sim", "gazebo")
    return flown.simulated_s / flown.cost.cpu_s
