"""Runs in Gazebo's own Python, which has none of our libraries. Its frames are ENU and FLU."""
