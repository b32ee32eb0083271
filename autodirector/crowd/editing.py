"""Applies an artist's edit to one agent's track. The crowd is only read."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..maths.arrays import Array
from ..maths.raster import on_plane
from ..maths.smoothing import smooth
from ..model.notes import Edit
from ..model.tracks import Floor, Tracks
from .agents.tracing import on_ground

OUTFITS = 12
EASE_S = 0.25  # into and out of the wait that a delay leaves


def altered(tracks: Tracks, edit: Edit, fps: float, units: float, floor: Floor | None) -> Tracks:
    """One agent, moved, turned, retimed and dressed. With no `floor` it keeps its height."""
    if edit.outfit:
        tracks = replace(tracks, tints=np.array([(edit.outfit - 0.5) / OUTFITS], np.float32))
    if edit.delay:
        tracks = _delayed(tracks, edit.delay, fps)
    if not (edit.turn or any(edit.move)):
        return tracks
    shift, turn = np.array(edit.move) / units, np.radians(edit.turn)
    flat = on_plane(tracks.places)
    flat = flat[0] + on_plane(shift) + (flat - flat[0]) * np.exp(1j * turn)
    z = tracks.places[..., 2] + shift[2]
    if floor:  # frame by frame, so that it climbs the ground where it now goes
        z[0] = floor.under(np.c_[flat[0].real, flat[0].imag, z[0]])
        for frame in range(1, len(z)):
            z[frame] = floor.under(np.c_[flat[frame].real, flat[frame].imag, z[frame - 1]])
    places = on_ground(flat, z, floor) if floor else np.stack([flat.real, flat.imag, z], axis=-1)
    headings = (tracks.headings + turn).astype(np.float32)
    return replace(tracks, places=places.astype(np.float32), headings=headings)


def _delayed(tracks: Tracks, delay: int, fps: float) -> Tracks:
    frames = len(tracks.places)
    lead = int(3 * EASE_S * fps)
    times = np.clip(np.arange(-lead, frames + lead) - delay, 0, frames - 1)
    clock = smooth(times, EASE_S * fps)[lead : lead + frames].clip(0, frames - 1)
    before, share = clock.astype(int), (clock % 1).astype(np.float32)

    def at(table: Array) -> Array:
        early, late = table[before], table[np.minimum(before + 1, frames - 1)]
        result: Array = early + (late - early) * share.reshape(-1, *[1] * (table.ndim - 1))
        return result

    return replace(
        tracks,
        places=at(tracks.places),
        headings=at(tracks.headings),
        actions=tracks.actions[np.rint(clock).astype(int)],
        tilts=None if tracks.tilts is None else at(tracks.tilts),
    )


def first_hit(
    places: Array, radii: Array, heights: Array, origin: Array, way: Array
) -> tuple[int, float] | None:
    """Which of some upright bodies a ray meets first, and how far along."""
    offsets, flat = on_plane(places - origin), complex(on_plane(way))
    # Where the ray passes nearest to each one's axis, within its height.
    along = (offsets * flat.conjugate()).real / max(abs(flat) ** 2, 1e-12)
    ends = (places[:, 2] - origin[2] + np.outer((0, 1), heights)) / (way[2] or 1e-12)
    along = np.clip(along, ends.min(axis=0), ends.max(axis=0))
    hit = np.flatnonzero((np.abs(offsets - along * flat) < radii) & (along > 0))
    if not len(hit):
        return None
    first = int(hit[along[hit].argmin()])
    return first, float(along[first])
