"""Topics, and conversions between our records and ROS messages."""
