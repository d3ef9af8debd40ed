# A node has matched its topics. The recorder repeats it as it writes, to pace the vehicle.
string name
uint32 cycles   # that the recorder has written
bool finished   # the recorder has closed a whole bag
