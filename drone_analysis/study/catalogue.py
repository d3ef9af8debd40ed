"""The columns of runs.csv, and how each numeric one is read when cells are compared."""

from typing import NamedTuple

from drone_analysis.run.summary import Summary
from drone_core.errors import InputError
from drone_core.files.documents import suggest


class Metric(NamedTuple):
    label: str
    decimals: int = 2
    better: int = 0  # 1 if more is better, -1 if less is, 0 if neither
    successes_only: bool = False  # a failed run's value says only when it was cut off


_DESCRIBED = {
    "success": Metric("Success", 2, 1),
    "spl": Metric("SPL from the spawn", 3, 1),
    "spl_declared": Metric("Declared SPL", 3, 1),
    "spl_geodesic": Metric("Geodesic SPL", 3, 1),
    "duration_s": Metric("Time to finish (s)", 1, -1, successes_only=True),
    "cycles": Metric("Cycles to finish", 0, -1, successes_only=True),
    "path_length_m": Metric("Path to finish (m)", 1, -1, successes_only=True),
    "percentage_completed": Metric("Route completed (%)", 1, 1),
    "avg_speed": Metric("Speed along the route (m/s)", 2, 1),
    "deviation_mean_m": Metric("Mean deviation (m)", 2, -1),
    "min_obstacle_dist_m": Metric("DistMin (m)", 2, 1),
    "min_clearance_m": Metric("Least clearance (m)", 2, 1),
    "collisions": Metric("Collisions", 2, -1),
    "near_misses": Metric("Near misses", 2, -1),
    "seconds_within_1m": Metric("Time within 1 m (s)", 1, -1),
    "deadlock_events": Metric("Deadlocks", 1, -1),
}
METRICS = _DESCRIBED | {
    name: Metric(name)
    for name, field in Summary.model_fields.items()
    if name not in (*_DESCRIBED, "seed", "format_version")
    and field.annotation in (int, float, int | None, float | None)
}
IDENTITY = ("lote", "scenario", "factors", "cell", "seed")
LABELS = (
    "termination_reason",
    "recorded_reason",
    "departures",
    "set_up",
    "default_strategy",
    "simulator",
    "world",
    "depth_model",
    "strategic_source",
    "code_version",
    "git_commit",
    "design_digest",
    "session",
    "trajectory_digest",
)


def require_metric(name: str, origin: str) -> None:
    if name not in METRICS:
        raise InputError(f"{origin}: unknown metric '{name}'; {suggest(name, list(_DESCRIBED))}")
