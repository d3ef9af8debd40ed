"""From a design to whole runs on disk: what to fly, where it goes, and who flies it."""
