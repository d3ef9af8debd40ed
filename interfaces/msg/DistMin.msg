# One sample of the audit: the 5th percentile of true planar depth in the image's middle third.
std_msgs/Header header
float64 dist_m       # NaN when the capture failed, +Inf when there is only sky
float64[3] position  # NED, m
