"""Worlds for training alone, cut from cards of any shape, pattern and colour.

Nothing flies in them, so they need be neither solid nor likely: only so varied that a network
must judge by where things stand and what they hide, and not by how our renderer paints them.
"""
