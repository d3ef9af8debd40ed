"""Frames in; obstacle fields and free-space judgments out."""
