"""What every part shares: geometry, missions, settings, records and topics."""

import sys
import time

IMPORTED_AT = time.time()  # a file edited since then may differ from its module in memory

if sys.version_info < (3, 11):  # noqa: UP036 - colcon and launch do not ask what we require
    sys.exit(
        f"dronelab: Python 3.11 or later is needed, and {sys.executable} is "
        f"{sys.version.split()[0]}. Use ROS 2 Jazzy or later, or ./run, which brings its own ROS"
    )
