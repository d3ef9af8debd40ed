title: Does a map fly better, in a hundred worlds that no arm has seen?
lotes:
  - name: mapper_worlds
    role: obstructed
    generate: {kind: maze}
    factors:
      world.kind: [maze, corridor, forest, town, city]
    cells: [mapper, slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 3000-3019
    # Over twice what the longest of the shortest paths takes at 3 m/s, and several times a maze's.
    settings: {run.max_seconds: 180, run.record_frames: false}
    primary_metric: spl_geodesic
    comparisons: [[mapper, slm:depth]]
