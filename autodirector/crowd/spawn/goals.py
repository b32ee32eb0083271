"""What a group knows of the site before it sets off: where it starts, and its routes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import UserError
from ...maths.arrays import Array, ramp
from ...maths.raster import to_complex
from ...model.brain import Brain
from ...model.recipe import AgentGroup
from ...model.site import Site, SitePlace
from ...navigation.flow_field import UNREACHABLE, FlowField, distances, flow_field_to, passable
from ...navigation.grid import STEP_M, NavGrid
from ...navigation.path_following import HALF_WIDTH_M, Path
from ...navigation.regions import grown, nodes_of, outside_solids
from ..cues import calls_of

ROOM_EACH = 24  # times the comfort radius squared: about 2 m2 for a person
LEAST_ROOM_EACH = 10
SAFE_M = 16.0
COARSE_M = 0.3


class UnreachableError(UserError):
    """There may yet be a way over more of the ground."""


@dataclass(frozen=True, eq=False)
class Target:
    """A region to spread into."""

    inside: Array  # [node]
    depth: float  # about how far it goes on from where it is entered
    route: FlowField


@dataclass(frozen=True, eq=False)
class Bearings:
    grid: NavGrid
    start: Array  # nodes
    targets: dict[str, Target]  # by the act that leads there
    path: Path | None
    to_path: FlowField | None


def take_bearings(
    site: Site, grid: NavGrid, group: AgentGroup, brain: Brain, core: float, comfort: float
) -> Bearings:
    acts = brain.acts
    path = to_path = None
    if group.path:
        path = Path(grid, site.places[group.path], comfort)
        if not len(path.nodes):
            raise _unreachable(
                group, "path", grid, "is off the ground, or blocked with no way round"
            )
        to_path = flow_field_to(grid, np.unique(path.nodes), core)
    start = _start(site, grid, group, to_path, comfort)
    targets = {}
    if to_path and "follow_path" in acts:
        start = _connected(start, to_path, group, "path", grid)
    if "go_to_goal" in acts and (group.goal or path):
        key = "goal" if group.goal else "path"
        nodes = path.nodes[-1:] if path else start
        if group.goal and not len(nodes := _goal(site, grid, group, start, core)):
            raise _unreachable(group, key, grid, "is not over free ground")
        if len(nodes) * grid.cell**2 < LEAST_ROOM_EACH * comfort**2 * group.count:
            nodes = grown(grid, nodes, ROOM_EACH * comfort**2 * (group.count + 2), core)
        targets["go_to_goal"] = _target(grid, nodes, core)
        start = _connected(start, targets["go_to_goal"].route, group, key, grid)
    for number, call in enumerate(calls_of(site, group)[0]):
        if call.origin and call.cue.do == "scatter":
            targets[f"cue {number}"] = _refuge(grid, call.origin, start, core, call.radius + 1)
        elif call.cue.travels:
            sent = replace(group, goal=call.cue.at)
            nodes = _goal(site, grid, sent, start, core)
            if not len(nodes):
                raise _unreachable(sent, "goal", grid, "of a cue is not over free ground")
            if len(nodes) * grid.cell**2 < LEAST_ROOM_EACH * comfort**2 * group.count:
                nodes = grown(grid, nodes, ROOM_EACH * comfort**2 * (group.count + 2), core)
            targets[f"cue {number}"] = _target(grid, nodes, core)
            start = _connected(start, targets[f"cue {number}"].route, sent, "goal", grid)
    if "wander" in acts:
        targets["wander"] = _target(grid, start, core)
    if "flee" in acts and group.threat and not group.goal:
        targets["flee"] = _refuge(grid, site.places[group.threat], start, core)
    return Bearings(grid, start, targets, path, to_path)


def _start(
    site: Site, grid: NavGrid, group: AgentGroup, to_path: FlowField | None, comfort: float
) -> Array:
    fit = 0.9 * comfort
    if group.area and group.layout == "scatter":
        place = site.places[group.area]
        nodes = nodes_of(grid, SitePlace(place.centres[:1], place.triangles), grid.clearance >= fit)
        if not len(place.triangles):
            nodes = grown(grid, nodes, ROOM_EACH * comfort**2 * (group.count + 2), comfort)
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


def _goal(site: Site, grid: NavGrid, group: AgentGroup, start: Array, core: float) -> Array:
    """A goal that is itself solid is gathered round, and not entered."""
    place = site.places[group.goal]
    if any(each.name == group.goal for each in site.obstacles):
        reached = distances(grid, start, passable(grid, core)) < UNREACHABLE
        if len(nodes := nodes_of(grid, place, reached)):
            return nodes
    return nodes_of(grid, place, grid.clearance >= core)


def _connected(start: Array, route: FlowField, group: AgentGroup, key: str, grid: NavGrid) -> Array:
    """Nobody starts in a corner that is cut off."""
    result: Array = start[route.distances[start] < UNREACHABLE]
    if not len(result):
        origin = f"the area '{group.area}'" if group.area else "the ground"
        raise _unreachable(group, key, grid, f"cannot be reached from {origin}")
    return result


def _unreachable(group: AgentGroup, key: str, grid: NavGrid, why: str) -> UnreachableError:
    coarse = f" On so large a ground, a gap under {3 * grid.cell:.1f} m may count as shut."
    return UnreachableError(
        f"Group '{group.name}': the {key} '{getattr(group, key)}' {why}. Clear a way with no step "
        f"over {STEP_M} m, and list every floor and stair on it under 'ground'."
        + (coarse if grid.cell > COARSE_M else "")
    )


def _target(grid: NavGrid, nodes: Array, core: float, dread: Array | float = 0) -> Target:
    inside = np.zeros(grid.nowhere + 1, bool)
    inside[nodes] = True
    points = grid.centres[nodes[:: len(nodes) // 5000 + 1]]
    spreads = np.linalg.eigvalsh(np.cov(points.real, points.imag, bias=True))
    depth = float(np.sqrt(12 * max(spreads[0], 0)))  # the short side, were it a rectangle
    return Target(inside, depth, flow_field_to(grid, nodes, core, dread))


def _refuge(
    grid: NavGrid, threat: SitePlace, start: Array, core: float, safe: float = SAFE_M
) -> Target:
    """The ground that is far from the threat's whole course, or the farthest that there is."""
    gaps = np.full(grid.nowhere + 1, np.inf, np.float32)
    for point in to_complex(threat.centres[:: len(threat.centres) // 60 + 1]).tolist():
        gaps = np.minimum(gaps, np.abs(grid.centres - point))
    reached = distances(grid, start, passable(grid, core)) < UNREACHABLE
    safe = min(safe, float(np.quantile(gaps[reached], 0.7)))
    return _target(grid, np.flatnonzero(reached & (gaps >= safe)), core, 4 * ramp(gaps, 5, 0))
