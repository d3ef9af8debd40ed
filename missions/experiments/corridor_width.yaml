title: How narrow a corridor can each arm fly?
lotes:
  - name: corridor_width
    role: obstructed
    generate: {kind: corridor, length_m: 60}
    factors:
      world.gap_m: [3, 4, 6, 10]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive, mapper]
    seeds: 321-330
    settings: {run.max_seconds: 120, run.record_frames: false}
    primary_metric: spl_geodesic
    comparisons: [[slm:depth, fsm:depth]]
