"""Frozen data types that the other layers pass to each other."""
