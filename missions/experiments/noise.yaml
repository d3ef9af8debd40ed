title: Does the frontal crossing's result depend on the noise that we chose?
lotes:
  - name: noise
    role: obstructed
    scenarios: [townsim_calib_cruce_frontal]
    factors:
      embedded.noise_scale: [0.5, 2]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 421-430
    primary_metric: spl_declared
    comparisons: [[slm:depth, fsm:blind], [fsm:depth, fsm:blind], [slm:depth, fsm:depth]]
