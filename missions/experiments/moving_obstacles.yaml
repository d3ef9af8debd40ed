title: What does traffic do to arms that take the scene for still?
lotes:
  - name: moving_obstacles
    role: obstructed
    scenarios: [citysim_pilot]
    factors:
      embedded.traffic: [0, 10, 30]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 381-390
    primary_metric: spl
    comparisons: [[slm:depth, fsm:depth]]
