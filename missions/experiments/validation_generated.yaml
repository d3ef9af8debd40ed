# Fifty worlds that no arm was developed on. Each route is at least 150 m and is blocked three
# times, once by a face 30 m wide.
title: Do the arms arrive in worlds that they have never met?
lotes:
  - name: towns
    generate: {kind: town}
    seeds: 2000-2024
    <<: &all
      role: obstructed
      cells: [slm:depth, fsm:depth, fsm:blind, reactive]
      settings: {run.max_seconds: 300, run.record_frames: false}
      comparisons: [[slm:depth, fsm:depth]]
  - {name: cities, generate: {kind: city}, seeds: 2025-2049, <<: *all}
