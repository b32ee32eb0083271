"""Chooses where each agent of a group starts: scattered, in formation, or in seats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...maths.arrays import UP, Array, length
from ...maths.random_streams import random_stream
from ...maths.raster import Lattice, to_complex
from ...maths.spatial_hash import unit_2d
from ...model.recipe import AgentGroup
from ...model.site import Site, SitePlace
from ...model.tracks import BodySpec
from ...navigation.grid import density_at, in_zone
from ...navigation.path_following import arc_lengths, sample_polyline
from .goals import GroupGoals
from .scatter import Discs, collision_radii, scatter, widest_radii
from .seats import find_seats, unoccupied

MIN_DENSITY = 0.005  # paint below this counts as none
SEAT_HEIGHT_M, SEAT_RADIUS_M = 0.45, 0.3
FLOOR_PROBE_M = 0.48  # below a seat, where its floor is looked for
SCATTER_RADII, FORMATION_RADII = 0.95, 0.7  # room for each agent, in comfort radii
DEFAULT_SPACING_RADII = 3.8  # comfort radii: about 1.1 m for people
TANGENT_M = 0.2  # each way along a curve, to measure its direction
MIN_SPACING_RADII = 1.5


@dataclass(frozen=True, eq=False)
class GroupLayout:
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
        in_solid = grid.covered[nodes] & ~grid.covered[goals.start].any()
        free = (grid.clearance_at(flat, nodes) >= core) & ~in_solid
        if goal := goals.targets.get("go_to_goal"):  # it needs a route there
            free &= goal.route.distances[nodes] < goal.route.distances[grid.nowhere]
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


def formation_positions(site: Site, group: AgentGroup, comfort: float) -> tuple[Array, Array]:
    """Each agent's position [agent, 3], at a rough height, and its facing [agent]."""
    spacing = max(group.spacing or DEFAULT_SPACING_RADII * comfort, MIN_SPACING_RADII * comfort)
    if group.layout == "curve":
        return _along_curve(site.places[group.area or group.path], group, spacing)
    slots = spacing * _slots(group.layout, group.count, group.columns)
    centre, ahead = _centre_and_front(site, group)
    flat = to_complex(centre) + slots * ahead
    facing = -unit_2d(slots) * ahead if group.layout == "ring" else np.full(len(slots), ahead)
    return np.c_[flat.real, flat.imag, np.full(len(slots), centre[2])], facing


def _slots(layout: str, count: int, columns: int) -> Array:
    """[agent]: x + iy in spacings from the middle. The front is +X, and its rank comes first."""
    index = np.arange(count)
    if layout == "ring":
        turns = np.maximum(columns or count, 3) + 6 * np.arange(int(np.sqrt(count)) + 1)
        ring = np.searchsorted(np.cumsum(turns), index, side="right")
        before = (np.cumsum(turns) - turns)[ring]
        shares = (index - before) / np.minimum(turns[ring], count - before)
        result: Array = np.exp(2j * np.pi * shares) / (2 * np.sin(np.pi / turns[ring]))
        return result
    if layout == "wedge":
        rank = ((np.sqrt(8 * index + 1) - 1) / 2).astype(int)
        file = index - rank * (rank + 1) // 2
    else:
        rank, file = np.divmod(index, columns or max(int(np.ceil(np.sqrt(count))), 1))
    # A short last rank closes up to the middle, and keeps to the files.
    full = rank + 1 if layout == "wedge" else np.bincount(rank, minlength=1)[0]
    across = file + (full - np.bincount(rank)[rank]) // 2 - (full - 1) / 2
    if layout == "staggered":
        across = across + 0.5 * (rank % 2) - 0.25
    ahead = (rank.max(initial=0) / 2 - rank) * (1 if layout == "grid" else 0.866)
    return np.asarray(ahead + 1j * across)


def _centre_and_front(site: Site, group: AgentGroup) -> tuple[Array, complex]:
    """The formation's middle, and its front: along the path, or to the goal or what it faces."""
    centre = site.places[group.area or group.ground[0]].centres[0]
    if group.path:
        line = site.places[group.path].line
        centre = centre if group.area else line[0]
        aims = line[length((line - line[0])[:, :2]) > 0.05][:1] - line[0] + centre
    else:
        aims = np.array([site.places[n].centres[0] for n in (group.goal, group.face) if n])
    ahead = complex(unit_2d(to_complex(aims[0] - centre))) if len(aims) else 0
    return centre, ahead or site.places[group.area or group.ground[0]].front


def _along_curve(curve: SitePlace, group: AgentGroup, spacing: float) -> tuple[Array, Array]:
    """Ranks along a curve: spread over its whole length, unless the group has a spacing."""
    marks = arc_lengths(curve.polyline[:, :2])
    abreast = group.columns or 1
    rank, file = np.divmod(np.arange(group.count), abreast)
    even = marks[-1] / max(rank.max(initial=0) + curve.closed, 1)
    distances = rank * (spacing if group.spacing else max(even, spacing / 2))
    fits = distances <= marks[-1] + 1e-6
    distances, file = distances[fits], file[fits]

    points, before, after = (
        sample_polyline(curve.polyline, marks, distances + shift)
        for shift in (0, -TANGENT_M, TANGENT_M)
    )
    tangents = unit_2d(to_complex(after - before))
    flat = to_complex(points) + 1j * tangents * spacing * (file - (abreast - 1) / 2)
    return np.c_[flat.real, flat.imag, points[:, 2]], tangents
