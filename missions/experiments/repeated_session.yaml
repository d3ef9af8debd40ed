title: Does the first lote give the same result a second time?
lotes:
  # Embedded, a repeat draws fresh noise. On AirSim it shows drift within a session of Unreal;
  # to compare sessions, restart Unreal and fly lote 1 again into another --out.
  - name: repeated_session
    role: control
    scenarios: [minisim_clear]
    factors:
      repeat: [1, 2]
    cells: [slm:depth, fsm:depth, reactive]
    seeds: 411-420
    primary_metric: duration_s
    comparisons: [[slm:depth, reactive]]
