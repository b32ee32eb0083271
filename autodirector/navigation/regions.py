"""Lays a grid over the ground that groups use, and finds the nodes of the places that they name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array, length
from ..maths.raster import (
    Lattice,
    nearest_on_edges,
    plane_heights,
    to_complex,
    triangle_normals,
    triangle_planes,
)
from ..model.recipe import AgentGroup
from ..model.site import Site, SitePlace
from .flow_field import UNREACHABLE, distances, passable
from .grid import LEAST_LEVEL, NavGrid

FINEST_M = 0.1
NODES, NODES_EACH = 400_000, 20  # the budget, and what each agent of a huge crowd may add
MAX_CELLS = 10  # for each node of the budget
MARGIN_M = 25
BESIDE_M = 2.0  # a place that cannot be stood on is reached from this near


def lay_grid(site: Site, groups: Sequence[AgentGroup], headroom: float, whole: bool) -> NavGrid:
    """For groups that share a ground: all of it, or else the part round the places they name."""
    ground = site.ground(groups[0])
    low, high = ground.min(axis=(0, 1)), ground.max(axis=(0, 1))
    if not whole and all(group.area or group.path for group in groups):
        names = {
            name
            for g in groups
            for name in (g.area, g.goal, g.path, *(c.at for c in g.cues if c.travels))
            if name
        }
        points = np.concatenate([_points(site.places[name]) for name in names])
        margin = MARGIN_M + np.sqrt(sum(group.count for group in groups))
        # A formation may be far larger than the place that it is drawn up on.
        margin += max(_depth(group) for group in groups)
        low, high = np.clip([points.min(axis=0) - margin, points.max(axis=0) + margin], low, high)
    window = float(np.prod((high - low)[:2]))
    level = ground[np.abs(triangle_normals(ground)[:, 2]) >= LEAST_LEVEL]
    area = length(np.cross(level[:, 1] - level[:, 0], level[:, 2] - level[:, 0])).sum() / 2
    budget = max(NODES, NODES_EACH * sum(group.count for group in groups))
    cell = float(np.sqrt(max(min(area, window), window / MAX_CELLS) / budget))
    obstacles = [each for each in site.obstacles if each.name not in groups[0].ground]
    zones = [site.places[name].triangles for name in groups[0].exclude]
    return NavGrid(Lattice.over(low, high, max(cell, FINEST_M)), ground, obstacles, headroom, zones)


def _depth(group: AgentGroup) -> float:
    if group.layout in ("scatter", "curve"):
        return 0.0
    abreast = group.columns or (group.count if group.layout == "ring" else group.count**0.5) or 1
    return float(max(abreast, group.count / abreast) * (group.spacing or 1.2))


def _points(place: SitePlace) -> Array:
    return np.concatenate([place.centres[-1:], place.line, place.triangles.reshape(-1, 3)])


def nodes_of(grid: NavGrid, place: SitePlace, fits: Array) -> Array:
    """Of the nodes that `fits` allows, those under a place's faces, or else the nearest to it."""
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
    return _beside(grid, points, triangles, fits)


def _beside(grid: NavGrid, points: Array, triangles: Array, fits: Array) -> Array:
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


def grown(grid: NavGrid, nodes: Array, area: float, radius: float) -> Array:
    """The nodes, with as many of the nearest as make up that many square metres."""
    wanted = int(area / grid.cell**2) + 1
    if len(nodes) >= wanted or not len(nodes):
        return nodes
    found = distances(grid, nodes, passable(grid, radius), limit=area)
    nearest = np.argsort(found, kind="stable")[:wanted]
    result: Array = nearest[found[nearest] < UNREACHABLE]
    return result


def outside_solids(grid: NavGrid, nodes: Array, radius: float) -> Array:
    """Without the nodes that are shut in under a lid, unless all are, as in a room."""
    covered = grid.covered[nodes]
    if covered.all() or not covered.any():
        return nodes
    result: Array = nodes[
        distances(grid, nodes[~covered], passable(grid, radius))[nodes] < UNREACHABLE
    ]
    return result
