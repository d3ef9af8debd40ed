# What optical flow says about one frame. Grids are the frame's thirds, row by row from top left.
std_msgs/Header header
string source           # flow, holdover, none (no evidence) or degraded (no usable frame)
float64 dt_s            # between the two frames compared
float64[2] foe          # the image's focus of expansion in pixels; NaN if not found
float64 foe_confidence  # 0 to 1
float64[9] ttc_s        # time to collision; +Inf if none
float64[9] occupancy    # 0 to 1
float64[9] confidence   # 0 to 1; a cell with 0 is unknown, not clear
bool[9] blocked
DepthGrid depth
Surroundings surroundings
