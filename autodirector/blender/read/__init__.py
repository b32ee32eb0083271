"""Reads the scene into arrays and plain data, and leaves it as it was."""
