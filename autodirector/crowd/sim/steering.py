"""The steering loop: on each tick the brains choose, and the bodies avoid each other and move."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...maths.spatial_hash import gather, pairs_within
from ...model.site import Site
from ...model.tracks import AWAY, SEAT_CM, Tracks, in_centimetres
from ...navigation.grid import MAX_CLEARANCE_M, NavGrid
from ..spawn.groups import SpawnedGroup
from ..spawn.scatter import STOREY_M, Discs
from . import locomotion
from .brain import GroupBrain, SharedPlaces
from .collision_avoidance import HORIZON_S, REFERENCE_RADIUS_M, SIGHT_M, look_round
from .moving_obstacles import MovingObstacles
from .state import TICK_S, Bodies, NeighbourPairs
from .streams import carry_on_beyond_doors
from .track_smoothing import SPLINE_TICKS, project_on_ground, ticks_to_frames

RUNNING_M_PER_S = 1.9
THINK_TICKS = 3  # between ticks of the brains, and between looks at the crowd around
RUNNER_LOOK_S = 0.8
TURNED_AWAY_SHARE = 0.1  # of a stream, before a warning
MAX_SIGHT_M = 30.0
OBSTACLE_SIGHT_FACTOR = 1.7  # obstacles never yield, so they must be seen sooner


def steer(
    site: Site,
    spawns: list[SpawnedGroup],
    obstacles: MovingObstacles,
    initial_motion: tuple[Array, Array] | None = None,
    notes: list[str] | None = None,
) -> Work[list[Tracks]]:
    """Simulate groups together. `initial_motion` overrides the first velocities and headings."""
    simulation = _Simulation(site, spawns, obstacles)
    frames, fps = len(site.frames), float(site.fps)
    shape = (int((frames - 1) / fps / TICK_S) + SPLINE_TICKS + 2, simulation.agents)
    places, actions = np.empty(shape, np.complex64), np.empty(shape, np.uint8)
    z, headings = np.empty((2, *shape), np.float32)
    own = simulation.bodies.part(slice(simulation.agents))
    groups = list(zip(spawns, simulation.rows, simulation.group_brains, strict=True))
    seats = np.zeros(shape, np.uint8)
    lead_s = max(each.stream.lead_s if each.stream else 0 for each in spawns)
    first = -THINK_TICKS * math.ceil(lead_s / TICK_S / THINK_TICKS)
    for tick in range(first, shape[0]):
        if tick % THINK_TICKS == 0:
            yield Progress("Steering the crowd", 0.9 * (tick - first) / (shape[0] - first))
        simulation.prepare(tick)
        if tick < 0:  # only the streams run, so that they are flowing on the first frame
            simulation.advance(tick)
            continue
        if initial_motion and tick == 0:
            own.velocity[:], own.heading[:] = initial_motion
            own.stood_s[:] = (own.velocity == 0) * locomotion.MIN_STAND_S
        places[tick], z[tick], headings[tick] = own.place, own.z, own.heading
        for _, rows, brain in groups:
            actions[tick, rows] = brain.actions()
            if brain.seating:
                seats[tick, rows] = in_centimetres(brain.seating.seat_heights)
        simulation.advance(tick)
    carry_on_beyond_doors(places, z, headings, actions == AWAY)
    nearest_ticks = np.round(np.arange(frames) / fps / TICK_S).astype(int)
    tracks: list[Tracks] = []
    for each, rows, brain in groups:
        yield Progress("Laying the tracks on the ground", 0.9 + 0.1 * len(tracks) / len(spawns))
        flat = ticks_to_frames(places[:, rows], frames, fps)
        points = project_on_ground(flat, z[nearest_ticks, rows], site.floor(each.group))
        turns = ticks_to_frames(headings[:, rows], frames, fps)
        made = each.tracks(points, turns, actions[nearest_ticks, rows])
        if brain.seating:
            made = replace(made, channels={SEAT_CM: seats[nearest_ticks, rows]})
        if stream := brain.stream:
            made = replace(made.select(np.flatnonzero(made.present.any(axis=0))), ids=None)
            if notes is not None and stream.turned_away > TURNED_AWAY_SHARE * stream.entered:
                notes.append(
                    f"Group '{made.group}': only {stream.entered} of the "
                    f"{stream.entered + stream.turned_away} who were due found room to enter at "
                    f"'{each.start_place}'. Ask for fewer, or widen the way."
                )
        tracks.append(made)
    return tracks


class _Simulation:
    def __init__(self, site: Site, spawns: list[SpawnedGroup], obstacles: MovingObstacles) -> None:
        ends = np.cumsum([0, *(len(each.discs) for each in spawns)]).tolist()
        self.rows = [slice(*ends[n : n + 2]) for n in range(len(spawns))]
        self.agents: int = ends[-1]
        self.bodies = Bodies.blank(self.agents + len(obstacles))
        self._obstacles, self._reserved = obstacles, obstacles.discs(obstacles.end_s)
        shared = SharedPlaces()
        self.group_brains = [
            GroupBrain(site, each, self.bodies.part(rows), shared)
            for each, rows in zip(spawns, self.rows, strict=True)
        ]
        self._forecast: Array = np.empty((0, 0))
        self._pairs = self._measured(np.empty(0, np.intp), np.empty(0, np.intp))

    def prepare(self, tick: int) -> None:
        """Move the obstacles, run the brains, and find neighbours."""
        seconds, lapse = tick * TICK_S, THINK_TICKS * TICK_S
        bodies, thinking = self.bodies, tick % THINK_TICKS == 0
        self._forecast = self._obstacles.move(
            bodies.part(slice(self.agents, None)), max(seconds, 0)
        )
        brains = [brain for brain in self.group_brains if tick >= 0 or brain.stream]
        entered = {}
        for brain in brains:
            grid, part = brain.goals.grid, brain.bodies
            if thinking and brain.stream:
                present = Discs(bodies.place, bodies.z, bodies.comfort)[bodies.away == 0]
                entered[brain] = brain.admit(seconds, present)
            part.wall_gap[:] = grid.clearance_at(part.place, brain.nodes)
            part.from_wall[:] = grid.from_wall[brain.nodes]
            if thinking:
                brain.think(seconds, lapse)
        for brain in brains:
            if thinking and (seekers := brain.seekers()):
                reserved = (each.reserved_spots() for each in self.group_brains)
                brain.find_spots(seekers, sum(reserved, self._reserved), lapse)
            brain.set_intent(seconds)
            _look_ahead(brain.goals.grid, brain.bodies)
        for brain, agents in entered.items():
            _enter_in_stride(brain.bodies, agents)
        if thinking:
            self._pairs = self._measured(*find_neighbours(bodies, self._obstacles))
            look_round(bodies, self._pairs)
        else:
            self._pairs = self._measured(self._pairs.i, self._pairs.j)
        if tick == 0:
            locomotion.start_moving(bodies, self._pairs, self._forecast)

    def advance(self, tick: int) -> None:
        """Integrate one tick, and stop any agent who would enter a wall."""
        if tick:  # the first tick is straight, so that it can be carried on backward
            locomotion.step(self.bodies, self._pairs, self._forecast)
        for brain in self.group_brains:
            grid, part = brain.goals.grid, brain.bodies
            ends = part.place + part.velocity * TICK_S
            nodes = grid.nodes(ends, part.z)
            tight = np.flatnonzero(part.wall_gap < np.abs(ends - part.place) + grid.cell)
            nodes[tight] = grid.walk(part.place[tight], part.z[tight], ends[tight])
            free = nodes < grid.nowhere  # whatever steering does, nobody passes through a wall
            part.place[free], brain.nodes[free] = ends[free], nodes[free]
            part.velocity[~free] = 0
            if brain.seating:
                brain.seating.lead((tick + 1) * TICK_S)
            part.z[:] = grid.z[brain.nodes]

    def _measured(self, i: Array, j: Array) -> NeighbourPairs:
        offsets = gather(self.bodies.place, j) - gather(self.bodies.place, i)
        return NeighbourPairs(i, j, offsets, np.maximum(np.abs(offsets), 1e-4), j >= self.agents)


def _enter_in_stride(bodies: Bodies, agents: Array) -> None:
    bodies.velocity[agents] = bodies.direction[agents] * bodies.pace[agents]
    bodies.heading[agents] = np.angle(bodies.direction[agents])
    bodies.walked_s[agents] = locomotion.MIN_WALK_S
    for memory in (bodies.stood_s, bodies.swerve, bodies.waiting_s, bodies.stuck_s, bodies.push):
        memory[agents] = 0


def _look_ahead(grid: NavGrid, bodies: Bodies) -> None:
    """Set `wall_gap_ahead`: the least clearance along each runner's next strides."""
    bodies.wall_gap_ahead[:] = np.inf
    if len(runners := np.flatnonzero(bodies.pace > RUNNING_M_PER_S)):
        times = np.linspace(0, RUNNER_LOOK_S, 5)[:, None]
        strides = (bodies.direction * bodies.pace)[runners] * times
        points = (bodies.place[runners] + strides).ravel()
        nodes = grid.nodes(points, np.tile(bodies.z[runners], len(strides)), reach=2)
        room = grid.clearance[nodes].reshape(strides.shape).min(axis=0)
        bodies.wall_gap_ahead[runners] = np.where(room < MAX_CLEARANCE_M, room, np.inf)


def find_neighbours(bodies: Bodies, obstacles: MovingObstacles) -> tuple[Array, Array]:
    """Pairs: agents in rising order, and the bodies each sees. The idle see only obstacles."""
    agents = len(bodies) - len(obstacles)
    places = bodies.place[:agents]
    sight = SIGHT_M * max(
        float(bodies.core[:agents].max(initial=0)) / (1.1 * REFERENCE_RADIUS_M), 0.5
    )
    actors = np.arange(agents, agents + obstacles.actors)
    reach = bodies.core[actors] + sight + HORIZON_S * np.abs(bodies.velocity[actors])
    farthest = min(reach.max(initial=1), MAX_SIGHT_M)
    actor, agent = pairs_within(bodies.place[actors], places, farthest)
    here = bodies.away[:agents] == 0
    level = obstacles.level_with(actor, bodies.z[actors[actor]], bodies.z[agent]) & here[agent]
    found = [(agent[level], actors[actor[level]])]

    alert = (bodies.pace > 0) | (bodies.stood_s == 0) | (bodies.push != 0) | (bodies.settling > 0)
    alert = alert[:agents]
    alert[agent[level]] = True
    others = np.arange(agents + obstacles.actors, len(bodies))
    disturbers = np.r_[others[bodies.velocity[others] != 0], np.flatnonzero(bodies.stuck_s > 1)]
    idle = np.flatnonzero(~alert)
    far_sight = OBSTACLE_SIGHT_FACTOR * sight
    disturbed, _ = pairs_within(places[idle], bodies.place[disturbers], far_sight)
    alert[idle[disturbed]] = True
    active = np.flatnonzero(alert & here)
    for seen, span in ((others, far_sight), (np.flatnonzero(here), sight)):
        i, j = pairs_within(places[active], bodies.place[seen], span)
        i, j = gather(active, i), gather(seen, j)
        kept = (i != j) & (np.abs(gather(bodies.z, i) - gather(bodies.z, j)) < STOREY_M)
        found.append((i[kept], j[kept]))
    i, j = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(i, kind="stable")
    return gather(i, order), gather(j, order)
