"""Finds the seats in a set by their shape: a level patch that is large enough to sit on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import Array, cross, length
from ...maths.raster import expand_ranges, to_complex
from ...maths.spatial_hash import pairs_within, sum_by_owner, unit_2d
from ...model.site import SitePlace
from .scatter import Discs

LEVEL = 0.9  # of a normal's Z
LEAST_M2, LEAST_DEPTH_M = 0.05, 0.18
WIDTH_M = 0.55  # of a place on a bench
SAME_M, SAME_HEIGHT_M = 0.3, 0.7  # patches that are nearer than this belong to one seat


def find_seats(places: Sequence[SitePlace], spacing: float) -> tuple[Array, Array]:
    """The middle of each seat [seat, 3], and the way that it faces; 0 if it has no back."""
    triangles = np.concatenate([place.triangles for place in places])
    marked = [place.points for place in places if not len(place.triangles)]
    normals = cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = length(normals) / 2
    level = normals[:, 2] > LEVEL * 2 * areas
    pans = _pans(triangles[level], areas[level], spacing or WIDTH_M)
    seats = np.concatenate([pans, *marked])
    i, j = pairs_within(to_complex(seats), to_complex(seats), SAME_M)
    twin = (j < i) & (np.abs(seats[i, 2] - seats[j, 2]) < SAME_HEIGHT_M)
    seats = np.delete(seats, i[twin], axis=0)
    # The back is whatever stands just above it. It faces the other way.
    middles = triangles.mean(axis=1)
    i, j = pairs_within(to_complex(seats), to_complex(middles), 0.4)
    rise, offsets = middles[j, 2] - seats[i, 2], to_complex(seats[i] - middles[j])
    back = (rise > 0.08) & (rise < 0.6) & (np.abs(normals[j, 2]) < areas[j])
    flat = to_complex(normals[j])
    ways = flat * np.sign((flat * offsets.conj()).real) * back
    return seats, unit_2d(sum_by_owner(i, ways, len(seats)))


def _pans(triangles: Array, areas: Array, width: float) -> Array:
    """The largest first. One that is long enough for several is a bench."""
    if not len(triangles):
        return np.empty((0, 3))
    patch = _patches(triangles)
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
    order = order[((sizes > LEAST_M2) & (sizes > 2 * halves * LEAST_DEPTH_M * 0.7))[order]]
    counts = np.maximum(2 * halves[order] / width + 0.05, 1).astype(int)
    row, number = expand_ranges(0 * counts, counts)
    shifts = (axes * halves)[order][row] * ((2 * number + 1) / counts[row] - 1)
    result: Array = middles[order][row] + np.c_[shifts.real, shifts.imag, 0 * number]
    return result


def _patches(triangles: Array) -> Array:
    """[triangle]: a number for each set of them that share corners."""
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
    i, j = pairs_within(to_complex(seats), taken.places, 0.8)
    rise, gaps = seats[i, 2] - taken.z[j], np.abs(to_complex(seats[i]) - taken.places[j])
    near = (rise > -0.02) & (rise < 0.7)
    i, j, gaps = i[near], j[near], gaps[near]
    order = np.lexsort((gaps, j))
    free[i[order][np.diff(j[order], prepend=-1) != 0]] = False  # each takes only its nearest
    return free
