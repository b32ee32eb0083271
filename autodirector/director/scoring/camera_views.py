"""Cameras aimed at a framing: what the evaluator scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import smooth
from ...maths.projection import half_view, view_axes
from ..camera.framing import EXTENT_POINTS, AimRange, Framing
from ..camera.moves import CameraMounts
from ..camera.poses import CameraPoses
from ..camera.subject_tracks import SmoothedTrack

AIM_SMOOTH_SAMPLES = 1.6  # stands in for `smooth_aim`, which is too slow for every candidate


@dataclass(frozen=True, eq=False)
class CameraViews(CameraPoses):
    """Arrays are [camera, sample, ...], with a sample for each of the framing's frames."""

    framing: Framing
    aim: AimRange
    angles: Array  # yaw and pitch

    @staticmethod
    def of(
        framing: Framing, mounts: CameraMounts, track: SmoothedTrack, sensor_mm: float, follow: bool
    ) -> CameraViews:
        """`follow` smooths the aim, and is for consecutive samples."""
        positions = mounts.positions(track, framing.frames)
        half_views = half_view(mounts.lenses_mm, sensor_mm, framing.subject.world.aspect)[:, None]
        aim = framing.aim(positions, half_views)
        angles = smooth(aim.ideal.swapaxes(0, 1), AIM_SMOOTH_SAMPLES * follow, keep_slope=True)
        angles = np.clip(angles.swapaxes(0, 1), aim.least, aim.most)
        axes = view_axes(angles[..., 0], angles[..., 1])
        return CameraViews(positions, axes, half_views, framing, aim, angles)

    def of_cameras(self, rows: Array) -> CameraViews:
        aim = AimRange(*(each[rows] for each in vars(self.aim).values()))
        tables = self.positions[rows], self.axes[rows], self.half_views[rows]
        return CameraViews(*tables, self.framing, aim, self.angles[rows])

    def at_samples(self, rows: Array) -> CameraPoses:
        return CameraPoses(self.positions[:, rows], self.axes[:, rows], self.half_views)

    @cached_property
    def subject_extent(self) -> Array:
        """[camera, sample]: the whole body over the frame, which is above 1 in a close shot."""
        return self.extent(self.framing.subject.actor, self.framing.frames, EXTENT_POINTS)
