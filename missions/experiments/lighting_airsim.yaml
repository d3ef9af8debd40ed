title: Does poor light blind the arms, on AirSim?
lotes:
  # AirSim moves the sun but makes no clouds, so an afternoon stands in for the overcast day.
  - name: lighting_airsim
    role: obstructed
    scenarios: [townsim_ini]
    settings: {run.sim: airsim}
    factors:
      airsim.time_of_day: ["2026-03-20 12:00", "2026-03-20 15:30", "2026-03-20 18:00"]
    cells: [slm:depth, fsm:depth, fsm:blind, reactive]
    seeds: 371-380
    primary_metric: spl
    comparisons: [[slm:depth, fsm:depth]]
