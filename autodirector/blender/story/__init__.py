"""Stages a story in Blender: loads its roles and set, keys them, and records what it made."""
