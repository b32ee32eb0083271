"""Keyframe reduction: a few Bézier keys that reproduce a sampled curve."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .filters import derivative

STEP = 1e-4  # frames, for finite differences


@dataclass(frozen=True)
class BezierKeys:
    """Cubic keys that share their frames, for one channel or several."""

    frames: Array  # [key]
    values: Array  # [key, channel]
    slopes: Array  # [key, channel], change per frame

    def at(self, frames: Array) -> Array:
        """The values [frame, channel] that Blender plays, with handles a third of a span long."""
        last = len(self.frames) - 2
        left = np.clip(np.searchsorted(self.frames, frames, "right") - 1, 0, last)
        span = (self.frames[left + 1] - self.frames[left])[:, None]
        t = np.clip((frames - self.frames[left])[:, None] / span, 0, 1)
        rise = self.values[left + 1] - self.values[left]
        slopes = (1 - t) * self.slopes[left] - t * self.slopes[left + 1]
        result: Array = self.values[left] + t * t * (3 - 2 * t) * rise + t * (1 - t) * span * slopes
        return result

    def slopes_at(self, frames: Array) -> Array:
        """[frame, channel]: the change per frame."""
        before, after = (np.clip(frames + way * STEP, *self.frames[[0, -1]]) for way in (-1, 1))
        result: Array = (self.at(after) - self.at(before)) / (after - before)[:, None]
        return result

    def mapped(self, change: Callable[[Array], Array], frames: Array | None = None) -> BezierKeys:
        """Keys for a smooth function of its values [key, channel], on `frames` or on its own."""
        frames = self.frames if frames is None else frames
        values, steps = self.at(frames), STEP * self.slopes_at(frames)
        slopes = (change(values + steps) - change(values - steps)) / (2 * STEP)
        return BezierKeys(frames, change(values), slopes)


def fit_keys(first_frame: int, values: Array, tolerance: float, handle: int) -> BezierKeys:
    """Keys for `values` [frame, channel], added at the worst error until all is within tolerance.

    The curve is extended in a straight line for `handle` frames at each end.
    """
    slopes = derivative(values, 1)
    if np.ptp(values, axis=0).max() <= tolerance:
        values, slopes = np.broadcast_to(values.mean(axis=0), values.shape), 0 * slopes
    steps = np.arange(1, handle + 1)[:, None]
    values = np.r_[values[0] - steps[::-1] * slopes[0], values, values[-1] + steps * slopes[-1]]
    slopes = np.pad(slopes, ((handle, handle), (0, 0)), "edge")
    frames = first_frame - handle + np.arange(len(values))

    def through(chosen: list[int]) -> BezierKeys:
        return BezierKeys(frames[chosen], values[chosen], slopes[chosen])

    def errors(chosen: list[int]) -> Array:
        result: Array = np.abs(through(chosen).at(frames) - values).max(axis=1)
        return result

    chosen = [0, len(values) - 1]
    while (missed := errors(chosen)).max() > tolerance:
        chosen = sorted([*chosen, int(missed.argmax())])
    for key in chosen[1:-1]:  # an early key is often made needless by later ones
        fewer = [other for other in chosen if other != key]
        if errors(fewer).max() <= tolerance:
            chosen = fewer
    return through(chosen)
