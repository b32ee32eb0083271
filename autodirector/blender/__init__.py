"""Reads and writes Blender data. Decisions are made below, in plain Python."""
