"""What the report needs of each cycle, read from the runs' own tables."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drone_analysis.run.flight import load_flight
from drone_analysis.run.metrics import Measurements
from drone_analysis.study.study import Run
from drone_core.geometry import Array

MOST_POINTS = 1500
_PLACE = ["pos_x", "pos_y", "pos_z", "route_s_m"]


@dataclass
class Traces:
    latency_ms: dict[tuple[str, str], list[Array]] = field(
        default_factory=lambda: defaultdict(list)
    )
    tracks: dict[Run, Array] = field(default_factory=dict)  # x, y, z and metres along the route

    def add(self, run: Run, keep_track: bool) -> None:
        table = _cycles(run)
        latency = table["latency_graph_ms"].to_numpy(np.float32)
        routes = table["route"].to_numpy()
        for route in run["route_histogram"]:
            self.latency_ms[run["cell"], route].append(latency[routes == route])
        if keep_track:
            rows = np.linspace(0, len(table) - 1, min(len(table), MOST_POINTS)).round().astype(int)
            self.tracks[run] = table[_PLACE].to_numpy()[rows]


def _cycles(run: Run) -> pd.DataFrame:
    """A table that was cut, or saved again by a spreadsheet, gives way to the bag."""
    assert run.folder
    path, kinds = run.folder.file("csv"), dict.fromkeys([*_PLACE, "latency_graph_ms"], "float")
    with suppress(ValueError, OSError):
        table = pd.read_csv(path, usecols=[*kinds, "route"], dtype=kinds | {"route": "object"})
        if len(table := table.dropna()) == run["cycles"]:
            return table
    return pd.DataFrame(Measurements(load_flight(run.folder)).cycles())
