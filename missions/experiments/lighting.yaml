title: Does poor light blind the arms?
lotes:
  - name: lighting
    role: obstructed
    scenarios: [townsim_ini]
    factors:
      embedded.lighting: [noon, dusk, overcast]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 361-370
    primary_metric: spl
    comparisons: [[slm:depth, fsm:depth]]
