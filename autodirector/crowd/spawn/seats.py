"""Finds seats in a set by their shape, and which of them are free."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import Array, cross, length
from ...maths.raster import expand_ranges, to_complex
from ...maths.spatial_hash import pairs_within, sum_by_owner, unit_2d
from ...model.site import SitePlace
from .scatter import Discs

# Seats are detected by shape: level patches of faces that are large enough to sit on.
SEAT_NORMAL_Z = 0.9  # the least, for a face to be level
MIN_AREA_M2, MIN_DEPTH_M = 0.05, 0.18
SEAT_WIDTH_M = 0.55  # of a place on a bench
SAME_SEAT_M, SAME_HEIGHT_M = 0.3, 0.7  # patches that are nearer than this belong to one seat
BACK_REACH_M, BACK_LOW_M, BACK_HIGH_M = 0.4, 0.08, 0.6  # where a backrest is, from its seat
OCCUPANT_REACH_M, OCCUPANT_DROP_M = 0.8, 0.7  # from a seat to its occupant's feet


def find_seats(places: Sequence[SitePlace], spacing: float) -> tuple[Array, Array]:
    """The middle of each seat [seat, 3], and the way that it faces; 0 if it has no back."""
    triangles = np.concatenate([place.triangles for place in places])
    marked = [place.points for place in places if not len(place.triangles)]
    normals = cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = length(normals) / 2
    level = normals[:, 2] > SEAT_NORMAL_Z * 2 * areas
    centres = _seat_centres(triangles[level], areas[level], spacing or SEAT_WIDTH_M)
    seats = np.concatenate([centres, *marked])
    i, j = pairs_within(to_complex(seats), to_complex(seats), SAME_SEAT_M)
    twin = (j < i) & (np.abs(seats[i, 2] - seats[j, 2]) < SAME_HEIGHT_M)
    seats = np.delete(seats, i[twin], axis=0)
    # The back is whatever stands just above it. It faces the other way.
    middles = triangles.mean(axis=1)
    i, j = pairs_within(to_complex(seats), to_complex(middles), BACK_REACH_M)
    rise, offsets = middles[j, 2] - seats[i, 2], to_complex(seats[i] - middles[j])
    back = (rise > BACK_LOW_M) & (rise < BACK_HIGH_M) & (np.abs(normals[j, 2]) < areas[j])
    flat = to_complex(normals[j])
    facings = flat * np.sign((flat * offsets.conj()).real) * back
    return seats, unit_2d(sum_by_owner(i, facings, len(seats)))


def _seat_centres(triangles: Array, areas: Array, width: float) -> Array:
    """[seat, 3], largest patch first. A long patch is a bench, split along its main axis."""
    if not len(triangles):
        return np.empty((0, 3))
    patch = _connected_patches(triangles)
    sizes = np.bincount(patch, areas)
    middles = np.stack([np.bincount(patch, areas * x) for x in triangles.mean(axis=1).T], axis=1)
    middles = middles / sizes[:, None]
    offsets = to_complex(triangles - middles[patch, None])
    # The second moment of a triangle, whose angle is twice that of the patch's long axis.
    moments = areas * ((offsets**2).sum(axis=1) + offsets.sum(axis=1) ** 2)
    axes = np.exp(0.5j * np.angle(sum_by_owner(patch, moments, len(sizes))))
    halves = np.zeros(len(sizes))
    np.maximum.at(halves, patch, np.abs((offsets * axes[patch, None].conj()).real).max(axis=1))
    order = np.argsort(-sizes.round(4), kind="stable")
    order = order[((sizes > MIN_AREA_M2) & (sizes > 2 * halves * MIN_DEPTH_M * 0.7))[order]]
    counts = np.maximum(2 * halves[order] / width + 0.05, 1).astype(int)
    row, number = expand_ranges(0 * counts, counts)
    shifts = (axes * halves)[order][row] * ((2 * number + 1) / counts[row] - 1)
    result: Array = middles[order][row] + np.c_[shifts.real, shifts.imag, 0 * number]
    return result


def _connected_patches(triangles: Array) -> Array:
    """[triangle]: connected components by shared corners, by label propagation."""
    points = np.rint(triangles.reshape(-1, 3) * 2000).astype(np.int64)
    corners = np.unique(points, axis=0, return_inverse=True)[1].reshape(-1, 3)
    labels = np.arange(corners.max() + 1)
    while True:
        joined = labels.copy()
        np.minimum.at(joined, labels[corners], labels[corners].min(axis=1, keepdims=True))
        joined = joined[joined]
        if (joined == labels).all():
            result: Array = np.unique(labels[corners[:, 0]], return_inverse=True)[1]
            return result
        labels = joined


def unoccupied(seats: Array, taken: Discs) -> Array:
    """[seat]: whether nobody of another group is on it or stands at it."""
    free = np.ones(len(seats), bool)
    i, j = pairs_within(to_complex(seats), taken.places, OCCUPANT_REACH_M)
    rise, gaps = seats[i, 2] - taken.z[j], np.abs(to_complex(seats[i]) - taken.places[j])
    near = (rise > -0.02) & (rise < OCCUPANT_DROP_M)
    i, j, gaps = i[near], j[near], gaps[near]
    order = np.lexsort((gaps, j))
    free[i[order][np.diff(j[order], prepend=-1) != 0]] = False  # each takes only its nearest
    return free
