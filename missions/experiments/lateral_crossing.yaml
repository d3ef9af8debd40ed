title: Does the arm pick the right side when a cross street is near?
lotes:
  # The cross street runs along y = 32: the crossing is moved to its left, onto it, and to its right.
  - name: lateral_crossing
    role: obstructed
    scenarios: [townsim_lateral.json]
    factors:
      waypoint.WP_1+WP_2+WP_3.y: [23, 32, 41]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 341-350
    primary_metric: spl
    comparisons: [[slm:depth, fsm:depth]]
