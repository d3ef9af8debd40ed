title: At what height does climbing start to solve the frontal crossing?
lotes:
  - name: altitude
    role: obstructed
    scenarios: [townsim_calib_cruce_frontal]
    factors:
      waypoint.WP_2+WP_3.z: [-10, -15, -20, -25]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 351-360
    primary_metric: spl
    comparisons: [[slm:depth, fsm:blind]]
