# A question for the slow loop. The stamp is that of the cycle that asks.
std_msgs/Header header
uint32 id                   # from 1 in each run
string kind                 # strategic (one frame) or scan (one frame a heading)
int64[] frame_stamps_ns
string goal_label
float64 goal_distance_m
float64 goal_azimuth_deg    # in the first frame's camera axes, right of centre
float64 goal_elevation_deg  # likewise, above centre
float64 altitude_m
