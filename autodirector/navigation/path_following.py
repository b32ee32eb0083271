"""Following a curve: bent round what stands on it, with a lane for each agent."""

from __future__ import annotations

import numpy as np

from ..crowd.sim.state import Bodies
from ..maths.arrays import Array, length, runs
from ..maths.raster import to_complex
from ..maths.spatial_hash import unit_2d
from ..model.site import SitePlace
from .flow_field import UNREACHABLE, flow_field_to
from .grid import NavGrid
from .regions import outside_solids

SPACING_M = 0.25
AHEAD, SEARCH = 6, 10  # points: how far on an agent aims, and looks for its own place
HALF_WIDTH_M = 1.2
DETOUR = 8  # points before and after a blocked stretch at which the way round it starts and ends


class Path:
    def __init__(self, grid: NavGrid, place: SitePlace, radius: float) -> None:
        """It has no nodes if the curve is off the ground, or cut with no way round."""
        self.grid, self.closed = grid, place.closed
        line = np.r_[place.line, place.line[:1]] if place.closed else place.line
        marks = np.r_[0, np.cumsum(length(np.diff(line[:, :2], axis=0)))]
        even = np.arange(0, marks[-1] + 1e-9, SPACING_M)
        line = np.stack([np.interp(even, marks, column) for column in line.T], axis=1)
        nodes = grid.nodes_under(to_complex(line), line[:, 2])
        clear = outside_solids(grid, nodes[grid.clearance[nodes] >= radius], radius)
        self.nodes = self._mended(np.where(np.isin(nodes, clear), nodes, grid.nowhere), radius)
        self.points = grid.centres[self.nodes]
        rows = np.arange(len(self.nodes))
        self.ways = unit_2d(self.points[self._row(rows + 3)] - self.points[self._row(rows - 3)])

    def _row(self, rows: Array) -> Array:
        count = max(len(self.nodes), 1)
        return rows % count if self.closed else np.clip(rows, 0, count - 1)

    def _mended(self, nodes: Array, radius: float) -> Array:
        grid = self.grid
        free = np.flatnonzero(grid.clearance[nodes] >= radius)
        if len(free) < 2:
            return nodes[:0]
        nodes = np.roll(nodes, -free[0]) if self.closed else nodes[free[0] : free[-1] + 1]
        nodes = np.r_[nodes, nodes[:1]] if self.closed else nodes
        blocked = grid.clearance[nodes] < radius
        pieces, done = [], 0
        for run in runs(blocked, bridge=2 * DETOUR):
            start, end = max(run.start - DETOUR, 0), min(run.stop + DETOUR, len(nodes) - 1)
            route = flow_field_to(grid, nodes[end : end + 1], radius)
            if route.distances[nodes[start]] >= UNREACHABLE:
                return nodes[:0]
            trail = [nodes[start]]
            while route.distances[trail[-1]] > 0:
                beside = grid.links[trail[-1]]
                around = np.r_[beside, grid.links[beside].ravel()]
                falls = route.distances[trail[-1]] - route.distances[around]
                spans = np.abs(grid.centres[around] - grid.centres[trail[-1]]) + 1e-6
                trail.append(around[(falls / spans).argmax()])
            pieces += [nodes[done:start], trail[:: max(round(SPACING_M / grid.cell / 1.2), 1)]]
            done = end
        return np.concatenate([*pieces, nodes[done:]])

    def nearest(self, places: Array) -> Array:
        """[agent]: the point at which each joins."""
        parts = np.array_split(places, len(places) * len(self.points) // 1_000_000 + 1)
        return np.concatenate([np.abs(p[:, None] - self.points).argmin(axis=1) for p in parts])

    def advance(self, rows: Array, places: Array) -> Array:
        """Only forward and only a little, so that a curve may cross itself."""
        near = self._row(rows[:, None] + np.arange(SEARCH))
        best = np.abs(self.points[near] - places[:, None]).argmin(axis=1)
        result: Array = near[np.arange(len(rows)), best]
        return result

    def aims(self, rows: Array, lanes: Array, bodies: Bodies, agents: Array) -> Array:
        """The point to walk at, for lanes from -1 to 1, which narrow between walls."""
        ahead = self._row(rows + AHEAD)
        width = (self.grid.clearance[self.nodes[ahead]] - bodies.comfort[agents]).clip(0)
        offsets = 1j * self.ways[ahead] * lanes * np.minimum(width, HALF_WIDTH_M)
        result: Array = self.points[ahead] + offsets
        return result

    def done(self, rows: Array) -> Array:
        result: Array = (rows >= len(self.nodes) - AHEAD) & (not self.closed)
        return result
