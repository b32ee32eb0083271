"""Rushes: candidate cameras, each scored over a stretch of the timeline, for the edit to cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, dot, flat, ramp, unit
from ...model.shots import KeptCamera, Setup
from ..actors.motion import ActorMotion
from ..camera.moves import CameraMounts

UNSEEN, IN_GEOMETRY = 60.0, 150.0  # per second, against about 1 for a poor picture


@dataclass(eq=False)
class ShotCandidate:
    """Arrays have a row for each beat from `first` to `last`."""

    setup: Setup
    cast: tuple[int, ...]  # empty only for a kept camera that shows no actor
    first: int
    positions: Array
    sights: Array  # the direction of view, as long as the lens magnifies
    sizes: Array  # the subject's extent over the frame's
    drifts: Array  # from -1 to 1: how squarely the subject travels to screen right
    costs: Array  # one row fewer: per second, from each beat to the next
    mount: CameraMounts | None = None
    idiom: str = ""
    kept: KeptCamera | None = None
    written: bool = False  # a take of a plan's shot
    elsewhere: Array | float = 0.0  # the part of the costs that is for missing others' moments

    @property
    def last(self) -> int:
        return self.first + len(self.costs)

    @property
    def fixed(self) -> bool:
        """It is used whole, and in place of all that are not."""
        return self.written or self.kept is not None

    @property
    def lens_mm(self) -> float:
        if self.kept:
            return self.kept.lens_mm
        assert self.mount is not None
        return float(self.mount.lenses_mm[0])


def screen_drift(motion: ActorMotion, frames: Array, rights: Array) -> Array:
    way = unit(flat(motion.velocity[frames])) * ramp(motion.gait[frames], 0.08, 0.2)[:, None]
    return dot(way, rights)


def between_beats(costs: Array) -> Array:
    """Costs at beats as costs between them. A fault at either end spoils the whole step."""
    worse, mean = (
        np.maximum(costs[..., :-1], costs[..., 1:]),
        (costs[..., :-1] + costs[..., 1:]) / 2,
    )
    return np.where(worse >= UNSEEN, worse, mean)
