# Coarse planar depth over a whole frame, row by row.
uint16 height
uint16 width
uint16[] centimetres  # 0: no evidence; 65535: too far to measure
