"""Places in ranks, wedges and rings, and along curves."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, length
from ...maths.raster import to_complex
from ...maths.spatial_hash import unit_2d
from ...model.recipe import AgentGroup
from ...model.site import Site, SitePlace

USUAL_SPACING = 3.8  # comfort radii: about 1.1 m for people


def draw_up(site: Site, group: AgentGroup, comfort: float) -> tuple[Array, Array]:
    """Each agent's place [agent, 3], at about the right height, and the way that it faces."""
    spacing = max(group.spacing or USUAL_SPACING * comfort, 1.5 * comfort)
    if group.layout == "curve":
        return _along(site.places[group.area or group.path], group, spacing)
    slots = spacing * _slots(group.layout, group.count, group.columns)
    centre, ahead = _standpoint(site, group)
    flat = to_complex(centre) + slots * ahead
    facing = -unit_2d(slots) * ahead if group.layout == "ring" else np.full(len(slots), ahead)
    return np.c_[flat.real, flat.imag, np.full(len(slots), centre[2])], facing


def _slots(layout: str, count: int, columns: int) -> Array:
    """In spacings about the middle, with the front towards +X and the front rank first."""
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


def _standpoint(site: Site, group: AgentGroup) -> tuple[Array, complex]:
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


def _along(curve: SitePlace, group: AgentGroup, spacing: float) -> tuple[Array, Array]:
    """Spread over its whole length, unless a spacing is given."""
    line = np.r_[curve.line, curve.line[:1]] if curve.closed else curve.line
    marks = np.r_[0, np.cumsum(length(np.diff(line[:, :2], axis=0)))]
    abreast = group.columns or 1
    rank, file = np.divmod(np.arange(group.count), abreast)
    even = marks[-1] / max(rank.max(initial=0) + curve.closed, 1)
    distances = rank * (spacing if group.spacing else max(even, spacing / 2))
    fits = distances <= marks[-1] + 1e-6
    distances, file = distances[fits], file[fits]

    def at(distances: Array) -> Array:
        return np.stack([np.interp(distances, marks, column) for column in line.T], axis=1)

    points, ways = at(distances), unit_2d(to_complex(at(distances + 0.2) - at(distances - 0.2)))
    flat = to_complex(points) + 1j * ways * spacing * (file - (abreast - 1) / 2)
    return np.c_[flat.real, flat.imag, points[:, 2]], ways
