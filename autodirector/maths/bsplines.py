"""Multilevel B-spline fitting along frames (Lee, Wolberg and Shin)."""

from __future__ import annotations

import numpy as np

from .arrays import Array


def fit_multilevel(values: Array, known: Array, coarsest: int) -> Array:
    """A smooth curve through `values` [frame, ..., channel] wherever `known` [frame, ...] is set.

    Each level has knots twice as close as the last, and fits what that one left over. So a lone
    value falls away over about twice `coarsest` frames, and close ones are still met exactly.
    """
    mask = known[..., None].astype(values.dtype)
    curve = np.zeros_like(values)
    spacing = coarsest
    while spacing >= 2:
        for _ in range(2):
            curve += _fit_level((values - curve) * mask, mask, spacing)
        spacing //= 2
    return np.where(known[..., None], values, curve)


def _fit_level(residuals: Array, mask: Array, spacing: int) -> Array:
    """One cubic B-spline, with knots `spacing` frames apart, that approximates the residuals."""
    frames, cells = len(residuals), -(-len(residuals) // spacing)
    gaps = np.abs(np.arange(spacing)[:, None] / spacing - np.arange(-1, 3))
    basis = (np.maximum(2 - gaps, 0) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6  # [frame, knot]
    basis = basis.astype(residuals.dtype)

    def sum_at_knots(table: Array, weights: Array) -> Array:
        padded = np.zeros((cells * spacing, *table.shape[1:]), table.dtype)
        padded[:frames] = table
        shares = weights.T @ padded.reshape(cells, spacing, -1)
        knots = np.zeros((cells + 3, shares.shape[2]), table.dtype)
        for knot in range(4):
            knots[knot : knot + cells] += shares[:, knot]
        return knots.reshape(cells + 3, *table.shape[1:])

    weighted = sum_at_knots(residuals, basis**3 / (basis**2).sum(axis=1, keepdims=True))
    knots = (weighted / (sum_at_knots(mask, basis**2) + 1e-9)).reshape(cells + 3, -1)
    spans = np.stack([knots[knot : knot + cells] for knot in range(4)], axis=1)
    result: Array = (basis @ spans).reshape(cells * spacing, *residuals.shape[1:])[:frames]
    return result
