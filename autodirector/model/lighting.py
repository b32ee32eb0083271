"""A scene's lamps and world. Colours are linear RGB, before exposure.

A table over frames has one row if it never changes, and holds its last row beyond its end.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..maths.arrays import Array

# The last two are patches of an emitting surface, which shine from both sides and from one.
LampKind = Literal["sun", "point", "spot", "area", "glow", "face"]
LUMINANCE = np.array((0.2126, 0.7152, 0.0722))  # of linear red, green and blue


def on_frames(table: Array, frames: Array) -> Array:
    """A table's rows for these frames."""
    result: Array = table[np.clip(frames, 0, len(table) - 1)]
    return result


def collapsed(table: Array) -> Array:
    """One row, if all are the same."""
    return table[:1] if (table == table[0]).all() else table


def _cut(table: Array, span: slice) -> Array:
    return table if len(table) == 1 else table[span]


@dataclass(frozen=True, eq=False)
class Lamp:
    name: str
    kind: LampKind
    poses: Array  # [frame, 3, 4]: it shines along -Z. An area lamp's X and Y are its half sides
    # [frame, 3]: what a white diffuse surface shows that faces it on its axis, at a distance of 1.
    strengths: Array
    cones: Array  # [frame, 2]: half a spot's angle or an area lamp's spread, and a spot's blend
    radius: float = 0.0  # of a point or a spot
    casts_shadows: bool = True
    falloff: int = 2  # the power of the distance by which it dims

    @property
    def changes(self) -> bool:
        return max(len(self.poses), len(self.strengths), len(self.cones)) > 1

    def during(self, span: slice) -> Lamp:
        poses, strengths, cones = (_cut(t, span) for t in (self.poses, self.strengths, self.cones))
        return replace(self, poses=poses, strengths=strengths, cones=cones)

    def in_metres(self, units_per_metre: float) -> Lamp:
        dimming = 1 if self.kind == "sun" else units_per_metre**self.falloff
        poses, radius = self.poses / units_per_metre, self.radius / units_per_metre
        return replace(self, poses=poses, strengths=self.strengths / dimming, radius=radius)


@dataclass(frozen=True, eq=False)
class Sky:
    """The world, as maps [state, row, column, 3] laid out by `maths.sphere.map_directions`."""

    light: Array  # as it lights the scene, less a sun in it, which is one of the lamps
    backdrop: Array  # as a camera sees it
    states: Array  # [frame]: which of the maps holds
    is_scenery: bool  # it was meant to be seen, and is no plain void or transparent film


@dataclass(frozen=True, eq=False)
class Lighting:
    lamps: tuple[Lamp, ...]
    sky: Sky
    gains: Array  # [frame]: the view's exposure, as a factor
    shadowless: frozenset[str] = frozenset()  # the objects that cast no shadow
    glows: tuple[Lamp, ...] = ()  # in metres: the emitting surfaces that are not the still set's

    def during(self, span: slice) -> Lighting:
        """On these frames only."""
        lamps = tuple(lamp.during(span) for lamp in self.lamps)
        glows = tuple(lamp.during(span) for lamp in self.glows)
        sky = replace(self.sky, states=_cut(self.sky.states, span))
        return replace(self, lamps=lamps, sky=sky, gains=_cut(self.gains, span), glows=glows)

    def in_metres(self, units_per_metre: float) -> Lighting:
        """From scene units, in which Blender's lamps fall off whatever the unit scale."""
        return replace(self, lamps=tuple(lamp.in_metres(units_per_metre) for lamp in self.lamps))
