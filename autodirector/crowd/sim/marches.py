"""A formation on the march. Each keeps its rank and file, and the column bends with the path."""

from __future__ import annotations

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...maths.filters import smooth
from ...maths.raster import to_complex
from ...maths.spatial_hash import unit_2d
from ...model.site import Site
from ...model.tracks import Tracks
from ..cues import Cueing
from ..spawn.groups import Muster
from .track_smoothing import on_ground

SPACING_M = 0.25
HALT_S = 0.3


def march(site: Site, muster: Muster, warnings: list[str]) -> Work[Tracks]:
    group, discs, fps, frames = muster.group, muster.discs, float(site.fps), len(site.frames)
    shape = (frames, len(discs))
    actions = np.zeros(shape, np.uint8)
    if not len(discs):
        return muster.tracks(
            np.zeros((*shape, 3), np.float32), np.zeros(shape, np.float32), actions
        )
    assert muster.bearings
    line, first, closed = _guide(site, muster)
    ways = unit_2d(np.gradient(line))
    parts = np.array_split(discs.places, len(discs) * len(line) // 2_000_000 + 1)
    # Of a path that passes itself, the part that the formation stands on.
    reach = (
        len(line)
        if closed
        else 2 * first + 1 + int(np.abs(discs.places.mean() - line[first]) / SPACING_M)
    )
    rows = np.concatenate([np.abs(part[:, None] - line[:reach]).argmin(axis=1) for part in parts])
    slots = (discs.places - line[rows]) * ways[rows].conj()
    marks = rows + slots.real / SPACING_M
    speed = group.speed or min(build.walk_speed for build in muster.builds)
    lead, way = int(3 * HALT_S * fps), np.inf if closed else len(line) - 1 - first - marks.mean()
    gone = np.minimum(np.arange(-lead, frames + lead) * speed / fps / SPACING_M, max(way, 0))
    gone = smooth(gone, HALT_S * fps)[lead : lead + frames]
    angles, index = np.unwrap(np.angle(ways)), np.arange(len(line))
    lap = 2 * np.pi * round((angles[-1] - angles[0]) / (2 * np.pi))
    flat, headings, z = np.empty(shape, np.complex64), *np.empty((2, *shape), np.float32)
    grid, blocked, height = muster.bearings.grid, np.zeros(len(discs), bool), discs.z
    cueing = Cueing(site, group, len(discs))
    for frame in range(frames):
        yield Progress("Marching", frame / frames)
        laps, at = np.divmod(marks + gone[frame], len(line) - 1 if closed else np.inf)
        headings[frame] = np.interp(at, index, angles) + lap * laps
        flat[frame] = np.interp(at, index, line) + 1j * slots.imag * np.exp(1j * headings[frame])
        nodes = grid.nodes(flat[frame], height)
        blocked |= nodes == grid.nowhere
        z[frame] = height = np.where(nodes == grid.nowhere, height, grid.z[nodes])
        if cueing.calls:
            orders = cueing.orders(frame / fps, flat[frame], height)
            actions[frame] = orders.actions * (gone[frame] > way - 0.01)  # once they have halted
    if blocked.any():
        warnings.append(
            f"Group '{group.name}': {blocked.sum()} march through the set or off the ground, as a "
            "formation makes way for nothing. Give it a clear 'path', or fewer 'columns'."
        )
    return muster.tracks(on_ground(flat, z, site.floor(group)), headings, actions)


def _guide(site: Site, muster: Muster) -> tuple[Array, int, bool]:
    """Even points to march by, how many run on past each end, and whether it is a ring."""
    group, places = muster.group, muster.discs.places
    middle, closed = places.mean(), False
    if group.path:
        points, closed = site.places[group.path].line[:, :2], site.places[group.path].closed
        points = np.r_[points, points[:1]] if closed else points
    else:
        points = np.array([(middle.real, middle.imag), site.places[group.goal].centres[-1, :2]])
    line = _evenly(to_complex(points))
    ahead, onward = unit_2d(line[[1, -1]] - line[[0, -2]])
    # Corners are rounded by the formation's width, or its inner file would walk backward.
    width = np.abs(places[:: len(places) // 200 + 1, None] - line).min(axis=1).max()
    if not closed:
        width = np.abs(((places - middle) * ahead.conjugate()).imag).max()
    sigma = max(3 * float(width), 1) / SPACING_M
    if closed:
        count = len(line) - 1
        line = _rounded(np.r_[line[:-1], line[:-1], line], min(sigma, count / 16))
        return _evenly(line[count : 2 * count + 1]), 0, True
    spare = int(np.abs(places - line[0]).max() / SPACING_M) + 8
    steps = SPACING_M * np.arange(1, spare + 1)
    line = np.r_[line[0] - (ahead or 1) * steps[::-1], line, line[-1] + (onward or 1) * steps]
    return _evenly(_rounded(line, sigma) if group.path else line), spare, False


def _rounded(line: Array, sigma: float) -> Array:
    return to_complex(smooth(np.c_[line.real, line.imag], sigma, keep_slope=True))


def _evenly(line: Array) -> Array:
    marks = np.r_[0, np.cumsum(np.abs(np.diff(line)))]
    return np.interp(
        np.linspace(0, marks[-1], max(round(marks[-1] / SPACING_M), 2) + 1), marks, line
    )
