# A world: one building across the way, and a few trees.
name: depot
boxes: [{min: [28, -7, -16], max: [38, 11, 0], material: brick}]
trees:
  - {x: 18, y: 14, height: 12, crown_radius: 3}
  - {x: 52, y: -16, height: 14, crown_radius: 4}
