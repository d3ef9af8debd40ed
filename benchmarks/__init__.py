"""Times every command, as `./run benchmark [AREA ...]`. Each area is a module with measure()."""
