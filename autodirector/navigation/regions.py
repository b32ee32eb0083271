"""Sets of grid nodes: those under a scene object, grown to an area, or outside solids."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array
from ..maths.raster import nearest_on_edges, plane_heights, to_complex, triangle_planes
from ..model.site import SitePlace
from .flow_field import UNREACHABLE, passable, travel_costs
from .grid import NavGrid

BESIDE_M = 2.0  # a place that cannot be stood on is reached from this near


def nodes_of_place(grid: NavGrid, place: SitePlace, fits: Array) -> Array:
    """The nodes under a place's faces, or else nearest to it, among those that `fits` [node]."""
    triangles = place.triangles + (place.centres[-1] - place.centres[0])  # where it ends up
    lowest = np.full(len(grid.lattice), np.inf)
    table = triangle_planes(triangles)
    for owners, cells in grid.lattice.touched(triangles):
        z, over = plane_heights(table[owners], grid.lattice.centres(cells))
        np.minimum.at(lowest, cells[over], z[over])
    cells = np.flatnonzero(np.isfinite(lowest))
    nodes = grid.nodes_under(grid.lattice.centres(cells), lowest[cells])
    if fits[nodes].any():
        result: Array = nodes[fits[nodes]]
        return result
    points = place.centres[-1:] if not len(triangles) else triangles.reshape(-1, 3)
    return _nodes_beside(grid, points, triangles, fits)


def _nodes_beside(grid: NavGrid, points: Array, triangles: Array, fits: Array) -> Array:
    low, high = points.min(axis=0), points.max(axis=0)
    middle, half = to_complex((low + high) / 2), (high - low) / 2 + BESIDE_M + grid.cell
    offsets = grid.centres - middle
    near = (np.abs(offsets.real) < half[0]) & (np.abs(offsets.imag) < half[1])
    nodes = np.flatnonzero(near & fits)
    nodes = nodes[grid.nodes_under(grid.centres[nodes], np.full(len(nodes), low[2])) == nodes]
    if not len(nodes):
        return np.empty(0, np.intp)
    gaps, centres = np.abs(offsets[nodes]), grid.centres[nodes]
    for triangle in triangles[:: len(triangles) // 200 + 1]:
        edges = nearest_on_edges(np.broadcast_to(triangle, (len(nodes), 3, 3)), centres)
        gaps = np.minimum(gaps, np.abs(edges - centres))
    result: Array = nodes[gaps <= gaps.min() + 2 * grid.cell]
    return result


def grow_region(grid: NavGrid, nodes: Array, area: float, radius: float) -> Array:
    """Add the nearest reachable nodes until the set covers `area` square metres."""
    wanted = int(area / grid.cell**2) + 1
    if len(nodes) >= wanted or not len(nodes):
        return nodes
    found = travel_costs(grid, nodes, passable(grid, radius), limit=area)
    nearest = np.argsort(found, kind="stable")[:wanted]
    result: Array = nearest[found[nearest] < UNREACHABLE]
    return result


def reachable(grid: NavGrid, sources: Array, radius: float) -> Array:
    """[node]: whether a body of this radius can get there from any source."""
    return travel_costs(grid, sources, passable(grid, radius)) < UNREACHABLE


def outside_solids(grid: NavGrid, nodes: Array, radius: float) -> Array:
    """Drop covered nodes with no route to an open one. If all are covered, it is a room."""
    covered = grid.covered[nodes]
    if covered.all() or not covered.any():
        return nodes
    return np.asarray(nodes[reachable(grid, nodes[~covered], radius)[nodes]])
