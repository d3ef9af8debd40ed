title: How much do the arms owe to an exact position?
lotes:
  - name: position_noise
    role: control
    scenarios: [citysim_clear]
    factors:
      embedded.position_drift_m: [0, 1, 3]
    cells: [slm:depth, fsm:depth, reactive]
    seeds: 391-400
    primary_metric: spl
    comparisons: [[slm:depth, reactive]]
