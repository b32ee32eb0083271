"""Lamps and glowing surfaces as one table of small sources, and the light that they send."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import Array, cross, dot, length, ramp, unit
from ...model.lighting import Lamp, on_frames

SUN_DISTANCE_M = 1e5
PATCH_M = 0.75  # an area lamp is split into patches of about this size
MIN_SPREAD = np.radians(1)
FULL_SPREAD = np.radians(89.9)  # from this half angle on, an area lamp shines as a plain surface


class LightSources:
    """Its tables are [frame, source, ...], with one row if no lamp changes."""

    def __init__(self, lamps: Sequence[Lamp], max_split: int = 1) -> None:
        """An area lamp becomes up to `max_split` patches along each side."""
        patches = [(lamp, _patch_places(lamp, max_split)) for lamp in lamps]
        each = [(lamp, place, len(places)) for lamp, places in patches for place in places]
        self.count = len(each)
        if not each:
            return
        owners = [lamp for lamp, _, _ in each]
        kinds = np.array([lamp.kind for lamp in owners])
        shares = np.array([1 / count for _, _, count in each])
        poses = _side_by_side([lamp.poses for lamp in owners])
        self.suns = kinds == "sun"
        flat = np.isin(kinds, ("area", "glow", "face"))
        self._spots, self._areas = np.flatnonzero(kinds == "spot"), np.flatnonzero(kinds == "area")
        self._glows, self._faces = np.flatnonzero(kinds == "glow"), np.flatnonzero(kinds == "face")
        self._axes = -unit(poses[..., 2])
        self._places = np.einsum("fsij,sj->fsi", poses, np.array([at for _, at, _ in each]))
        self._places[:, self.suns] = -SUN_DISTANCE_M * self._axes[:, self.suns]
        self._strengths = _side_by_side([lamp.strengths for lamp in owners]) * shares[:, None]
        self._cones = _side_by_side([lamp.cones for lamp in owners])
        self._to_spots = np.linalg.pinv(poses[:, self._spots, :, :3])  # scale squashes a cone
        self._falloffs = np.where(self.suns, 0, [lamp.falloff for lamp in owners])
        self.casts_shadows = np.array([lamp.casts_shadows for lamp in owners])
        self.radii = np.array([lamp.radius for lamp in owners])
        # A patch counts as a disc of its area, whose light stays finite close to it.
        areas = 4 * length(cross(poses[..., 0], poses[..., 1])) * shares
        self._squared_radii = np.where(flat, areas / np.pi, self.radii**2)

    def places(self, frames: Array) -> Array:
        """[frame, source, 3]. A sun is very far off."""
        return on_frames(self._places, frames)

    def arriving(self, frames: Array, points: Array) -> tuple[Array, Array, Array]:
        """What reaches each point from each source, shadows aside.

        Returns the unit vectors to the sources [point, source, 3], their distances, and what a
        white surface that faces each would show [point, source, 3].
        """

        def now(table: Array) -> Array:
            return table if len(table) == 1 else on_frames(table, frames)

        offsets = now(self._places) - points[:, None] * ~self.suns[:, None]
        distances = np.maximum(length(offsets), 1e-6)
        directions = offsets / distances[..., None]
        squared_radii, cones = now(self._squared_radii), now(self._cones)
        shares = (distances**2 + squared_radii) ** (-self._falloffs / 2)
        if len(spots := self._spots):
            local = np.einsum("...ij,...j->...i", now(self._to_spots), directions[:, spots])
            shares[:, spots] *= _in_cone(unit(local)[..., 2], cones[:, spots])
        if len(areas := self._areas):
            cosines = -dot(directions[:, areas], now(self._axes)[:, areas])
            subtended = np.arctan(np.sqrt(squared_radii[:, areas]) / distances[:, areas])
            shares[:, areas] *= _in_spread(cosines, cones[:, areas, 0], subtended)
        if len(glows := self._glows):
            shares[:, glows] *= np.abs(dot(directions[:, glows], now(self._axes)[:, glows]))
        if len(faces := self._faces):
            shares[:, faces] *= np.maximum(-dot(directions[:, faces], now(self._axes)[:, faces]), 0)
        return directions, distances, shares[..., None] * now(self._strengths)


def _side_by_side(tables: Sequence[Array]) -> Array:
    frames = np.arange(max(map(len, tables)))
    return np.stack([on_frames(table, frames) for table in tables], axis=1)


def _patch_places(lamp: Lamp, max_split: int) -> list[tuple[float, ...]]:
    """The middle of each of its patches, in its own space and with a fourth coordinate of 1."""
    sides = 2 * length(lamp.poses[0, :, :2].T) * (lamp.kind == "area")
    counts = np.clip(np.ceil(sides / PATCH_M), 1, max_split).astype(int)
    xs, ys = ((2 * np.arange(count) + 1) / count - 1 for count in counts)
    return [(x, y, 0.0, 1.0) for x in xs for y in ys]


def _in_cone(cosines: Array, cones: Array) -> Array:
    """The share of a spot's light that goes out at these angles to its axis."""
    edge = np.cos(cones[..., 0])
    inside = ramp((cosines - edge) / np.maximum((1 - edge) * cones[..., 1], 1e-6), 0, 1)
    result: Array = inside * inside * (3 - 2 * inside)
    return result


def _in_spread(cosines: Array, spreads: Array, subtended: Array) -> Array:
    """Likewise of an area lamp, which Cycles narrows as a grid on a soft box does.

    A beam is no narrower than the patch that it comes from, whose half angle is `subtended`.
    """
    cosines = np.maximum(cosines, 0)
    half = np.clip(np.hypot(spreads, subtended), MIN_SPREAD, FULL_SPREAD)
    tangents = np.sqrt(np.maximum(1 - cosines**2, 0)) / np.maximum(cosines, 1e-6)
    result: Array = cosines * np.maximum(np.tan(half) - tangents, 0) / (np.tan(half) - half)
    return result
