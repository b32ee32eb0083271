"""Pathfinding across a story's set, on the navigation grid that crowds use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, length, ramp
from ..maths.raster import Lattice, to_complex
from ..navigation.flow_field import UNREACHABLE, flow_field_to, steepest_descent
from ..navigation.grid import NavGrid

RADIUS_M, HEADROOM_M = 0.25, 1.6
CLEARANCE_M = 0.45  # clearance when cutting corners, since the line is rounded afterwards
MARGINS_M = (6.0, 30.0)  # how far aside a route may go, tried in turn
MIN_CELL_M, MAX_CELLS = 0.08, 120_000
STEP_OUT_M = 0.7  # from a seat or a wall to where a body fits
WALL_COST, DISC_COST = 3.0, 50.0  # extra cost of a cell beside a wall, and inside a disc
COST_FADE_M, TOLERANCE_M = 0.1, 0.02


@dataclass(frozen=True)
class ObstacleDisc:
    """A circle on the ground to keep out of, in metres: where another role will be."""

    x: float
    y: float
    radius: float


class SetRouter:
    """Caches its grids and routes, since blocking asks again on each pass."""

    def __init__(self, triangles: Array) -> None:
        self._triangles = triangles
        self._grids: dict[tuple[float, ...], NavGrid] = {}
        self._routes: dict[tuple[object, ...], Array | None] = {}

    def find(self, start: Array, end: Array, discs: Sequence[ObstacleDisc]) -> Array | None:
        """The corners [point, 3] of a route that avoids the set and the discs, or None."""
        key = (*start.round(3).tolist(), *end.round(3).tolist(), *discs)
        if key not in self._routes:
            tries = (_find_route(self._grid(start, end, m), start, end, discs) for m in MARGINS_M)
            self._routes[key] = next((route for route in tries if route is not None), None)
        return self._routes[key]

    def _grid(self, start: Array, end: Array, margin: float) -> NavGrid:
        # Rounded outward, so that most walks share one.
        low = margin * (np.floor(np.minimum(start, end) / margin) - 1)
        high = margin * (np.ceil(np.maximum(start, end) / margin) + 1)
        key = (*low[:2].tolist(), *high[:2].tolist())
        if key not in self._grids:
            cell = max(MIN_CELL_M, float(np.sqrt(np.prod((high - low)[:2]) / MAX_CELLS)))
            lattice = Lattice.over(low, high, cell)
            # A grid needs some geometry, and this is too small to cover a cell's centre.
            speck = _level_quad(start + 1e-4, start + 2e-4, float(start[2]))
            grid = NavGrid(lattice, np.r_[self._triangles, speck], (), HEADROOM_M)
            if grid.nodes(to_complex(start[None]), start[2:], np.inf)[0] == grid.nowhere and (
                grid.nowhere < len(lattice) / 4
            ):  # a scene with no floor is walked as if it had one
                floored = np.r_[self._triangles, _level_quad(low, high, start[2])]
                grid = NavGrid(lattice, floored, (), HEADROOM_M)
            self._grids[key] = grid
        return self._grids[key]


def _level_quad(low: Array, high: Array, z: float) -> Array:
    (west, south), (east, north) = low[:2], high[:2]
    corners = np.array([(west, south, z), (east, south, z), (east, north, z), (west, north, z)])
    result: Array = corners[np.array([(0, 1, 2), (0, 2, 3)])]
    return result


def _find_route(
    grid: NavGrid, start: Array, end: Array, discs: Sequence[ObstacleDisc]
) -> Array | None:
    """A straight line if that is clear; else descend a flow field, and pull the string."""
    first, last = (_nearest_free_node(grid, point) for point in (start, end))
    if first is None or last is None:
        return None
    nodes = np.array([first, last])
    if not _line_is_clear(grid, first, nodes[1:], discs)[0]:
        extra_cost = WALL_COST * ramp(grid.clearance, CLEARANCE_M + COST_FADE_M, RADIUS_M)
        for disc in discs:
            gaps = np.abs(grid.centres - complex(disc.x, disc.y))
            inside = ramp(gaps, disc.radius + COST_FADE_M, disc.radius - COST_FADE_M)
            extra_cost += DISC_COST * inside
        distances = flow_field_to(grid, np.array([last]), RADIUS_M, extra_cost).distances
        if distances[first] >= UNREACHABLE:
            return None
        nodes = _pull_string(grid, steepest_descent(grid, distances, first), discs)
    points = np.c_[grid.centres[nodes].real, grid.centres[nodes].imag, grid.z[nodes]]
    return np.array([start, *points[1:-1], end])


def _nearest_free_node(grid: NavGrid, point: Array) -> int | None:
    gaps = length(np.c_[np.abs(grid.centres - to_complex(point)), grid.z - point[2]])
    gaps[grid.clearance < RADIUS_M] = np.inf
    return int(gaps.argmin()) if gaps.min() < STEP_OUT_M + grid.cell else None


def _pull_string(grid: NavGrid, nodes: Array, discs: Sequence[ObstacleDisc]) -> Array:
    """Shorten a grid route by string pulling."""
    kept = [0]
    while kept[-1] < len(nodes) - 1:
        clear = np.flatnonzero(_line_is_clear(grid, nodes[kept[-1]], nodes[kept[-1] + 1 :], discs))
        kept.append(kept[-1] + 1 + int(clear.max(initial=0)))
    result: Array = nodes[kept]
    return result


def _line_is_clear(grid: NavGrid, node: int, others: Array, discs: Sequence[ObstacleDisc]) -> Array:
    """[other]: whether one can walk straight there from `node`, outside every disc."""
    start, ends = grid.centres[node], grid.centres[others]
    starts, heights = np.full(len(ends), start), np.full(len(ends), grid.z[node])
    room = min(CLEARANCE_M, float(grid.clearance[others[-1]]) - TOLERANCE_M)
    clear: Array = grid.walk(starts, heights, ends, room) == others
    spans = ends - start
    for disc in discs:
        middle = complex(disc.x, disc.y) - start
        shares = np.clip((middle * spans.conj()).real / (np.abs(spans) ** 2 + 1e-9), 0, 1)
        allowed = np.minimum(min(disc.radius, abs(middle)), np.abs(spans - middle)) - TOLERANCE_M
        clear &= np.abs(shares * spans - middle) >= allowed
    return clear
