# A grid of towers, 50 to 100 m tall, with an elevated highway. The blocks that the missions fly
# between are listed; the seed builds the rest of the city round them.
name: citysim
seed: 3
ground: asphalt
sun_azimuth_deg: 50
spawn_yaw_deg: 90

boxes:
  # The block that citysim_clear circles, and those that face it.
  - {name: tower, min: [16, 16, -84], max: [60, 60, 0], ledges: [9.5]}
  - {name: tower, min: [70, 16, -66], max: [114, 60, 0], material: glass}
  - {name: tower, min: [-62, 8, -58], max: [-10, 62, 0], ledges: [10.5]}
  - {name: tower, min: [-62, 90, -92], max: [-10, 135, 0], material: glass}
  - {name: tower, min: [16, 90, -55], max: [60, 135, 0], ledges: [9]}
  - {name: tower, min: [70, 90, -74], max: [114, 135, 0]}
  - {name: tower, min: [146, 90, -100], max: [190, 135, 0], material: glass}
  - {name: tower, min: [146, 16, -70], max: [190, 60, 0], ledges: [11]}

  # Between the spawn and the street of the highway.
  - {name: tower, min: [-62, -68, -76], max: [-10.2, -12, 0], ledges: [9.6]}
  - {name: tower, min: [30, -68, -62], max: [72, -16, 0], ledges: [10.4]}
  - {name: tower, min: [82, -68, -96], max: [114, -18, 0], material: glass}
  - {name: tower, min: [146, -68, -80], max: [190, -18, 0]}

  # The circuit of citysim_pilot.
  - {name: blocking block, min: [50, -146, -72], max: [92, -112, 0], ledges: [9.2]}
  - {name: tower, min: [-70, -134, -88], max: [-28, -90, 0], material: glass}
  - {name: tower, min: [-6, -134, -64], max: [34, -90, 0], ledges: [10.8]}
  - {name: tower, min: [108, -146, -54], max: [150, -90, 0], material: glass}
  - {name: tower, min: [162, -146, -68], max: [190, -90, 0]}
  - {name: tower, min: [-70, -210, -60], max: [-28, -158, 0]}
  - {name: tower, min: [-4, -210, -98], max: [40, -163.5, 0], material: glass}
  - {name: tower, min: [50, -210, -57], max: [92, -163.5, 0], ledges: [11]}
  - {name: tower, min: [108, -210, -82], max: [190, -163.5, 0], ledges: [9]}

  - {name: balcony rail, min: [-10.2, -62, -11], max: [-8.8, -40, -9.9], material: metal}
  - {name: balcony rail, min: [34, -124, -10.3], max: [35.4, -100, -9.2], material: metal}
  - {name: balcony rail, min: [56, -163.5, -10.2], max: [84, -162.8, -9.1], material: metal}

districts:
  - {min: [-960, -820], max: [-80, 820], spacing: 64}
  - {min: [200, -820], max: [960, 820], spacing: 64}
  - {min: [-80, -820], max: [200, -220], spacing: 64}
  - {min: [-80, 145], max: [200, 820], spacing: 64}

surfaces:
  - {min: [-80, -220], max: [200, 145]}

roads:
  # The highway. Its parapets reach 8.4 m, and its underside is at 5.9 m.
  - {start: [17.5, -12], end: [17.5, -69], width: 9, elevation: 7.6, busy: true}
  - {start: [16.2, -66], end: [26, -79.5], width: 9, elevation: 7.6}
  - {start: [23, -78.4], end: [209, -78.4], width: 9, elevation: 7.6, busy: true}
  - {start: [-89, -145], end: [-11.8, -145], width: 9, elevation: 7.6, busy: true}
  - {start: [-16.3, -149.5], end: [-16.3, -229], width: 9, elevation: 7.6, busy: true}

  - {start: [3, -72], end: [3, 145], width: 16}
  - {start: [130, -72], end: [130, 145], width: 20, busy: true}
  - {start: [-17, -220], end: [-17, -86], width: 14, busy: true}
  - {start: [42, -148], end: [42, -86], width: 10, busy: true}
  - {start: [100, -148], end: [100, -86], width: 10}
  - {start: [-80, 75], end: [200, 75], width: 20, busy: true}
  - {start: [11, 0], end: [200, 0], width: 20}
  - {start: [-80, -79], end: [200, -79], width: 15}
  - {start: [-10, -154.7], end: [200, -154.7], width: 12, busy: true}
