import os

from hypothesis import settings

# rclpy otherwise sends a field of the wrong type as garbage.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")
