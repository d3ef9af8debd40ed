"""What all arms share. It may slow, hold or keep clear, and never chooses a detour."""
