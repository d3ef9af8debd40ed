# What the agent did in one cycle, and why.
std_msgs/Header header
uint32 cycle
string route                # the rule that decided: reactive, evasive, girar_90, deliberative, tactical, fsm, degraded
string action               # the macro-action, such as MANTENER_RUMBO
string state                # the arm's own name for what it is doing
uint32 wp_index             # of the mission waypoint being flown to; sub-goals do not count
string wp_label
float64 dist_to_wp_m        # 3D, to that waypoint
float64[3] target           # NED m: the sub-goal if there is one, else the waypoint
bool has_subgoal
bool takeoff
float64 speed_cap           # m/s; NaN when nothing limited the speed
float64 ceiling_z           # NED m; NaN when no ceiling is known
uint32 stopped_cycles
uint32 no_progress_cycles
bool imu_contact
bool blind_wall
Event[] events
bool completed              # the last waypoint is reached
string error                # the traceback, if the arm raised
uint32 query_id             # of the query sent in this cycle; 0 if none
uint32[] judgment_ids       # of the answers handed to the arm in this cycle
float64 latency_ms          # wall time from frame to command
