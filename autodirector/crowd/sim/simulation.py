"""Runs groups through the frame range together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array
from ...maths.raster import to_complex
from ...model.brain import Brain
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec, Tracks
from ...navigation.grid import OPEN_M, NavGrid
from ..cues import calls_of
from ..spawn.camera_clearance import clearings
from ..spawn.groups import Muster, muster
from ..spawn.scatter import Discs
from . import locomotion
from .brain import Minds
from .marches import march
from .moving_obstacles import Outsiders
from .neighbours import neighbours
from .state import TICK_S, Bodies, Pairs
from .stationary import stand
from .track_smoothing import REACH, on_frames, on_ground

RUNNING = 1.9  # m/s
THINK_EVERY = 3  # ticks; neighbours are looked for as often


def simulate(
    site: Site,
    groups: Sequence[AgentGroup],
    brains: Mapping[str, Brain],
    builds: Mapping[str, Sequence[BodySpec]],
    others: Sequence[Tracks] = (),
) -> Work[tuple[list[Tracks], list[str]]]:
    """Tracks for each group, and warnings. `brains` and `builds` go by the group's name.

    `others` are groups that exist already: they are avoided, and they do not yield.
    """
    if not groups:
        return [], []
    outsiders = Outsiders(site, others)
    filmed = replace(site, movers=site.movers + clearings(site, groups))
    taken = Outsiders(filmed, others).at_start()
    musters = yield from scale_progress(muster(site, groups, brains, builds, taken), 0, 0.2)
    made: dict[str, Tracks] = {}
    said = [warning for group in groups for warning in calls_of(site, group)[1]]
    for each in musters:
        if "march" in brains[each.group.name].acts:
            made[each.group.name] = yield from scale_progress(march(site, each, said), 0.2, 0.2)
    # Whoever may have to step aside is steered.
    busy = any(brains[g.name].travels or any(cue.travels for cue in g.cues) for g in groups)
    passing = None if busy else outsiders.swept()
    for each in musters:
        if each.group.name not in made and _stays_put(each, passing):
            standing = stand(site, each, brains[each.group.name])
            made[each.group.name] = yield from scale_progress(standing, 0.2, 0.2 if busy else 1)
    if steered := [each for each in musters if each.group.name not in made]:
        outsiders = Outsiders(filmed, [*others, *made.values()])
        walked = yield from scale_progress(steer(site, steered, brains, outsiders), 0.2, 1)
        for each, tracks in zip(steered, walked, strict=True):
            made[tracks.group] = tracks
            said += _late(site, each, tracks)
    warnings = [
        f"Group '{group.name}': placed {len(each.discs)} of {each.layout.asked}. There is no room "
        f"for more on '{(*group.seats, group.area or group.path or group.ground[0])[0]}'."
        for each, group in zip(musters, groups, strict=True)
        if len(each.discs) < each.layout.asked
    ]
    return [made[group.name] for group in groups], warnings + said


def _late(site: Site, muster: Muster, tracks: Tracks) -> list[str]:
    assert muster.bearings
    grid, targets, said = muster.bearings.grid, muster.bearings.targets, []
    for number, call in enumerate(calls_of(site, muster.group)[0]):
        if call.cue.do == "arrive":
            frame = max(round(call.start * float(site.fps)), 0)
            nodes = grid.nodes(to_complex(tracks.places[frame]), tracks.places[frame, :, 2])
            there = int((targets[f"cue {number}"].route.distances[nodes] < 1).sum())
            if there < int(len(tracks) * (1 if call.cue.share == 1 else 0.7 * call.cue.share)):
                said.append(
                    f"Group '{tracks.group}': only {there} of {len(tracks)} are at "
                    f"'{call.cue.at}' by frame {site.frames[frame]}. Allow longer, or start nearer."
                )
    return said


def _stays_put(muster: Muster, passing: Discs | None) -> bool:
    if muster.bearings is None:
        return True
    return passing is not None and not len(muster.discs.gaps(passing, 0.3)[0])


def steer(
    site: Site,
    musters: list[Muster],
    brains: Mapping[str, Brain],
    outsiders: Outsiders,
    under_way: tuple[Array, Array] | None = None,
) -> Work[list[Tracks]]:
    """`under_way` holds velocities and headings to start with, in place of setting off."""
    crowd = Crowd(site, musters, brains, outsiders)
    frames, fps = len(site.frames), float(site.fps)
    shape = (int((frames - 1) / fps / TICK_S) + REACH + 2, crowd.agents)
    places, actions = np.empty(shape, np.complex64), np.empty(shape, np.uint8)
    z, headings = np.empty((2, *shape), np.float32)
    own = crowd.bodies.part(slice(crowd.agents))
    for tick in range(shape[0]):
        if tick % THINK_EVERY == 0:
            yield Progress("Steering the crowd", 0.9 * tick / shape[0])
        crowd.prepare(tick)
        if under_way and tick == 0:
            own.velocity[:], own.heading[:] = under_way
            own.stood[:] = (own.velocity == 0) * locomotion.LEAST_STAND_S
        places[tick], z[tick], headings[tick] = own.place, own.z, own.heading
        for rows, minds in zip(crowd.rows, crowd.minds, strict=True):
            actions[tick, rows] = minds.actions * (minds.bodies.stood > 0)
        crowd.advance(tick)
    nearest_ticks = np.round(np.arange(frames) / fps / TICK_S).astype(int)
    tracks: list[Tracks] = []
    for each, rows in zip(musters, crowd.rows, strict=True):
        yield Progress("Laying the tracks on the ground", 0.9 + 0.1 * len(tracks) / len(musters))
        flat = on_frames(places[:, rows], frames, fps)
        points = on_ground(flat, z[nearest_ticks, rows], site.floor(each.group))
        turns = on_frames(headings[:, rows], frames, fps)
        tracks.append(each.tracks(points, turns, actions[nearest_ticks, rows]))
    return tracks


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
            assert each.bearings
            self.minds.append(Minds(site, group, brains[group.name], each.bearings, part, walk))
            self.minds[-1].turn_to(each.layout.facing)
        self._courses: Array = np.empty((0, 0))
        self._near = (np.empty(0, np.intp), np.empty(0, np.intp))

    def prepare(self, tick: int) -> None:
        """Look round and decide."""
        seconds, lapse = tick * TICK_S, THINK_EVERY * TICK_S
        self._courses = self._outsiders.move(self.bodies.part(slice(self.agents, None)), seconds)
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
            _look_ahead(minds.bearings.grid, minds.bodies)
        if tick % THINK_EVERY == 0:
            self._near = neighbours(self.bodies, self._outsiders)
        if tick == 0:
            locomotion.set_off(self.bodies, self._pairs(), self._courses)

    def advance(self, tick: int) -> None:
        if tick:  # the first tick is straight, so that it can be carried on backward
            locomotion.step(self.bodies, self._pairs(), self._courses)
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


def _look_ahead(grid: NavGrid, bodies: Bodies) -> None:
    bodies.room_ahead[:] = np.inf
    if len(runners := np.flatnonzero(bodies.pace > RUNNING)):
        strides = (bodies.way * bodies.pace)[runners] * np.linspace(0, 0.8, 5)[:, None]
        points = (bodies.place[runners] + strides).ravel()
        nodes = grid.nodes(points, np.tile(bodies.z[runners], len(strides)), reach=2)
        room = grid.clearance[nodes].reshape(strides.shape).min(axis=0)
        bodies.room_ahead[runners] = np.where(room < OPEN_M, room, np.inf)
