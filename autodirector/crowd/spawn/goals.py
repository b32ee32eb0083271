"""Finds a group's start region, goal regions and flow fields on the navigation grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import UserError
from ...maths.arrays import Array, length, ramp
from ...maths.raster import Lattice, to_complex, triangle_normals
from ...model.brain import Brain
from ...model.recipe import AgentGroup
from ...model.site import Site, SitePlace
from ...navigation.flow_field import FIT_SHARE, UNREACHABLE, FlowField, flow_field_to
from ...navigation.grid import MAX_STEP_M, MIN_NORMAL_Z, NavGrid
from ...navigation.path_following import HALF_WIDTH_M, FollowedPath
from ...navigation.regions import grow_region, nodes_of_place, outside_solids, reachable
from ..cues import cue_firings

AREA_PER_AGENT = 24  # times the comfort radius squared: about 2 m2 for a person
MIN_AREA_PER_AGENT = 10  # a smaller goal is grown
FLEE_DISTANCE_M = 16.0
COARSE_CELL_M = 0.3  # beyond this, messages warn that narrow gaps are lost
MIN_CELL_M = 0.1
NODE_BUDGET, NODES_PER_AGENT = 400_000, 20  # the grid gets the larger of the two
MAX_CELLS_PER_NODE = 10  # bounds the lattice of a sparse ground
GRID_MARGIN_M = 25
FLEE_QUANTILE = 0.7  # on a small ground, all beyond this quantile of distance is safe
THREAT_COST, THREAT_RADIUS_M = 4, 5  # extra cost for each metre of a route past the threat
FORMATION_SPACING_M = 1.2  # assumed when sizing the grid


class UnreachableError(UserError):
    """A goal has no route on this grid. A grid over the whole ground may have one."""


@dataclass(frozen=True, eq=False)
class GoalRegion:
    """A region that agents travel to and spread out in."""

    inside: Array  # [node]
    depth: float  # metres across its short side
    route: FlowField


@dataclass(frozen=True, eq=False)
class GroupGoals:
    """Where a group can start, and the regions and path that its acts and cues lead to."""

    grid: NavGrid
    start: Array  # nodes
    targets: dict[str, GoalRegion]  # by the act that leads there
    path: FollowedPath | None
    to_path: FlowField | None


def find_goals(
    site: Site, grid: NavGrid, group: AgentGroup, brain: Brain, core: float, comfort: float
) -> GroupGoals:
    acts = brain.acts
    path = to_path = None
    if group.path:
        path = FollowedPath(grid, site.places[group.path], comfort)
        if not len(path.nodes):
            why = "is off the ground, or blocked with no way round"
            raise _unreachable(group, "path", grid, why)
        to_path = flow_field_to(grid, np.unique(path.nodes), core)
    start = _start_nodes(site, grid, group, to_path, comfort)
    targets = {}
    if to_path and "follow_path" in acts:
        start = _connected_nodes(start, to_path, group, "path", grid)
    if "go_to_goal" in acts and (group.goal or path):
        key = "goal" if group.goal else "path"
        nodes = path.nodes[-1:] if path else start
        if group.goal and not len(nodes := _goal_nodes(site, grid, group, start, core)):
            raise _unreachable(group, key, grid, "is not over free ground")
        targets["go_to_goal"] = _with_room(grid, nodes, group.count, core, comfort)
        start = _connected_nodes(start, targets["go_to_goal"].route, group, key, grid)
    for number, firing in enumerate(cue_firings(site, group)[0]):
        task = f"cue {number}"
        if firing.origin and firing.cue.do == "scatter":
            targets[task] = _flee_region(grid, firing.origin, start, core, firing.radius + 1)
        elif firing.cue.travels:
            sent = replace(group, goal=firing.cue.at)
            nodes = _goal_nodes(site, grid, sent, start, core)
            if not len(nodes):
                raise _unreachable(sent, "goal", grid, "of a cue is not over free ground")
            targets[task] = _with_room(grid, nodes, group.count, core, comfort)
            start = _connected_nodes(start, targets[task].route, sent, "goal", grid)
    if "wander" in acts:
        targets["wander"] = _goal_region(grid, start, core)
    if "flee" in acts and group.threat and not group.goal:
        targets["flee"] = _flee_region(grid, site.places[group.threat], start, core)
    return GroupGoals(grid, start, targets, path, to_path)


def _start_nodes(
    site: Site, grid: NavGrid, group: AgentGroup, to_path: FlowField | None, comfort: float
) -> Array:
    fit = FIT_SHARE * comfort
    if group.area and group.layout == "scatter":
        place = SitePlace(site.places[group.area].centres[:1], site.places[group.area].triangles)
        nodes = nodes_of_place(grid, place, grid.clearance >= fit)
        if not len(place.triangles):
            area = AREA_PER_AGENT * comfort**2 * (group.count + 2)
            nodes = grow_region(grid, nodes, area, comfort)
    else:
        near = to_path.distances < HALF_WIDTH_M + comfort if to_path else True
        nodes = np.flatnonzero((grid.clearance >= fit) & near)
    if not len(nodes):
        where = f"the area '{group.area}' is not over" if group.area else "there is no"
        raise UserError(
            f"Group '{group.name}': {where} free, level ground on '{', '.join(group.ground)}'. "
            f"An agent needs {2 * fit:.2g} m: check the objects and the scene's unit scale."
        )
    return outside_solids(grid, nodes, fit)


def _goal_nodes(site: Site, grid: NavGrid, group: AgentGroup, start: Array, core: float) -> Array:
    """The nodes of the goal. If the goal is a solid, those around it."""
    place = site.places[group.goal]
    if any(each.name == group.goal for each in site.obstacles):
        reached = reachable(grid, start, core)
        if len(nodes := nodes_of_place(grid, place, reached)):
            return nodes
    return nodes_of_place(grid, place, grid.clearance >= core)


def _connected_nodes(
    start: Array, route: FlowField, group: AgentGroup, key: str, grid: NavGrid
) -> Array:
    """The start nodes that have a route to the goal."""
    result: Array = start[route.distances[start] < UNREACHABLE]
    if not len(result):
        origin = f"the area '{group.area}'" if group.area else "the ground"
        raise _unreachable(group, key, grid, f"cannot be reached from {origin}")
    return result


def _unreachable(group: AgentGroup, key: str, grid: NavGrid, why: str) -> UnreachableError:
    coarse = f" On so large a ground, a gap under {3 * grid.cell:.1f} m may count as shut."
    return UnreachableError(
        f"Group '{group.name}': the {key} '{getattr(group, key)}' {why}. Clear a way with no step "
        f"over {MAX_STEP_M} m, and list every floor and stair on it under 'ground'."
        + (coarse if grid.cell > COARSE_CELL_M else "")
    )


def _goal_region(
    grid: NavGrid, nodes: Array, core: float, extra_cost: Array | float = 0
) -> GoalRegion:
    inside = np.zeros(grid.nowhere + 1, bool)
    inside[nodes] = True
    points = grid.centres[nodes[:: len(nodes) // 5000 + 1]]
    spreads = np.linalg.eigvalsh(np.cov(points.real, points.imag, bias=True))
    depth = float(np.sqrt(12 * max(spreads[0], 0)))  # the short side, were it a rectangle
    return GoalRegion(inside, depth, flow_field_to(grid, nodes, core, extra_cost))


def _flee_region(
    grid: NavGrid, threat: SitePlace, start: Array, core: float, safe: float = FLEE_DISTANCE_M
) -> GoalRegion:
    """The nodes `safe` metres from the threat's whole track, or else the farthest."""
    gaps = np.full(grid.nowhere + 1, np.inf, np.float32)
    for point in to_complex(threat.centres[:: len(threat.centres) // 60 + 1]).tolist():
        gaps = np.minimum(gaps, np.abs(grid.centres - point))
    reached = reachable(grid, start, core)
    safe = min(safe, float(np.quantile(gaps[reached], FLEE_QUANTILE)))
    danger = THREAT_COST * ramp(gaps, THREAT_RADIUS_M, 0)
    return _goal_region(grid, np.flatnonzero(reached & (gaps >= safe)), core, danger)


def build_grid(site: Site, groups: Sequence[AgentGroup], headroom: float, whole: bool) -> NavGrid:
    """The grid for groups that share a ground: all of it, or the part round their places."""
    ground = site.ground(groups[0])
    low, high = ground.min(axis=(0, 1)), ground.max(axis=(0, 1))
    if not whole and all(group.area or group.path for group in groups):
        names = {name for group in groups for name in (group.area, group.goal, group.path)}
        names |= {cue.at for group in groups for cue in group.cues if cue.travels}
        points = np.concatenate([_extent_points(site.places[name]) for name in names if name])
        margin = GRID_MARGIN_M + np.sqrt(sum(group.count for group in groups))
        # A formation may be far larger than the place that it is drawn up on.
        margin += max(_formation_size_m(group) for group in groups)
        low, high = np.clip([points.min(axis=0) - margin, points.max(axis=0) + margin], low, high)
    window = float(np.prod((high - low)[:2]))
    level = ground[np.abs(triangle_normals(ground)[:, 2]) >= MIN_NORMAL_Z]
    area = length(np.cross(level[:, 1] - level[:, 0], level[:, 2] - level[:, 0])).sum() / 2
    budget = max(NODE_BUDGET, NODES_PER_AGENT * sum(group.count for group in groups))
    cell = float(np.sqrt(max(min(area, window), window / MAX_CELLS_PER_NODE) / budget))
    obstacles = [each for each in site.obstacles if each.name not in groups[0].ground]
    zones = [site.places[name].triangles for name in groups[0].exclude]
    lattice = Lattice.over(low, high, max(cell, MIN_CELL_M))
    return NavGrid(lattice, ground, obstacles, headroom, zones)


def _formation_size_m(group: AgentGroup) -> float:
    """An upper bound on the formation's width and depth."""
    if group.layout in ("scatter", "curve"):
        return 0.0
    abreast = group.columns or (group.count if group.layout == "ring" else group.count**0.5) or 1
    return float(max(abreast, group.count / abreast) * (group.spacing or FORMATION_SPACING_M))


def _extent_points(place: SitePlace) -> Array:
    return np.concatenate([place.centres[-1:], place.line, place.triangles.reshape(-1, 3)])


def _with_room(grid: NavGrid, nodes: Array, count: int, core: float, comfort: float) -> GoalRegion:
    """The region of a goal's nodes, grown if they are too few for `count` agents."""
    if len(nodes) * grid.cell**2 < MIN_AREA_PER_AGENT * comfort**2 * count:
        nodes = grow_region(grid, nodes, AREA_PER_AGENT * comfort**2 * (count + 2), core)
    return _goal_region(grid, nodes, core)
