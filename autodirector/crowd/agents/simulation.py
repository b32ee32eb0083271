"""Runs groups through the frame range together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...maths.arrays import Array
from ...maths.nearby import pairs_within
from ...model.brain import Brain
from ...model.progress import Progress, Work, stage
from ...model.recipe import Group
from ...model.site import Site
from ...model.tracks import Build, Tracks
from . import walking
from .bodies import STOREY_M, TICK_S, Bodies
from .minds import Minds
from .mustering import Muster, muster
from .outsiders import Outsiders
from .steering import HORIZON_S, SIGHT_M, Pairs
from .tracing import REACH, on_frames, on_ground

THINK_EVERY = 3  # ticks; neighbours are looked for as often
MOST_SIGHT_M = 30.0


def simulate(
    site: Site,
    groups: Sequence[Group],
    brains: Mapping[str, Brain],
    builds: Mapping[str, Sequence[Build]],
    others: Sequence[Tracks] = (),
) -> Work[tuple[list[Tracks], list[str]]]:
    """Tracks for each group, and warnings. `brains` and `builds` go by the group's name.

    `others` are groups that exist already: they are avoided, and they do not yield.
    """
    outsiders = Outsiders(site, others)
    musters = yield from stage(muster(site, groups, brains, builds, outsiders.at_start()), 0, 0.2)
    crowd = Crowd(site, musters, brains, outsiders)
    frames, fps = len(site.frames), float(site.fps)
    shape = (int((frames - 1) / fps / TICK_S) + REACH + 2, crowd.agents)
    places, actions = np.empty(shape, np.complex64), np.empty(shape, np.uint8)
    z, headings = np.empty((2, *shape), np.float32)
    own = crowd.bodies.part(slice(crowd.agents))
    for tick in range(shape[0]):
        if tick % THINK_EVERY == 0:
            yield Progress("Steering the crowd", 0.2 + 0.7 * tick / shape[0])
        crowd.prepare(tick)
        places[tick], z[tick], headings[tick] = own.place, own.z, own.heading
        for rows, minds in zip(crowd.rows, crowd.minds, strict=True):
            actions[tick, rows] = minds.actions * (minds.bodies.stood > 0)
        crowd.advance(tick)
    nearest_ticks = np.round(np.arange(frames) / fps / TICK_S).astype(int)
    tracks, warnings = [], []
    for each, rows in zip(musters, crowd.rows, strict=True):
        yield Progress("Laying the tracks on the ground", 0.9 + 0.1 * len(tracks) / len(musters))
        group, flat = each.group, on_frames(places[:, rows], frames, fps)
        tracks.append(
            Tracks(
                group.name,
                on_ground(flat, z[nearest_ticks, rows], site.floor(group)),
                on_frames(headings[:, rows], frames, fps),
                actions[nearest_ticks, rows],
                each.characters,
                each.scales,
                each.tints,
                each.phases,
            )
        )
        if len(each.discs) < group.count:
            warnings.append(
                f"Group '{group.name}': placed {len(each.discs)} of {group.count}. There is no "
                f"room for more on '{group.area or group.path or group.ground[0]}'."
            )
    return tracks, warnings


class Crowd:
    def __init__(
        self, site: Site, musters: list[Muster], brains: Mapping[str, Brain], outsiders: Outsiders
    ) -> None:
        ends = np.cumsum([0, *(len(each.discs) for each in musters)]).tolist()
        self.rows = [slice(*ends[n : n + 2]) for n in range(len(musters))]
        self.agents: int = ends[-1]
        self.bodies = Bodies.blank(self.agents + len(outsiders))
        self._outsiders, self._reserved = outsiders, outsiders.at_end()
        self.minds = []
        for each, rows in zip(musters, self.rows, strict=True):
            part, group = self.bodies.part(rows), each.group
            walk = each.embody(part)
            self.minds.append(Minds(site, group, brains[group.name], each.bearings, part, walk))
        self._near = (np.empty(0, np.intp), np.empty(0, np.intp))

    def prepare(self, tick: int) -> None:
        """Look round and decide."""
        seconds, lapse = tick * TICK_S, THINK_EVERY * TICK_S
        self._outsiders.move(self.bodies.part(slice(self.agents, None)), seconds)
        for minds in self.minds:
            grid, part = minds.bearings.grid, minds.bodies
            part.room[:], part.away[:] = grid.room(part.place, minds.nodes), grid.away[minds.nodes]
            if tick % THINK_EVERY == 0:
                minds.think(seconds, lapse)
        for minds in self.minds:
            if tick % THINK_EVERY == 0:
                minds.check_spots()
                if minds.seekers():
                    minds.find_spots(sum((m.claims() for m in self.minds), self._reserved), lapse)
            minds.wish(seconds)
        if tick % THINK_EVERY == 0:
            self._near = self._neighbours()
        if tick == 0:
            walking.set_off(self.bodies, self._pairs(), self.agents)

    def advance(self, tick: int) -> None:
        if tick:  # the first tick is straight, so that it can be carried on backward
            walking.step(self.bodies, self._pairs(), self.agents)
        for minds in self.minds:
            grid, part = minds.bearings.grid, minds.bodies
            ends = part.place + part.velocity * TICK_S
            nodes = grid.nodes(ends, part.z)
            tight = np.flatnonzero(part.room < np.abs(ends - part.place) + grid.cell)
            nodes[tight] = grid.walk(part.place[tight], part.z[tight], ends[tight])
            free = nodes < grid.nowhere  # whatever steering does, nobody passes through a wall
            part.place[free], minds.nodes[free] = ends[free], nodes[free]
            part.velocity[~free] = 0
            part.z[:] = grid.z[minds.nodes]

    def _pairs(self) -> Pairs:
        return Pairs.between(self.bodies, *self._near, self.agents)

    def _neighbours(self) -> tuple[Array, Array]:
        """Those who stand at ease look only at outsiders, so a standing crowd costs little."""
        bodies, agents = self.bodies, self.agents
        first_other = agents + self._outsiders.actors
        places, actors = bodies.place[:agents], slice(agents, first_other)
        speeds = np.abs(bodies.velocity[actors])
        reach = np.minimum(bodies.core[actors] + SIGHT_M + HORIZON_S * speeds, MOST_SIGHT_M)
        actor, seer = pairs_within(bodies.place[actors], places, float(reach.max(initial=1)))
        level = self._outsiders.level_with(actor, bodies.z[actors][actor], bodies.z[seer])
        actor, seer = actor[level], seer[level]
        alert = ((bodies.pace > 0) | (bodies.stood == 0))[:agents]
        alert[seer] = True
        walking_by = bodies.place[first_other:][bodies.velocity[first_other:] != 0]
        sight = SIGHT_M * max(float(bodies.core[:agents].max(initial=0)) / 0.23, 0.5)
        alert[np.flatnonzero(~alert)[pairs_within(places[~alert], walking_by, sight)[0]]] = True
        people = np.r_[:agents, first_other : len(bodies)]
        i, j = pairs_within(places[alert], bodies.place[people], sight)
        i, j = np.flatnonzero(alert)[i], people[j]
        kept = (i != j) & (np.abs(bodies.z[i] - bodies.z[j]) < STOREY_M)
        i, j = i[kept], j[kept]
        at = np.searchsorted(i, np.sort(seer))
        order = np.argsort(seer, kind="stable")
        return np.insert(i, at, seer[order]), np.insert(j, at, agents + actor[order])
