# The referee's last word, with the stamp of the last cycle.
std_msgs/Header header
string reason    # success, false_arrival, collision, time_limit, cycle_limit, physics_locked, not_airborne, arm_error
string detail
uint32 cycles
uint32 queries
