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
float64 lag_s           # by how much the picture is older than its stamp; NaN until measured
float64[3] position     # where it was taken, in NED m: odometry's pose, set back by the lag
float64[3] attitude     # roll, pitch and yaw then, in radians
DepthGrid presumed      # where flow gives no depth: something stands there, or nearer
float32[] movers        # points that move. Each is north, east, down (m), then north, east (m/s)
