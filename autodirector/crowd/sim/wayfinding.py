"""Directions for the agents who have more to go by than a flow field: a path, or their own exit."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import unit_2d
from ...navigation.flow_field import FlowField
from ...navigation.grid import NavGrid
from ...navigation.path_following import HALF_WIDTH_M, FollowedPath
from ..spawn.gates import Gates
from .spots import GIVE_UP_S
from .state import Bodies, dot_2d
from .streams import Stream

JOIN_PATH_WIDTHS, PASS_POINT_M = 2.5, 0.9  # how near it comes to join a path, and to pass a point
SHORT_CUT_COSINE, SHORT_CUT_M = 0.55, 4.0  # it heads for its own exit if the route agrees
SHORT_CUT_ROOM_M = 1.0


class PathWalkers:
    """Each agent's progress along its group's path. `nodes` is the brain's own array."""

    def __init__(self, path: FollowedPath, route: FlowField, bodies: Bodies, nodes: Array) -> None:
        self._path, self._route, self._bodies, self._nodes = path, route, bodies, nodes
        self._rows, self.joined = path.nearest(bodies.place), np.zeros(len(bodies), bool)

    def done(self) -> Array:
        return np.asarray(self._path.done(self._rows) & self.joined)

    def steer(self, agents: Array, bias: Array, directions: Array) -> None:
        """Lead `agents` to the path, and along it in the lane of their `bias`."""
        bodies, path = self._bodies, self._path
        if not len(agents):
            return
        gaps = self._route.distances[self._nodes[agents]]
        near = gaps < JOIN_PATH_WIDTHS * HALF_WIDTH_M
        near &= ((bodies.waiting_s < GIVE_UP_S) | (bodies.wall_gap > bodies.comfort))[agents]
        near |= gaps < bodies.comfort[agents]
        if len(joining := agents[near & ~self.joined[agents]]):
            self._rows[joining] = path.nearest(bodies.place[joining])
        self.joined[agents] = near
        directions[agents[~near]] = self._route.directions[self._nodes[agents[~near]]]
        agents = agents[near]
        rows = self._rows[agents] = path.advance(self._rows[agents], bodies.place[agents])
        aims = path.lane_targets(rows, bias[agents], bodies.comfort[agents])
        directions[agents] = unit_2d(aims - bodies.place[agents])
        # On the inside of a corner the nearest point of the curve stops moving on.
        self._rows[agents] += np.abs(aims - bodies.place[agents]) < PASS_POINT_M


class Passers:
    """A stream that crosses the ground from edge to edge. `passing` [agent] is who does so now."""

    def __init__(
        self, grid: NavGrid, gates: Gates, stream: Stream, bodies: Bodies, nodes: Array
    ) -> None:
        self._grid, self._gates, self._stream = grid, gates, stream
        self._bodies, self._nodes = bodies, nodes
        self._short_cut = np.zeros(len(bodies), bool)

    def routes(self, passing: Array) -> Iterator[tuple[FlowField, Array]]:
        """The route to each side of the ground, with those who are bound for it."""
        sides = np.where(passing, self._gates.sides[self._stream.trips], -1)
        for side, route in self._gates.routes.items():
            yield route, np.flatnonzero(sides == side)

    def look_for_short_cuts(self, passing: Array) -> None:
        """Routes run square to the edges, so each passer makes for its own point if it can."""
        bodies, grid = self._bodies, self._grid
        for route, agents in self.routes(passing):
            ways, nodes = self._to_own_exit(agents), self._nodes[agents]
            reach = np.clip(route.distances[nodes] - 2 * SHORT_CUT_ROOM_M, 0, SHORT_CUT_M)
            places = bodies.place[agents]
            seen = grid.walk(places, bodies.z[agents], places + ways * reach, SHORT_CUT_ROOM_M)
            agrees = dot_2d(ways, route.directions[nodes]) > SHORT_CUT_COSINE
            self._short_cut[agents] = agrees & (seen < grid.nowhere)

    def steer(self, passing: Array, directions: Array) -> None:
        for route, agents in self.routes(passing):
            own, routed = self._to_own_exit(agents), route.directions[self._nodes[agents]]
            directions[agents] = np.where(self._short_cut[agents], own, routed)

    def _to_own_exit(self, agents: Array) -> Array:
        exits = self._grid.centres[self._gates.exits[self._stream.trips[agents]]]
        return unit_2d(exits - self._bodies.place[agents])
