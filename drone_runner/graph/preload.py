"""Imported once, by the process that all runs are forked from."""

import os
import pkgutil

from drone_core.runtime.processes import collect_rarely, die_with_parent

os.setpgid(0, 0)  # Ctrl-C reaches the runner alone, which then stops its children in order
die_with_parent()
collect_rarely()
pkgutil.resolve_name("drone_runner.graph.warm_up:warm_up")()  # only now, as its imports are slow
