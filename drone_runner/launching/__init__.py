"""What the launch files call.

`ros2 launch` runs under ROS's own Python, which has none of our libraries. So all but `runner.py`
import only the standard library, and the programs that they start name their own Python.
"""
