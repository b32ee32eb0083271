"""Flow fields: one distance solve gives the direction to a goal from every node of a grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, ramp
from ..maths.spatial_hash import unit_2d
from .grid import NavGrid

UNREACHABLE = 1e9  # the distance of what cannot be reached
WALL_MARGIN_M = 1.0  # routes keep this far from walls where it costs little
WALL_COST = 0.15  # added for each metre walked right beside a wall
FIT_SHARE = 0.9  # of a body's radius: the clearance that it can squeeze through


@dataclass(frozen=True, eq=False)
class FlowField:
    distances: Array  # [node]
    directions: Array  # [node]: the direction to go in


def travel_costs(grid: NavGrid, sources: Array, costs: Array, limit: float = UNREACHABLE) -> Array:
    """[node]: cost to the nearest source. Solves the eikonal equation by banded fast marching."""
    found = np.full(grid.nowhere + 1, UNREACHABLE)
    found[sources] = 0
    steps = np.minimum(costs * grid.cell, UNREACHABLE)
    slots = np.zeros(len(found), np.intp)

    def deduplicated(nodes: Array) -> Array:
        order = np.arange(len(nodes))
        slots[nodes] = order
        result: Array = nodes[slots[nodes] == order]
        return result

    active = sources
    while len(active) and (nearest := found[active].min()) < limit:
        due = found[active] <= nearest + 2 * grid.cell
        nodes = deduplicated(grid.links.take(active[due], axis=0).ravel().astype(np.intp))
        east, west, north, south = found.take(grid.links.take(nodes, axis=0)).T
        across, along, step = np.minimum(east, west), np.minimum(north, south), steps[nodes]
        gap = np.minimum(np.abs(across - along), step)
        estimates = np.minimum(across, along) + (gap + np.sqrt(2 * step**2 - gap**2)) / 2
        better = (estimates < found[nodes] - 0.01 * grid.cell) & (estimates < UNREACHABLE / 2)
        found[nodes[better]] = estimates[better]
        active = deduplicated(np.concatenate([active[~due], nodes[better]]))
    return found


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
    east, west, north, south = np.maximum(found[:, None] - found[grid.links], 0).T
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
