"""Flow fields, which lead to a goal from every node of a grid, and the regions that are goals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, ramp
from ..maths.raster import nearest_on_edges, plane_heights, to_complex, triangle_planes
from ..maths.spatial_hash import gather, unit_2d
from ..model.site import SitePlace
from .grid import NavGrid

UNREACHABLE = 1e9  # the distance of what cannot be reached
WALL_MARGIN_M = 1.0  # routes keep this far from walls where it costs little
WALL_COST = 0.15  # added for each metre walked right beside a wall
FIT_SHARE = 0.9  # of a body's radius: the clearance that it can squeeze through
BESIDE_M = 2.0  # a place that cannot be stood on is reached from this near


@dataclass(frozen=True, eq=False)
class FlowField:
    distances: Array  # [node]
    directions: Array  # [node]: the direction to go in


def travel_costs(
    grid: NavGrid, sources: Array, costs: Array, limit: float = UNREACHABLE, enough: float = np.inf
) -> Array:
    """[node]: cost to the nearest source. Solves the eikonal equation by banded fast marching.

    It stops at a cost of `limit`, or once that of the nearest `enough` nodes is known.
    """
    found = np.full(grid.nowhere + 1, UNREACHABLE)
    found[sources] = 0
    steps = np.minimum(costs * grid.cell, UNREACHABLE)
    slots = np.empty(len(found), np.intp)
    active, reached = sources, len(sources)
    while len(active) and (nearest := (front := gather(found, active)).min()) < limit:
        if reached >= enough and np.count_nonzero(found < nearest) >= enough:
            break
        due = front <= nearest + 2 * grid.cell
        nodes = _deduplicated(gather(grid.links, active.compress(due)).ravel(), slots)
        east, west, north, south = gather(found, gather(grid.links, nodes)).T
        across, along = np.minimum(east, west), np.minimum(north, south)
        step, before = gather(steps, nodes), gather(found, nodes)
        gap = np.minimum(np.abs(across - along), step)
        estimates = np.minimum(across, along) + (gap + np.sqrt(2 * step**2 - gap**2)) / 2
        better = (estimates < before - 0.01 * grid.cell) & (estimates < UNREACHABLE / 2)
        nodes = nodes.compress(better)
        found[nodes] = estimates.compress(better)
        reached += np.count_nonzero(better & (before == UNREACHABLE))
        active = _deduplicated(np.concatenate([active.compress(~due), nodes]), slots)
    return found


def _deduplicated(nodes: Array, slots: Array) -> Array:
    """Each of `nodes` once, with no sort. `slots` [node] is scratch space."""
    order = np.arange(len(nodes))
    slots[nodes] = order
    return nodes.compress(gather(slots, nodes) == order)


def passable(grid: NavGrid, radius: float) -> Array:
    """[node]: a cost of 1 a metre where a body of this radius fits, and impassable elsewhere."""
    return np.where(grid.clearance >= FIT_SHARE * radius, 1, UNREACHABLE / grid.cell)


def flow_field_to(
    grid: NavGrid, sources: Array, radius: float, extra_cost: Array | float = 0
) -> FlowField:
    """The field that leads to the `sources` nodes. `extra_cost` [node] is added for each metre."""
    by_wall = WALL_COST * ramp(grid.clearance, WALL_MARGIN_M, radius)
    costs = passable(grid, radius) + by_wall + extra_cost
    found = travel_costs(grid, sources, costs)
    east, west, north, south = np.maximum(found[:, None] - gather(found, grid.links), 0).T
    directions = np.where(east > west, east, -west) + 1j * np.where(north > south, north, -south)
    directions = np.where(found < UNREACHABLE, unit_2d(directions), grid.from_wall)
    return FlowField(found.astype(np.float32), directions.astype(np.complex64))


def steepest_descent(grid: NavGrid, distances: Array, node: int) -> Array:
    """The nodes from `node` down a distance field to its source, up to two links a step."""
    trail = [node]
    while distances[trail[-1]] > 0:
        beside = grid.links[trail[-1]]
        around = np.r_[beside, grid.links[beside].ravel()]
        spans = np.abs(grid.centres[around] - grid.centres[trail[-1]]) + 1e-6
        slopes = (distances[trail[-1]] - distances[around]) / spans
        if slopes.max() <= 0:
            break
        trail.append(int(around[slopes.argmax()]))
    return np.array(trail)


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
        return np.asarray(nodes[fits[nodes]])
    points = place.centres[-1:] if not len(triangles) else triangles.reshape(-1, 3)
    # Nothing under it can be stood on, so take the nearest nodes beside it.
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
    found = travel_costs(grid, nodes, passable(grid, radius), limit=area, enough=wanted)
    reached = np.flatnonzero(found < UNREACHABLE)
    return reached.take(np.argsort(found[reached], kind="stable")[:wanted])


def reachable(grid: NavGrid, sources: Array, radius: float) -> Array:
    """[node]: whether a body of this radius can get there from any source."""
    fits = passable(grid, radius) == 1
    reached, slots = np.zeros(len(fits), bool), np.empty(len(fits), np.intp)
    front = sources
    while len(front):
        reached[front] = True
        beside = gather(grid.links, front).ravel()
        front = _deduplicated(beside.compress(fits[beside] & ~reached[beside]), slots)
        front = front.compress(reached[gather(grid.links, front)].any(axis=1))  # a link back
    return reached


def outside_solids(grid: NavGrid, nodes: Array, radius: float) -> Array:
    """Drop covered nodes with no route to an open one. If all are covered, it is a room."""
    covered = grid.covered[nodes]
    if covered.all() or not covered.any():
        return nodes
    return np.asarray(nodes[reachable(grid, nodes[~covered], radius)[nodes]])
