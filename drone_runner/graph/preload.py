"""Imported once, by the process that all runs are forked from."""

import os

from drone_core.processes import die_with_parent
from drone_runner.graph.warm_up import warm_up

os.setpgid(0, 0)  # Ctrl-C reaches the runner alone, which then stops its children in order
die_with_parent()
warm_up()
