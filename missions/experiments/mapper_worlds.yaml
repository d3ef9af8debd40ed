title: Does a map fly better, in a hundred worlds that no arm has seen?
lotes:
  - name: mazes
    generate: {kind: maze}
    <<: &twenty_worlds
      role: obstructed
      cells: [mapper, slm:depth, fsm:depth, fsm:blind, reactive]
      seeds: 3000-3019
      # About five times a maze's shortest path at 3 m/s, and over twice a city's.
      settings: {run.max_seconds: 180, run.record_frames: false}
      primary_metric: spl_geodesic
      comparisons: [[mapper, slm:depth]]
  - {name: corridors, generate: {kind: corridor}, <<: *twenty_worlds}
  - {name: forests, generate: {kind: forest}, <<: *twenty_worlds}
  - {name: towns, generate: {kind: town}, <<: *twenty_worlds}
  - {name: cities, generate: {kind: city}, <<: *twenty_worlds}
