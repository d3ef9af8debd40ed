# One frame judged. Grids are thirds of its central square, row by row from top left.
bool[9] free
float64[9] depth_m  # 5th percentile; NaN from a source that measures none
float64[9] p_free   # probability, or a score from 0 to 1; NaN from a source that gives none
string scene        # open, facade, wall, vegetation, inside or unclear
DepthGrid depth     # over the whole frame; empty from a source that measures none
