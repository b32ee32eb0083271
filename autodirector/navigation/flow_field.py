"""Routes as fields: one solve gives every agent of a group its way from anywhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, ramp
from ..maths.spatial_hash import unit_2d
from .grid import NavGrid

UNREACHABLE = 1e9  # the distance of what cannot be reached
BERTH_M = 1.0  # routes keep this far from walls where it costs little
WALL_COST = 0.15


@dataclass(frozen=True, eq=False)
class FlowField:
    distances: Array  # [node]
    ways: Array  # [node]: the direction to go in


def distances(grid: NavGrid, sources: Array, costs: Array, limit: float = UNREACHABLE) -> Array:
    """[node]: the cheapest way to a source, by the eikonal equation, a band of nodes at a time."""
    found = np.full(grid.nowhere + 1, UNREACHABLE)
    found[sources] = 0
    steps = np.minimum(costs * grid.cell, UNREACHABLE)
    slots = np.zeros(len(found), np.intp)

    def once(nodes: Array) -> Array:
        order = np.arange(len(nodes))
        slots[nodes] = order
        result: Array = nodes[slots[nodes] == order]
        return result

    active = sources
    while len(active) and (nearest := found[active].min()) < limit:
        due = found[active] <= nearest + 2 * grid.cell
        nodes = once(grid.links.take(active[due], axis=0).ravel().astype(np.intp))
        east, west, north, south = found.take(grid.links.take(nodes, axis=0)).T
        across, along, step = np.minimum(east, west), np.minimum(north, south), steps[nodes]
        gap = np.minimum(np.abs(across - along), step)
        offers = np.minimum(across, along) + (gap + np.sqrt(2 * step**2 - gap**2)) / 2
        better = (offers < found[nodes] - 0.01 * grid.cell) & (offers < UNREACHABLE / 2)
        found[nodes[better]] = offers[better]
        active = once(np.concatenate([active[~due], nodes[better]]))
    return found


def passable(grid: NavGrid, radius: float) -> Array:
    """[node]: a cost of 1 where a body fits."""
    return np.where(grid.clearance >= 0.9 * radius, 1, UNREACHABLE / grid.cell)


def flow_field_to(
    grid: NavGrid,
    sources: Array,
    radius: float,
    dread: Array | float = 0,
    limit: float = UNREACHABLE,
) -> FlowField:
    """`dread` is a further cost for each metre through a node."""
    costs = passable(grid, radius) + WALL_COST * ramp(grid.clearance, BERTH_M, radius) + dread
    found = distances(grid, sources, costs, limit)
    east, west, north, south = np.maximum(found[:, None] - found[grid.links], 0).T
    ways = np.where(east > west, east, -west) + 1j * np.where(north > south, north, -south)
    ways = np.where(found < UNREACHABLE, unit_2d(ways), grid.away)
    return FlowField(found.astype(np.float32), ways.astype(np.complex64))
