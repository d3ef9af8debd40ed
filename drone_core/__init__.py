"""What every part shares: geometry, missions, settings, records and topics."""

import time

IMPORTED_AT = time.time()  # a file edited since then may differ from its module in memory
