"""Aims a camera, level or rolled, so that its subject is at a given place on the screen."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, wrap_angle
from ...maths.projection import aim_to_place, project, view_axes
from .framing import SAFE_AREA, AimRange, Ellipses, Framing, clamp_aim

CLAMP_ROUNDS = 2  # toward the edge of a wide lens things stretch, so one is not enough


class PlacedFraming(Framing):
    """Another framing, with the subject's eyes at `screen` and the camera rolled by `roll`.

    `screen` runs from 0 to 1 from the bottom left. With none, the camera rolls where it points.
    Either way it gives as little as it must to keep every framed head in the picture.
    """

    def __init__(self, framing: Framing, screen: tuple[float, float] | None, roll_deg: float):
        vars(self).update(vars(framing))
        self.level, self.screen, self.roll = framing, screen, float(np.radians(roll_deg))
        self._eyes = self.subject.actor.eye[self.frames]
        self._heads = framing.essentials()

    def aim(self, positions: Array, half_view: Array) -> AimRange:
        level = self.level.aim(positions, half_view)
        usual = clamp_aim(level.ideal, level.least, level.most)
        if self.screen is None:
            wanted = self.place_of_eyes(positions, usual, half_view)
        else:
            wanted = np.broadcast_to(2 * np.array(self.screen) - 1, usual.shape)
        place, low, high = self._nearest(positions, half_view, wanted, self._heads)
        ideal = aim_to_place(self._eyes - positions, place * half_view, self.roll)
        ideal = level.ideal + wrap_angle(ideal - level.ideal)  # with no leap of a whole turn
        # Turning left moves the subject right, and tilting up moves it down.
        ends = [np.arctan(each * half_view) - np.arctan(place * half_view) for each in (low, high)]
        least = ideal + np.stack([ends[0][..., 0], -ends[1][..., 1]], axis=-1)
        most = ideal + np.stack([ends[1][..., 0], -ends[0][..., 1]], axis=-1)
        # With no room to spare, the camera follows as soon as the subject strays.
        return AimRange(ideal, least, most, level.fill, level.spare * (self.screen is None))

    def place_of_eyes(self, positions: Array, angles: Array, half_view: Array) -> Array:
        """[..., frame, 2]: from -1 to 1."""
        tangents = project(positions, self._axes(angles), self._eyes[:, None])[0]
        result: Array = tangents[..., 0, :] / half_view
        return result

    def within_reach(self, positions: Array, half_view: Array) -> Array:
        """[..., frame, 2]: the nearest place to `screen` that has the subject's own head in the
        picture, from -1 to 1."""
        wanted = np.broadcast_to(2 * np.array(self.screen) - 1, (*positions.shape[:-1], 2))
        return self._nearest(positions, half_view, wanted, self._heads[:1])[0]

    def _axes(self, angles: Array) -> Array:
        return view_axes(angles[..., 0], angles[..., 1], self.roll)

    def _nearest(
        self, positions: Array, half_view: Array, wanted: Array, kept: list[Ellipses]
    ) -> tuple[Array, Array, Array]:
        """The place nearest to `wanted` that has `kept` in the picture, and its limits."""
        place = wanted
        for _ in range(CLAMP_ROUNDS):
            axes = self._axes(aim_to_place(self._eyes - positions, place * half_view, self.roll))
            bounds = np.array([each.bounds(positions, axes) for each in kept]) / half_view
            low = place - SAFE_AREA - bounds[:, 0].min(axis=0)
            high = place + SAFE_AREA - bounds[:, 1].max(axis=0)
            place = np.clip(clamp_aim(wanted, low, high), -1, 1)
        return place, low, high
