"""Finds a way across the set, on the grid that crowds walk."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array, length, ramp
from ..maths.raster import Lattice, to_complex
from ..navigation.flow_field import UNREACHABLE, flow_field_to
from ..navigation.grid import NavGrid
from .floor import ObstacleDisc

RADIUS_M, HEADROOM_M = 0.25, 1.6
BERTH_M = 0.45  # kept when cutting corners, since the line is rounded afterwards
MARGINS_M = (6.0, 30.0)  # how far aside a way may go, tried in turn
FINEST_M, MAX_CELLS = 0.08, 120_000
STEP_OUT_M = 0.7  # from a seat or a wall to where a body fits
WALL_COST, DISC_COST = 3.0, 50.0


class SetRouter:
    def __init__(self, triangles: Array) -> None:
        self._triangles = triangles
        self._grids: dict[tuple[float, ...], NavGrid] = {}
        self._found: dict[tuple[object, ...], Array | None] = {}

    def find(self, start: Array, end: Array, discs: Sequence[ObstacleDisc]) -> Array | None:
        key = (*start.round(3).tolist(), *end.round(3).tolist(), *discs)
        if key not in self._found:
            tries = (_way(self._grid(start, end, m), start, end, discs) for m in MARGINS_M)
            self._found[key] = next((way for way in tries if way is not None), None)
        return self._found[key]

    def _grid(self, start: Array, end: Array, margin: float) -> NavGrid:
        # Rounded outward, so that most walks share one.
        low = margin * (np.floor(np.minimum(start, end) / margin) - 1)
        high = margin * (np.ceil(np.maximum(start, end) / margin) + 1)
        key = (*low[:2].tolist(), *high[:2].tolist())
        if key not in self._grids:
            cell = max(FINEST_M, float(np.sqrt(np.prod((high - low)[:2]) / MAX_CELLS)))
            lattice = Lattice.over(low, high, cell)
            grid = NavGrid(lattice, np.r_[self._triangles, _speck(start)], (), HEADROOM_M)
            if grid.nodes(to_complex(start[None]), start[2:], np.inf)[0] == grid.nowhere and (
                grid.nowhere < len(lattice) / 4
            ):  # a scene with no floor is walked as if it had one
                floored = np.r_[self._triangles, _level(low, high, start[2])]
                grid = NavGrid(lattice, floored, (), HEADROOM_M)
            self._grids[key] = grid
        return self._grids[key]


def _speck(point: Array) -> Array:
    """A grid needs some triangle. This one is too small to cover a cell's middle."""
    return _level(point + 1e-4, point + 2e-4, float(point[2]))


def _level(low: Array, high: Array, z: float) -> Array:
    (west, south), (east, north) = low[:2], high[:2]
    corners = np.array([(west, south, z), (east, south, z), (east, north, z), (west, north, z)])
    result: Array = corners[np.array([(0, 1, 2), (0, 2, 3)])]
    return result


def _way(grid: NavGrid, start: Array, end: Array, discs: Sequence[ObstacleDisc]) -> Array | None:
    first, last = (_nearest_room(grid, point) for point in (start, end))
    if first is None or last is None:
        return None
    trail = np.array([first, last])
    if not _clear(grid, first, trail[1:], discs)[0]:
        dread = WALL_COST * ramp(grid.clearance, BERTH_M + 0.1, RADIUS_M)
        for disc in discs:
            gaps = np.abs(grid.centres - complex(disc.x, disc.y))
            dread += DISC_COST * ramp(gaps, disc.radius + 0.1, disc.radius - 0.1)
        distances = flow_field_to(grid, np.array([last]), RADIUS_M, dread).distances
        if distances[first] >= UNREACHABLE:
            return None
        trail = _pulled(grid, _downhill(grid, distances, first), discs)
    points = np.c_[grid.centres[trail].real, grid.centres[trail].imag, grid.z[trail]]
    return np.array([start, *points[1:-1], end])


def _nearest_room(grid: NavGrid, point: Array) -> int | None:
    gaps = length(np.c_[np.abs(grid.centres - to_complex(point)), grid.z - point[2]])
    gaps[grid.clearance < RADIUS_M] = np.inf
    return int(gaps.argmin()) if gaps.min() < STEP_OUT_M + grid.cell else None


def _downhill(grid: NavGrid, distances: Array, node: int) -> Array:
    trail = [node]
    while distances[trail[-1]] > 0:
        beside = grid.links[trail[-1]]
        around = np.r_[beside, grid.links[beside].ravel()]
        spans = np.abs(grid.centres[around] - grid.centres[trail[-1]]) + 1e-6
        falls = (distances[trail[-1]] - distances[around]) / spans
        if falls.max() <= 0:
            break
        trail.append(int(around[falls.argmax()]))
    return np.array(trail)


def _pulled(grid: NavGrid, trail: Array, discs: Sequence[ObstacleDisc]) -> Array:
    """Only the corners that a taut string would touch."""
    kept = [0]
    while kept[-1] < len(trail) - 1:
        clear = np.flatnonzero(_clear(grid, trail[kept[-1]], trail[kept[-1] + 1 :], discs))
        kept.append(kept[-1] + 1 + int(clear.max(initial=0)))
    result: Array = trail[kept]
    return result


def _clear(grid: NavGrid, node: int, others: Array, discs: Sequence[ObstacleDisc]) -> Array:
    """[other]: whether a straight line gets there."""
    start, ends = grid.centres[node], grid.centres[others]
    starts, heights = np.full(len(ends), start), np.full(len(ends), grid.z[node])
    room = min(BERTH_M, float(grid.clearance[others[-1]]) - 0.02)
    clear: Array = grid.walk(starts, heights, ends, room) == others
    spans = ends - start
    for disc in discs:
        middle = complex(disc.x, disc.y) - start
        shares = np.clip((middle * spans.conj()).real / (np.abs(spans) ** 2 + 1e-9), 0, 1)
        allowed = np.minimum(min(disc.radius, abs(middle)), np.abs(spans - middle)) - 0.02
        clear &= np.abs(shares * spans - middle) >= allowed
    return clear
