"""From run folders, exports and tables to a study."""
