title: How much of the spread comes from the starting pose?
lotes:
  - name: start_jitter
    role: control
    scenarios: [minisim_clear]
    factors:
      run.seed_jitter: [false, true]
    cells: [slm:depth, fsm:depth, reactive]
    seeds: 331-340
    primary_metric: duration_s
