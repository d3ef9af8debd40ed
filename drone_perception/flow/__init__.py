"""Depth from the optical flow between frames whose poses are known."""
