"""Batched geometry, smoothing and random streams on numpy arrays."""
