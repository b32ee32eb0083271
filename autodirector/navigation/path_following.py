"""Polylines, and following a curve on the grid, in lanes and with detours round obstacles."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array, length, runs
from ..maths.raster import to_complex
from ..maths.spatial_hash import unit_2d
from ..model.site import SitePlace
from .flow_field import UNREACHABLE, flow_field_to, outside_solids, steepest_descent
from .grid import NavGrid

SPACING_M = 0.25
LOOK_AHEAD_POINTS, SEARCH_POINTS = 6, 10  # how far on an agent aims, and looks for its own place
HALF_WIDTH_M = 1.2  # of the band of lanes
DETOUR_POINTS = 8  # how far before and after a blocked stretch a detour starts and ends


class FollowedPath:
    """A curve as evenly spaced grid nodes. An agent's progress is a row of `points`."""

    def __init__(self, grid: NavGrid, place: SitePlace, radius: float) -> None:
        """It has no nodes if the curve is off the ground, or cut with no way round."""
        self.grid, self.closed = grid, place.closed
        marks = arc_lengths(place.polyline[:, :2])
        line = sample_polyline(place.polyline, marks, np.arange(0, marks[-1] + 1e-9, SPACING_M))
        nodes = grid.nodes_under(to_complex(line), line[:, 2])
        clear = outside_solids(grid, nodes[grid.clearance[nodes] >= radius], radius)
        nodes = np.where(np.isin(nodes, clear), nodes, grid.nowhere)
        self.nodes = self._with_detours(nodes, radius)
        self.points = grid.centres[self.nodes]
        rows = np.arange(len(self.nodes))
        behind, ahead = (self.points[self._wrapped(rows + shift)] for shift in (-3, 3))
        self.tangents = unit_2d(ahead - behind)

    def _wrapped(self, rows: Array) -> Array:
        count = max(len(self.nodes), 1)
        return rows % count if self.closed else np.clip(rows, 0, count - 1)

    def _with_detours(self, nodes: Array, radius: float) -> Array:
        grid = self.grid
        free = np.flatnonzero(grid.clearance[nodes] >= radius)
        if len(free) < 2:
            return nodes[:0]
        nodes = np.roll(nodes, -free[0]) if self.closed else nodes[free[0] : free[-1] + 1]
        nodes = np.r_[nodes, nodes[:1]] if self.closed else nodes
        blocked = grid.clearance[nodes] < radius
        pieces, done = [], 0
        for run in runs(blocked, bridge=2 * DETOUR_POINTS):
            start = max(run.start - DETOUR_POINTS, 0)
            end = min(run.stop + DETOUR_POINTS, len(nodes) - 1)
            route = flow_field_to(grid, nodes[end : end + 1], radius)
            if route.distances[nodes[start]] >= UNREACHABLE:
                return nodes[:0]
            trail = steepest_descent(grid, route.distances, nodes[start])
            pieces += [nodes[done:start], trail[:: max(round(SPACING_M / grid.cell / 1.2), 1)]]
            done = end
        return np.concatenate([*pieces, nodes[done:]])

    def nearest(self, places: Array) -> Array:
        """[agent]: the row of the nearest point."""
        parts = np.array_split(places, len(places) * len(self.points) // 1_000_000 + 1)
        return np.concatenate([np.abs(p[:, None] - self.points).argmin(axis=1) for p in parts])

    def advance(self, rows: Array, places: Array) -> Array:
        """[agent]: the nearest row within a short way ahead, so a curve may cross itself."""
        near = self._wrapped(rows[:, None] + np.arange(SEARCH_POINTS))
        best = np.abs(self.points[near] - places[:, None]).argmin(axis=1)
        result: Array = near[np.arange(len(rows)), best]
        return result

    def lane_targets(self, rows: Array, lanes: Array, radii: Array) -> Array:
        """[agent]: the look-ahead point in each lane (-1 to 1). Lanes narrow between walls."""
        ahead = self._wrapped(rows + LOOK_AHEAD_POINTS)
        width = (self.grid.clearance[self.nodes[ahead]] - radii).clip(0)
        offsets = 1j * self.tangents[ahead] * lanes * np.minimum(width, HALF_WIDTH_M)
        result: Array = self.points[ahead] + offsets
        return result

    def done(self, rows: Array) -> Array:
        return (rows >= len(self.nodes) - LOOK_AHEAD_POINTS) & (not self.closed)


def arc_lengths(line: Array) -> Array:
    """[point]: the distance along a polyline [point, axis] from its start."""
    return np.asarray(np.r_[0, np.cumsum(length(np.diff(line, axis=0)))])


def sample_polyline(line: Array, marks: Array, at: Array | float) -> Array:
    """[..., axis]: linear interpolation of `line`, whose points lie at the parameters `marks`."""
    return np.stack([np.interp(at, marks, column) for column in line.T], axis=-1)
