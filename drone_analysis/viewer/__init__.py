"""The viewer of one run: two videos, and a page that keeps them in step by cycle."""

from drone_analysis.viewer.build import build_viewer

__all__ = ["build_viewer"]
