title: How fast can the mapper cross a forest with a tree to 100 m²?
lotes:
  - name: mapper_forest
    role: obstructed
    generate: {kind: forest, density: 1}
    cells: [mapper]
    seeds: 3100-3149
    settings: {flight.cruise_speed: 7, run.max_seconds: 60, run.record_frames: false}
    primary_metric: duration_s
