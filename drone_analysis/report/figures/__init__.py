"""Every figure of a report, in one style."""
