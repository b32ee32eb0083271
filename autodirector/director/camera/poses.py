"""Camera poses over frames, and projection through them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, min_max
from ...maths.projection import half_view, project, view_axes
from ...model.actor import Actor
from ...model.shots import CameraPath, KeptCamera


@dataclass(frozen=True, eq=False)
class CameraPoses:
    """One camera, or several on a leading axis."""

    positions: Array  # [..., frame, 3], in metres
    axes: Array  # [..., frame, 3, 3]: the rows are right, up and forward
    half_views: Array  # tangents of half the field of view; broadcasts to [..., frame, 2]

    @staticmethod
    def aimed(positions: Array, angles: Array, half_views: Array) -> CameraPoses:
        """From yaw and pitch [..., frame, 2], or from those and roll."""
        return CameraPoses(positions, view_axes(*np.moveaxis(angles, -1, 0)), half_views)

    @staticmethod
    def of_path(path: CameraPath, shown: Array, sensor_mm: float, aspect: float) -> CameraPoses:
        """As its keys play on the scene frames `shown`."""
        lenses = path.optics.at(shown)[:, 0] if path.optics else np.full(len(shown), path.lens_mm)
        views = half_view(lenses, sensor_mm, aspect)
        return CameraPoses.aimed(path.location.at(shown), path.aim.at(shown), views)

    @staticmethod
    def of_kept(camera: KeptCamera, units_per_metre: float) -> CameraPoses:
        axes = np.swapaxes(camera.poses[..., :3], 1, 2) * np.array((1, 1, -1))[:, None]
        return CameraPoses(camera.poses[..., 3] / units_per_metre, axes, camera.half_views)

    def __getitem__(self, rows: Array) -> CameraPoses:
        half_views = np.broadcast_to(self.half_views, (*self.positions.shape[:-1], 2))
        return CameraPoses(self.positions[rows], self.axes[rows], half_views[rows])

    def screen(self, points: Array) -> tuple[Array, Array]:
        """Screen positions (-1 to 1 across the picture) and depths of points [frame, point, 3]."""
        tangents, depths = project(self.positions, self.axes, points)
        return tangents / self.half_views[..., None, :], depths

    def extent(self, actor: Actor, frames: Array, hull_points: int | None = None) -> Array:
        """[..., frame]: the share of the frame's width or height that the posed body spans."""
        low, high = min_max(self.screen(actor.hull.points(frames, hull_points))[0], -2)
        result: Array = (high - low).max(axis=-1) / 2
        return result
