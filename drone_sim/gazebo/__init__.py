"""Gazebo as a back end. Only `sidecar` runs in Gazebo's own Python."""
