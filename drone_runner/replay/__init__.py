"""Plays a recorded run again: on its topics, through an arm, or in the simulator."""
