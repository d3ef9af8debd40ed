# A small town in a forest. From +y to -y: a plaza, then three blocks, split by cross streets at
# y = 27..37 and y = -26..-16. Each block is two rows, with a wooded passage at x = -80..-67.
name: townsim
seed: 2

boxes:
  - {name: first block, min: [-110, 37, -21], max: [-80, 56, 0], ledges: [20.5]}
  - {name: first block, min: [-67, 37, -24], max: [-51, 56, 0], ledges: [4.2]}
  - {name: first block, min: [-51, 37, -19], max: [-37, 56, 0]}

  # The -x row of the middle block is one unbroken facade. Its +x row opens on a court.
  - {name: middle block, min: [-110, 11, -20], max: [-80, 27, 0], ledges: [19.5]}
  - {name: middle block, min: [-110, -6, -24], max: [-80, 11, 0], ledges: [4.2, 23.5]}
  - {name: middle block, min: [-110, -16, -22], max: [-80, -6, 0]}
  - {name: cornice, min: [-80, -16, -10.6], max: [-78, -9, -9.4], material: concrete}
  - {name: middle block, min: [-67, 18, -19], max: [-37, 27, 0], ledges: [18.5]}
  - {name: middle block, min: [-67, -16, -18], max: [-37, -7, 0], ledges: [4.2]}

  - {name: last block, min: [-110, -43, -26], max: [-80, -26, 0], ledges: [25.5]}
  - {name: last block, min: [-110, -61, -20], max: [-80, -43, 0], ledges: [4.2]}
  - {name: last block, min: [-67, -46, -23], max: [-37, -26, 0]}
  - {name: last block, min: [-67, -61, -18], max: [-37, -46, 0], ledges: [17.5]}

  - {name: fountain, min: [-74.5, 69.5, -3], max: [-71.5, 72.5, 0], material: concrete}
  - {name: kiosk, min: [-75, 15, -2.8], max: [-72.5, 17.5, 0], material: metal}
  - {name: kiosk, min: [-74.5, -55, -2.8], max: [-72, -52.5, 0], material: metal}
  - {name: bench, min: [-74, -6, -0.8], max: [-73.3, -3.5, 0], material: bark}
  - {name: bench, min: [-74, -38, -0.8], max: [-73.3, -35.5, 0], material: bark}
  - {name: lamp, min: [-77, 12, -5.5], max: [-76.75, 12.25, 0], material: metal}
  - {name: lamp, min: [-77, -8, -5.5], max: [-76.75, -7.75, 0], material: metal}
  - {name: lamp, min: [-70, -29, -5.5], max: [-69.75, -28.75, 0], material: metal}
  - {name: lamp, min: [-77, -46, -5.5], max: [-76.75, -45.75, 0], material: metal}
  - {name: lamp, min: [-70, -62, -5.5], max: [-69.75, -61.75, 0], material: metal}

trees:
  # The passage, thickest near y = -35.
  - {x: -76, y: 46, height: 19, crown_radius: 4.2}
  - {x: -72, y: 22, height: 19, crown_radius: 4.2}
  - {x: -77.5, y: -1, height: 20, crown_radius: 4}
  - {x: -69, y: -11, height: 20, crown_radius: 4}
  - {x: -73.5, y: -28, height: 15.5, crown_radius: 3.6}
  - {x: -78, y: -32, height: 21, crown_radius: 4.8}
  - {x: -70, y: -35, height: 20.5, crown_radius: 4.8}
  - {x: -77.8, y: -39, height: 20, crown_radius: 4.5}
  - {x: -72.2, y: -43, height: 15, crown_radius: 3.6}
  - {x: -78, y: -51, height: 21, crown_radius: 4.6}
  - {x: -70.5, y: -58, height: 20, crown_radius: 4.4}
  # The court, on the line from the spawn to the passage.
  - {x: -52, y: 5, height: 14, crown_radius: 4}
  - {x: -44, y: 12, height: 13, crown_radius: 3.5}
  - {x: -38, y: 1.5, height: 15, crown_radius: 4.2}
  - {x: -25, y: 3, height: 13, crown_radius: 4}
  - {x: -24, y: -10, height: 12, crown_radius: 3.5}
  - {x: -20, y: 16, height: 14, crown_radius: 4}
  # Beside the spawn, where they would catch a slanted climb.
  - {x: -10, y: 4, height: 12, crown_radius: 3.5}
  - {x: 11, y: -5, height: 14, crown_radius: 4}
  - {x: 11, y: 9, height: 13, crown_radius: 3.5}
  # Open woodland round (-150, 0).
  - {x: -141, y: 13, height: 15, crown_radius: 4}
  - {x: -138, y: -14, height: 13, crown_radius: 3.5}
  - {x: -154, y: -13, height: 17, crown_radius: 4}
  - {x: -156, y: 14, height: 16, crown_radius: 4}
  # The round garden.
  - {x: -67.5, y: 74, height: 9, crown_radius: 2.5}
  - {x: -78, y: 75, height: 10, crown_radius: 2.8}
  - {x: -74, y: 65.5, height: 8, crown_radius: 2.4}

groves:
  - {min: [-290, -100], max: [140, 210], spacing: 11, height: [13, 21], crown_radius: [3.5, 5.5]}
  - {min: [-32, -62], max: [-10, -28], spacing: 12, height: [10, 15], crown_radius: [3, 4]}
  - {min: [-32, 38], max: [-10, 54], spacing: 12, height: [10, 15], crown_radius: [3, 4]}
  - {min: [-146, 22], max: [-126, 80], spacing: 16, height: [12, 17], crown_radius: [3, 4.5]}
  - {min: [-146, -62], max: [-126, -24], spacing: 16, height: [12, 17], crown_radius: [3, 4.5]}
clearings:
  - {min: [-124, -77], max: [-34, 88]}  # the blocks and the plaza
  - {min: [-160, -22], max: [-124, 20]}  # the open woodland
  - {min: [-34, -27], max: [-8, 37]}  # the court
  - {min: [-8, -77], max: [9, 90]}  # the street of the spawn
  - {min: [-160, -77], max: [9, -63]}  # the two avenues
  - {min: [-34, 56], max: [140, 70]}

surfaces:
  - {min: [-113, -64], max: [-34, 86]}
  - {min: [-62, -4], max: [-34, 15], material: grass}
  - {min: [-87, 57], max: [-59, 85], material: asphalt, round: true}
  - {min: [-81, 63], max: [-65, 79], material: grass, round: true}
  - {min: [-500, -500], max: [350, -104], material: water}

roads:
  - {start: [0, -75], end: [0, 86], width: 10, busy: true}
  - {start: [-118, -75], end: [-118, 86], width: 9, busy: true}
  - {start: [-113.5, -21], end: [-5, -21], width: 7}
  - {start: [-113.5, 32], end: [-5, 32], width: 7}
  - {start: [-160, -70], end: [5, -70], width: 11, busy: true}
  - {start: [-61, 63], end: [140, 63], width: 12}
