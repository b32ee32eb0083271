"""Interpolation for hand-made animation: easing, Hermite splines and smoothing."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ...maths.arrays import Array, ramp
from ...maths.filters import smoothstep


def ease(values: Array | float, start: float = 0.0, end: float = 1.0) -> Array:
    """Smoothstep from 0 at `start` to 1 at `end`."""
    return smoothstep(ramp(values, start, end))


def hermite(at: Array, knots: Array, values: Array, slopes: Array) -> Array:
    """The cubic Hermite spline through `values` [knot, n], constant beyond its ends."""
    i = np.clip(np.searchsorted(knots, at) - 1, 0, len(knots) - 2)
    span = (knots[i + 1] - knots[i])[:, None]
    t = np.clip((at - knots[i])[:, None] / span, 0, 1)
    bulge = span * t * (1 - t) * ((1 - t) * slopes[i] - t * slopes[i + 1])
    result: Array = values[i] + (values[i + 1] - values[i]) * ease(t) + bulge
    return result


def through_keys(at: Array, knots: ArrayLike, values: ArrayLike) -> Array:
    """A monotone cubic (Fritsch-Butland) through `values` [knot, n], at rest at both ends."""
    times, keys = np.asarray(knots, dtype=float), np.asarray(values, dtype=float)
    rates = np.diff(keys, axis=0) / np.diff(times)[:, None]
    before, after = rates[:-1], rates[1:]
    slopes = np.zeros_like(keys)
    np.divide(2 * before * after, before + after, out=slopes[1:-1], where=before * after > 0)
    return hermite(at, times, keys, slopes)


def soften(values: Array, samples: float) -> Array:
    """A series blurred by a Hann window that reaches about `samples` to each side."""
    reach = max(1, round(samples))
    window = np.hanning(2 * reach + 3)[1:-1]
    return np.convolve(np.pad(values, reach, mode="edge"), window / window.sum(), mode="valid")
