"""Chooses where each agent of a group starts: scattered, in formation, or in seats."""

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
from ...navigation.masks import density_at, in_zone
from .formations import formation_positions
from .goals import GroupGoals
from .scatter import Discs, collision_radii, scatter, widest_radii
from .seats import find_seats, unoccupied

MIN_DENSITY = 0.005  # paint below this counts as none
SEAT_HEIGHT_M, SEAT_RADIUS_M = 0.45, 0.3
FLOOR_PROBE_M = 0.48  # below a seat, where its floor is looked for
SCATTER_RADII, FORMATION_RADII = 0.95, 0.7  # room for each agent, in comfort radii


@dataclass(frozen=True, eq=False)
class GroupLayout:
    """A group's starting positions."""

    discs: Discs
    facing: Array  # [agent]: a direction, or 0 for any
    asked: int  # how many were wanted


def lay_out(
    site: Site, group: AgentGroup, specs: Sequence[BodySpec], goals: GroupGoals, taken: Discs
) -> GroupLayout:
    """Place a group on the ground, clear of `taken`. Agents who do not fit are left out."""
    core, comfort = widest_radii(specs)
    radius = max(SCATTER_RADII * comfort, core * (1 + group.size_variation))
    grid, nodes = goals.grid, goals.start
    if group.layout != "scatter":
        points, facing = formation_positions(site, group, comfort)
        flat = to_complex(points)
        # The middle of a formation on a hill is above some of its ground, and below the rest.
        nodes = grid.nodes_under(flat, points[:, 2])
        discs = Discs(flat, grid.z[nodes], np.full(len(flat), FORMATION_RADII * comfort))
        free = (grid.clearance_at(flat, nodes) >= core) & ~_is_trapped(goals, nodes)
        free[discs.gaps(taken, 1e-3)[0]] = False
        free[free] = discs[free].apart(1e-3)
        return GroupLayout(discs[free], facing[free], group.count)
    weights = None
    if group.density:
        weights = density_at(grid.lattice, grid.centres[nodes], site.paints[group.name])
        nodes, weights = nodes[weights > MIN_DENSITY], weights[weights > MIN_DENSITY]
        if not len(nodes):
            raise UserError(
                f"Group '{group.name}': the density '{group.density}' is zero wherever there is "
                "room to stand. Paint where the agents should be."
            )
    random = random_stream(group.seed, group.name, "places")
    radius = max(radius, group.spacing / 2)
    discs = scatter(grid, nodes, group.count, radius, taken, random, weights)
    return GroupLayout(discs, np.zeros(len(discs), complex), group.count)


def _is_trapped(goals: GroupGoals, nodes: Array) -> Array:
    """[node]: whether it is inside a solid, or has no route to the goal."""
    grid = goals.grid
    shut: Array = grid.covered[nodes] & ~grid.covered[goals.start].any()
    if goal := goals.targets.get("go_to_goal"):
        shut |= goal.route.distances[nodes] >= goal.route.distances[grid.nowhere]
    return shut


def take_seats(
    site: Site, group: AgentGroup, specs: Sequence[BodySpec], taken: Discs, in_shot: Discs
) -> GroupLayout:
    """One agent to a seat, by weighted sampling. Each disc is at the floor under its seat."""
    seats, facing = find_seats([site.places[name] for name in group.seats], group.spacing)
    if not len(seats):
        raise UserError(
            f"Group '{group.name}': '{', '.join(group.seats)}' has nothing to sit on. A seat is a "
            "level face of about 0.25 m each way or more, an empty, or a loose vertex."
        )
    allowed = np.ones(len(seats), bool)
    if group.area and len(area := site.places[group.area].triangles):
        allowed &= in_zone(area, seats)
    for name in group.exclude:
        allowed &= ~in_zone(site.places[name].triangles, seats)
    weights = np.ones(len(seats))
    if group.density:
        low, high = seats.min(axis=0), seats.max(axis=0)
        lattice = Lattice.over(low, high, max(0.1, float((high - low).max()) / 1000))
        weights = density_at(lattice, to_complex(seats), site.paints[group.name])
    allowed &= weights > MIN_DENSITY
    feet = Discs(to_complex(seats), seats[:, 2] - SEAT_HEIGHT_M, np.full(len(seats), SEAT_RADIUS_M))
    allowed[feet.gaps(in_shot, 1e-3)[0]] = False
    asked = round(group.fill * allowed.sum()) if group.fill else group.count
    free = np.flatnonzero(allowed & unoccupied(seats, taken))
    draws = random_stream(group.seed, group.name, "seats").exponential(size=len(seats))
    chosen = np.sort(free[np.argsort(draws[free] / weights[free], kind="stable")[:asked]])
    seats, facing = seats[chosen], facing[chosen]
    if group.face:
        facing = unit_2d(to_complex(site.places[group.face].centres[0] - seats))
    facing = np.where(facing == 0, site.places[group.seats[0]].front, facing)
    # Under a chair there is a floor. A marked spot or a terrace is its own floor.
    floor = site.floor(group).under(seats - FLOOR_PROBE_M * UP)
    z = np.where(np.abs(seats[:, 2] - floor - 0.3) < 0.45, floor, seats[:, 2] - SEAT_HEIGHT_M)
    radii = np.full(len(z), collision_radii(specs[0])[0])
    return GroupLayout(Discs(to_complex(seats), z, radii), facing, asked)
