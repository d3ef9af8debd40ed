"""The `mapper` arm: an occupancy map from one camera, and a planner that flies through it."""
