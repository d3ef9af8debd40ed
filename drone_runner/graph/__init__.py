"""The graph of one run: its description, its own nodes, and the processes that hold it."""
