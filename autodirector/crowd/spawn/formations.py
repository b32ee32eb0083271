"""Positions in formations: grids, staggered ranks, wedges and rings, and along curves."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, length
from ...maths.raster import to_complex
from ...maths.spatial_hash import unit_2d
from ...model.recipe import AgentGroup
from ...model.site import Site, SitePlace
from ...navigation.path_following import arc_lengths, sample_polyline

DEFAULT_SPACING_RADII = 3.8  # comfort radii: about 1.1 m for people
TANGENT_M = 0.2  # each way along a curve, to measure its direction
MIN_SPACING_RADII = 1.5


def formation_positions(site: Site, group: AgentGroup, comfort: float) -> tuple[Array, Array]:
    """Each agent's position [agent, 3], at a rough height, and its facing [agent]."""
    spacing = max(group.spacing or DEFAULT_SPACING_RADII * comfort, MIN_SPACING_RADII * comfort)
    if group.layout == "curve":
        return _along_curve(site.places[group.area or group.path], group, spacing)
    slots = spacing * _slots(group.layout, group.count, group.columns)
    centre, ahead = _centre_and_front(site, group)
    flat = to_complex(centre) + slots * ahead
    facing = -unit_2d(slots) * ahead if group.layout == "ring" else np.full(len(slots), ahead)
    return np.c_[flat.real, flat.imag, np.full(len(slots), centre[2])], facing


def _slots(layout: str, count: int, columns: int) -> Array:
    """[agent]: x + iy in spacings from the middle. The front is +X, and its rank comes first."""
    index = np.arange(count)
    if layout == "ring":
        turns = np.maximum(columns or count, 3) + 6 * np.arange(int(np.sqrt(count)) + 1)
        ring = np.searchsorted(np.cumsum(turns), index, side="right")
        before = (np.cumsum(turns) - turns)[ring]
        shares = (index - before) / np.minimum(turns[ring], count - before)
        result: Array = np.exp(2j * np.pi * shares) / (2 * np.sin(np.pi / turns[ring]))
        return result
    if layout == "wedge":
        rank = ((np.sqrt(8 * index + 1) - 1) / 2).astype(int)
        file = index - rank * (rank + 1) // 2
    else:
        rank, file = np.divmod(index, columns or max(int(np.ceil(np.sqrt(count))), 1))
    # A short last rank closes up to the middle, and keeps to the files.
    full = rank + 1 if layout == "wedge" else np.bincount(rank, minlength=1)[0]
    across = file + (full - np.bincount(rank)[rank]) // 2 - (full - 1) / 2
    if layout == "staggered":
        across = across + 0.5 * (rank % 2) - 0.25
    return np.asarray(
        (rank.max(initial=0) / 2 - rank) * (1 if layout == "grid" else 0.866) + 1j * across
    )


def _centre_and_front(site: Site, group: AgentGroup) -> tuple[Array, complex]:
    """The formation's middle, and its front: along the path, or to the goal or what it faces."""
    centre = site.places[group.area or group.ground[0]].centres[0]
    if group.path:
        line = site.places[group.path].line
        centre = centre if group.area else line[0]
        aims = line[length((line - line[0])[:, :2]) > 0.05][:1] - line[0] + centre
    else:
        aims = np.array([site.places[n].centres[0] for n in (group.goal, group.face) if n])
    ahead = complex(unit_2d(to_complex(aims[0] - centre))) if len(aims) else 0
    return centre, ahead or site.places[group.area or group.ground[0]].front


def _along_curve(curve: SitePlace, group: AgentGroup, spacing: float) -> tuple[Array, Array]:
    """Ranks along a curve: spread over its whole length, unless the group has a spacing."""
    marks = arc_lengths(curve.polyline[:, :2])
    abreast = group.columns or 1
    rank, file = np.divmod(np.arange(group.count), abreast)
    even = marks[-1] / max(rank.max(initial=0) + curve.closed, 1)
    distances = rank * (spacing if group.spacing else max(even, spacing / 2))
    fits = distances <= marks[-1] + 1e-6
    distances, file = distances[fits], file[fits]

    points, before, after = (
        sample_polyline(curve.polyline, marks, distances + shift)
        for shift in (0, -TANGENT_M, TANGENT_M)
    )
    tangents = unit_2d(to_complex(after - before))
    flat = to_complex(points) + 1j * tangents * spacing * (file - (abreast - 1) / 2)
    return np.c_[flat.real, flat.imag, points[:, 2]], tangents
