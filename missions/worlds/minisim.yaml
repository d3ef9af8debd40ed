# A level checkerboard under even light, with nothing on it.
name: minisim
seed: 1
ground: checkerboard
lighting: overcast
