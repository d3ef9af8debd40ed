"""What a run's summary.json holds. docs/formats.md gives the meaning of each key."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from drone_core.experiment.design import Level
from drone_core.vehicle_records import Termination


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, strict=True)


class Leg(_Record):
    """The cycles spent flying to one waypoint: a row of summary_by_wp.csv."""

    wp_index: int
    wp_label: str
    reached: bool
    cycles: int
    duration_s: float
    path_length_m: float
    straight_length_m: float
    deliberative_cycles: int
    deliberative_rate: float
    manoeuvre_cycles: int
    slm_invocations: int
    subgoals: int
    deadlock_events: int
    deep_scan_events: int
    seconds_within_1m: float


class Latency(_Record):
    p50: float
    p95: float


class Stamp(_Record):
    """What the summaries of all formats have, enough to tell whether one is current."""

    format_version: int
    metrics_version: str = ""


class Summary(Stamp):
    lote: str
    pilot: bool
    scenario: str
    cell: str
    arm: str
    deadlock_strategy: str
    definition: str
    shielded: bool
    repeats_exactly: bool
    seed: int
    factors: dict[str, Level]
    simulator: str
    world: str
    depth_model: str
    strategic_source: str
    route_plan: dict[str, Any]
    code_version: str
    git_commit: str
    design_digest: str
    session: str
    notes: list[str]
    detour: float | None
    narrowest_m: float | None
    time_limit_s: float | None

    success: bool
    termination_reason: Termination
    termination_detail: str
    recorded_reason: Termination
    cycles: int = Field(ge=1)
    duration_s: float = Field(ge=0)
    path_length_m: float = Field(ge=0)
    spl: float = Field(ge=0, le=1)
    spl_declared: float | None = Field(ge=0, le=1)
    spl_geodesic: float | None
    sct: float | None
    waypoints_reached: int
    waypoint_times_s: list[float]
    trajectory_digest: str

    percentage_completed: float
    avg_speed: float
    effective_completed_distance: float
    route_length_m: float
    deviation_mean_m: float
    deviation_p95_m: float
    deviation_max_m: float

    collisions: int
    collisions_per_km: float | None
    near_misses: int
    lane_invasions: int
    seconds_within_1m: float
    min_clearance_m: float | None
    min_obstacle_dist_m: float | None
    min_obstacle_dist_t: float | None
    min_obstacle_dist_samples: int

    loop_rate_hz: float | None
    degraded_share: float
    watchdog_gaps: int | None = None
    governor_share: float
    shield_share: float | None
    late_share: float | None
    latency_p50_ms: float
    latency_p95_ms: float
    cpu_ms: float | None
    latency_by_route_ms: dict[str, Latency]
    route_histogram: dict[str, int]

    slm_invocations: int
    deliberation_rate: float
    slm_fallback_rate: float | None
    slm_timeout_rate: float | None
    slm_latency_p50_ms: float | None
    slm_latency_p95_ms: float | None
    slm_compute_p50_ms: float | None
    slm_compute_p95_ms: float | None
    slm_first_fault: str
    strategic_outcomes: dict[str, int]
    subgoal_progress_m: list[float]

    deadlock_events: int
    deadlock_signals: dict[str, int]
    early_deadlocks: int
    deep_scan_events: int
    deep_scan_resolution_rate: float | None
    deep_scan_avg_cycles_to_resolve: float | None
    deep_scan_fallback_rate: float | None
    scan_outcomes: dict[str, int]
    scan_progress_m: list[float]
    blind_escapes: int

    legs: list[Leg]
