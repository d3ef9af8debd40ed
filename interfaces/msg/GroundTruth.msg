# Where the vehicle really is, in NED. For the record only: flight code must not read it.
std_msgs/Header header
float64[3] position    # m
float64[3] velocity    # m/s
float64[3] attitude    # roll, pitch, yaw in radians
bool contact           # touched something since the last cycle, after lift-off
string contact_object
float64 clearance_m    # least distance from the centre to a solid since the last cycle; NaN if unknown
