# The six lotes on seeds that no arm was developed on.
title: Do the arms arrive?
lotes:
  - name: v3
    scenarios: [townsim_ini]
    <<: &obstructed
      role: obstructed
      cells: [slm:depth, fsm:depth, fsm:blind, reactive]
      seeds: 2100-2109
      comparisons: [[slm:depth, fsm:depth]]
  - {name: v4, scenarios: [townsim_calib_cruce_frontal], <<: *obstructed}
  - {name: v6, scenarios: [citysim_pilot], <<: *obstructed}
  - name: v1
    scenarios: [minisim_clear]
    <<: &control
      role: control
      cells: [slm:depth, fsm:depth, reactive]
      seeds: 2100-2109
      primary_metric: duration_s
      comparisons: [[slm:depth, reactive]]
      settings: {run.record_frames: false}
  - {name: v2, scenarios: [townsim_clear], <<: *control}
  - {name: v5, scenarios: [citysim_clear], <<: *control}
