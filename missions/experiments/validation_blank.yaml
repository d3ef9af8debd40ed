# The worlds of validation_generated.yaml, with a third of the facades at 6 % contrast.
title: Do the arms survive walls that flow can hardly see?
lotes:
  - name: blank_towns
    generate: {kind: town, blank_share: 0.334}
    seeds: 2000-2024
    <<: &all
      role: obstructed
      cells: [slm:depth, fsm:depth, fsm:blind, reactive]
      settings: {run.max_seconds: 300, run.record_frames: false}
      comparisons: [[slm:depth, fsm:depth]]
  - {name: blank_cities, generate: {kind: city, blank_share: 0.334}, seeds: 2025-2049, <<: *all}
