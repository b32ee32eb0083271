"""Where each agent of a group starts, by the group's layout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...maths.arrays import UP, Array
from ...maths.random_streams import random_stream
from ...maths.raster import Lattice, to_complex
from ...maths.spatial_hash import unit_2d
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec
from ...navigation.masks import covers, density_at
from ..sim.state import radii
from .formations import draw_up
from .goals import Bearings
from .scatter import Discs, scatter
from .seats import find_seats, unoccupied


@dataclass(frozen=True, eq=False)
class Layout:
    discs: Discs
    facing: Array  # [agent]: a direction, or 0 for any
    asked: int


def lay_out(
    site: Site, group: AgentGroup, builds: Sequence[BodySpec], bearings: Bearings, taken: Discs
) -> Layout:
    core, comfort = np.max([radii(build) for build in builds], axis=0).tolist()
    radius = max(0.95 * comfort, core * (1 + group.size_variation))
    grid, nodes = bearings.grid, bearings.start
    if group.layout != "scatter":
        points, facing = draw_up(site, group, comfort)
        flat = to_complex(points)
        # The middle of a formation on a hill is above some of its ground, and below the rest.
        nodes = grid.nodes_under(flat, points[:, 2])
        discs = Discs(flat, grid.z[nodes], np.full(len(flat), 0.7 * comfort))
        free = (grid.room(flat, nodes) >= core) & ~_shut_in(bearings, nodes)
        free[discs.gaps(taken, 1e-3)[0]] = False
        free[free] = discs[free].apart(1e-3)
        return Layout(discs[free], facing[free], group.count)
    weights = None
    if group.density:
        weights = density_at(grid.lattice, grid.centres[nodes], site.paints[group.name])
        nodes, weights = nodes[weights > 0.005], weights[weights > 0.005]
        if not len(nodes):
            raise UserError(
                f"Group '{group.name}': the density '{group.density}' is zero wherever there is "
                "room to stand. Paint where the agents should be."
            )
    random = random_stream(group.seed, group.name, "places")
    radius = max(radius, group.spacing / 2)
    discs = scatter(grid, nodes, group.count, radius, taken, random, weights)
    return Layout(discs, np.zeros(len(discs), complex), group.count)


def _shut_in(bearings: Bearings, nodes: Array) -> Array:
    """Inside a solid, or cut off from the goal."""
    grid = bearings.grid
    shut: Array = grid.covered[nodes] & ~grid.covered[bearings.start].any()
    if goal := bearings.targets.get("go_to_goal"):
        shut |= goal.route.distances[nodes] >= goal.route.distances[grid.nowhere]
    return shut


def take_seats(
    site: Site, group: AgentGroup, builds: Sequence[BodySpec], taken: Discs, shots: Discs
) -> Layout:
    """One to a seat. A disc is the middle of the seat, at the height of the floor under it."""
    seats, facing = find_seats([site.places[name] for name in group.seats], group.spacing)
    if not len(seats):
        raise UserError(
            f"Group '{group.name}': '{', '.join(group.seats)}' has nothing to sit on. A seat is a "
            "level face of about 0.25 m each way or more, an empty, or a loose vertex."
        )
    allowed = np.ones(len(seats), bool)
    if group.area and len(area := site.places[group.area].triangles):
        allowed &= covers(area, seats)
    for name in group.exclude:
        allowed &= ~covers(site.places[name].triangles, seats)
    weights = np.ones(len(seats))
    if group.density:
        low, high = seats.min(axis=0), seats.max(axis=0)
        lattice = Lattice.over(low, high, max(0.1, float((high - low).max()) / 1000))
        weights = density_at(lattice, to_complex(seats), site.paints[group.name])
    allowed &= weights > 0.005
    allowed[
        Discs(to_complex(seats), seats[:, 2] - 0.45, np.full(len(seats), 0.3)).gaps(shots, 1e-3)[0]
    ] = False
    asked = round(group.fill * allowed.sum()) if group.fill else group.count
    free = np.flatnonzero(allowed & unoccupied(seats, taken))
    lots = random_stream(group.seed, group.name, "seats").exponential(size=len(seats))
    chosen = np.sort(free[np.argsort(lots[free] / weights[free], kind="stable")[:asked]])
    seats, facing = seats[chosen], facing[chosen]
    if group.face:
        facing = unit_2d(to_complex(site.places[group.face].centres[0] - seats))
    facing = np.where(facing == 0, site.places[group.seats[0]].front, facing)
    # Under a chair there is a floor. A marked spot or a terrace is its own floor.
    floor = site.floor(group).under(seats - 0.48 * UP)
    z = np.where(np.abs(seats[:, 2] - floor - 0.3) < 0.45, floor, seats[:, 2] - 0.45)
    return Layout(Discs(to_complex(seats), z, np.full(len(z), radii(builds[0])[0])), facing, asked)
