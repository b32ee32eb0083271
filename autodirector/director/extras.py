"""A crowd's agents as upright cylinders, which block the view and the camera."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths.arrays import Array
from ..model.take import Extras

BLOCK = 24  # frames whose bounds are kept together
MOST_PAIRS = 400_000  # of a segment and an agent, at a time


class Throng:
    def __init__(self, extras: Extras) -> None:
        self.extras, starts = extras, np.arange(0, len(extras.places), BLOCK)
        self.lows = np.minimum.reduceat(extras.places[..., :2], starts) - extras.radii[:, None]
        self.highs = np.maximum.reduceat(extras.places[..., :2], starts) + extras.radii[:, None]

    def _near(
        self, frames: Array, starts: Array, ends: Array, reach: float
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Some segments, the agents that may be near them, and those agents' places then."""
        blocks = frames // BLOCK
        for block in np.unique(blocks).tolist():
            rows = np.flatnonzero(blocks == block)
            points = np.r_[starts[rows, :2], ends[rows, :2]]
            about = (self.lows[block] < points.max(axis=0) + reach) & (
                self.highs[block] > points.min(axis=0) - reach
            )
            if len(agents := np.flatnonzero(about.all(axis=1))):
                for some in np.array_split(rows, len(rows) * len(agents) // MOST_PAIRS + 1):
                    yield some, agents, self.extras.places[frames[some, None], agents]

    def blocks(self, frames: Array, starts: Array, ends: Array) -> Array:
        """[segment]"""
        blocked = np.zeros(len(frames), bool)
        for rows, agents, places in self._near(frames, starts, ends, 0):
            x, y, z = np.moveaxis(places - starts[rows, None].astype(np.float32), 2, 0)
            dx, dy, dz = (ends[rows] - starts[rows]).T.astype(np.float32)[..., None]
            along = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-9), 0, 1)
            inside = (x - along * dx) ** 2 + (y - along * dy) ** 2 < self.extras.radii[agents] ** 2
            above = along * dz - z
            blocked[rows] = (inside & (above > 0) & (above < self.extras.heights[agents])).any(
                axis=1
            )
        return blocked

    def gaps(self, frames: Array, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest agent, up to `reach`."""
        gaps = np.full(len(frames), reach)
        for rows, agents, places in self._near(frames, points, points, reach):
            x, y, z = np.moveaxis(points[rows, None] - places, 2, 0)
            beside = np.maximum(np.hypot(x, y) - self.extras.radii[agents], 0)
            over = np.maximum(np.maximum(z - self.extras.heights[agents], -z), 0)
            gaps[rows] = np.minimum(np.hypot(beside, over).min(axis=1), reach)
        return gaps
