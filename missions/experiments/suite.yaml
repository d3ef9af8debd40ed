# Ten short tasks of one skill each, at five levels from easy to hard: see docs/suite.md.
# These worlds and seeds are frozen. Develop with --seeds 1000-1007.
title: What does each rung of the ladder add, and where?
arms:
  slm_local: {arm: "slm:depth", settings: {arms.subgoals: false}}
lotes:
  - name: trap
    title: a U-shaped dead end
    generate: {kind: trap}
    difficulty: world.depth_m
    factors: {world.depth_m: [2, 5, 10, 20, 35]}
    seeds: 101-108
    <<: &ladder
      role: obstructed
      cells: [follow, ttc, reactive, fsm:depth, slm_local, slm:depth, mapper]
      comparisons:
        - [ttc, follow]
        - [reactive, ttc]
        - [fsm:depth, reactive]
        - [slm_local, fsm:depth]
        - [slm:depth, slm_local]
        - [mapper, slm:depth]
      primary_metric: sct
      margin: 0.05
      settings: &budget {run.time_factor: 3.5, run.record_frames: false}
  - name: gap
    title: one gap in a long wall, off to the side
    generate: {kind: gap}
    difficulty: world.offset_m
    factors: {world.offset_m: [1, 4, 10, 18, 30]}
    seeds: 111-118
    <<: *ladder
  - name: door
    title: a narrow door
    generate: {kind: door}
    difficulty: world.gap_m
    factors: {world.gap_m: [6, 4, 3, 2, 1.5]}
    seeds: 121-128
    <<: *ladder
  - name: forest
    title: trees
    generate: {kind: wood, gap_m: 1.5}
    difficulty: world.density
    factors: {world.density: [0.5, 2, 4, 6, 8]}
    seeds: 131-138
    <<: *ladder
  - name: maze
    title: a maze
    generate: {kind: maze}
    difficulty: world.cells
    factors: {world.cells: [2, 3, 4, 5, 6]}
    seeds: 141-148
    <<: *ladder
  - name: blank
    title: a wall with little texture
    generate: {kind: blank}
    difficulty: world.contrast
    factors: {world.contrast: [1, 0.25, 0.06, 0.02, 0]}
    seeds: 151-158
    <<: *ladder
  - name: thin
    title: thin poles
    generate: {kind: thin}
    difficulty: world.thickness_m
    factors: {world.thickness_m: [0.4, 0.2, 0.1, 0.03, 0.01]}
    seeds: 161-168
    <<: *ladder
  - name: movers
    title: obstacles that cross the route
    generate: {kind: movers}
    difficulty: world.speed
    factors: {world.speed: [0.1, 0.25, 0.5, 1, 2]}
    seeds: 171-178
    <<: *ladder
  - name: skew
    title: trees, seen in late frames
    generate: {kind: wood, density: 1}
    difficulty: embedded.frame_lag_s
    factors: {embedded.frame_lag_s: [0, 0.025, 0.05, 0.1, 0.2]}
    seeds: 181-188
    <<: *ladder
  - name: drift
    title: trees, with drifting odometry
    generate: {kind: wood, density: 1}
    difficulty: embedded.drift_scale
    factors: {embedded.drift_scale: [0, 1.5, 3, 6, 12]}
    seeds: 191-198
    <<: *ladder
    # Travel is understated: overstated, it would stop every arm short of the goal alike.
    settings: {<<: *budget, embedded.distance_error: -0.01, embedded.yaw_drift_deg: 0.25}
