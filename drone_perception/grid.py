"""What a source of the user's builds its views with. docs/own-arm.md promises these names here."""

from drone_core.grid import cells_of, judge_depth

__all__ = ["cells_of", "judge_depth"]
