title: What does the strategic layer add to its own fast loop?
lotes:
  - name: source_off
    role: obstructed
    scenarios: [townsim_ini, townsim_calib_cruce_frontal, citysim_pilot]
    factors:
      judge.source: [depth, "off"]
    cells: [slm:depth]
    seeds: 401-410
    primary_metric: spl
