# Opens a cycle. The stamp, on the simulator's clock, is shared by all messages of the cycle.
std_msgs/Header header
uint32 cycle        # from 1
bool landed
bool valid          # false when the simulator gave no telemetry, and /odom repeats the last
float64 captured_s  # the machine's monotonic clock when the frame was ready; for latencies only
