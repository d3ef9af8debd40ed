title: How fast can each arm fly?
lotes:
  - name: speed_open
    role: control
    scenarios: [minisim_clear]
    factors:
      flight.cruise_speed: [2, 5, 7]
    cells: [slm:depth, fsm:depth, reactive, mapper]
    seeds: 301-310
    primary_metric: duration_s
    comparisons: [[slm:depth, reactive]]

  # Nothing can fail over an empty plain, so success is measured among trees.
  - name: speed_forest
    role: obstructed
    generate: {kind: forest, density: 1, length_m: 60}
    factors:
      flight.cruise_speed: [2, 3, 5, 7]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive, mapper]
    seeds: 311-320
    settings: {run.max_seconds: 120, run.record_frames: false}
    primary_metric: spl_geodesic
    comparisons: [[slm:depth, fsm:depth]]
