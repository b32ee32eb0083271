"""Filters along the first axis of a table of frames."""

from __future__ import annotations

import numpy as np

from .arrays import Array


def smooth(values: Array, sigma: float, keep_slope: bool = False) -> Array:
    """A Gaussian blur of `sigma` frames.

    With `keep_slope`, motion carries on past both ends, so a walker does not seem to slow down.
    """
    reach = int(3 * sigma)
    if reach < 1 or len(values) < 2:
        return values.astype(float)
    columns = values.reshape(len(values), -1).astype(float)
    width = ((reach, reach), (0, 0))
    if keep_slope:
        padded = np.pad(columns, width, "reflect", reflect_type="odd")
        # Mirrored about the trend and not the last sample, which may be the top of a step.
        count = min(len(columns), int(1.5 * sigma) + 1)
        trend = (2 * (2 * count - 1) - 6 * np.arange(count)) / (count * (count + 1))
        padded[:reach] += 2 * (trend @ columns[:count] - columns[0])
        padded[-reach:] += 2 * (trend @ columns[::-1][:count] - columns[-1])
    else:
        padded = np.pad(columns, width, "symmetric")
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    weights /= weights.sum()
    if len(values) < columns.shape[1]:
        blurred = np.lib.stride_tricks.sliding_window_view(padded, len(weights), axis=0) @ weights
    else:
        blurred = np.stack([np.convolve(column, weights, "valid") for column in padded.T], axis=1)
    result: Array = blurred.reshape(values.shape)
    return result


def derivative(values: Array, fps: float) -> Array:
    """The change per second, by central differences."""
    if len(values) < 2:
        return np.zeros(values.shape)
    result: Array = np.gradient(values, axis=0) * fps
    return result


def shift(values: Array, frames: int) -> Array:
    """The values that many frames later (earlier, if negative), held at both ends."""
    result: Array = values[np.clip(np.arange(len(values)) + frames, 0, len(values) - 1)]
    return result


def dilate(values: Array, reach: int) -> Array:
    """The maximum within `reach` frames on either side."""
    result: Array = np.max([shift(values, lag) for lag in range(-reach, reach + 1)], axis=0)
    return result


def find_peaks(values: Array, above: float, apart: int) -> list[int]:
    """The frames of peaks over `above`, in order, more than `apart` from any higher peak."""
    high = np.flatnonzero(values > above)
    taken = np.zeros(len(values), bool)
    found = []
    for frame in high[np.argsort(-values[high], kind="stable")].tolist():
        if not taken[frame]:
            found.append(frame)
            taken[max(frame - apart, 0) : frame + apart + 1] = True
    return sorted(found)


def smoothstep(progress: Array) -> Array:
    """The cubic ease from 0 to 1, which starts and ends at rest. It is clamped outside."""
    t = np.clip(progress, 0, 1)
    result: Array = t * t * (3 - 2 * t)
    return result


def linger(values: Array, before: float, after: float) -> Array:
    """The upper envelope of non-negative values [frame, ...] that falls by e in `before` frames
    ahead of each peak, and in `after` frames behind it."""
    logs = np.log(np.maximum(values, 1e-12))
    times = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    behind = np.maximum.accumulate(logs + times / after) - times / after
    ahead = np.maximum.accumulate((logs - times / before)[::-1])[::-1] + times / before
    result: Array = np.exp(np.maximum(ahead, behind))
    return result


def trend_matrix(times: Array, sigma: float) -> Array:
    """[sample, sample]: local linear regression with a Gaussian window, on uneven times. With a
    large `sigma` it fits one straight line."""
    offsets = times[None] - times[:, None]
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)
    s0, s1, s2 = ((weights * offsets**power).sum(axis=1, keepdims=True) for power in range(3))
    s2 = s2 + 1e-9  # a lone sample has no slope
    result: Array = weights * (s2 - s1 * offsets) / (s0 * s2 - s1**2)
    return result
