"""Gets groups ready to walk: their routes, their places and who is who."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...maths.random_streams import random_stream
from ...model.brain import Brain
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec, Tracks
from ...navigation.grid import NavGrid
from ...navigation.regions import lay_grid
from ..sim.state import Bodies, radii
from .camera_clearance import kept_clear
from .goals import Bearings, UnreachableError, take_bearings
from .layouts import Layout, lay_out, take_seats
from .scatter import Discs
from .variation import Neighbourhood, about_one


@dataclass(frozen=True, eq=False)
class Muster:
    """A group on its first frame. Arrays are [agent]."""

    group: AgentGroup
    builds: Sequence[BodySpec]
    bearings: Bearings | None  # those in seats need none
    layout: Layout
    characters: Array
    scales: Array
    tints: Array
    phases: Array

    @property
    def discs(self) -> Discs:
        return self.layout.discs

    def tracks(self, places: Array, headings: Array, actions: Array) -> Tracks:
        who = (self.characters, self.scales, self.tints, self.phases)
        return Tracks(self.group.name, places, headings, actions, *who)

    def embody(self, bodies: Bodies) -> Array:
        """Fill in its agents' bodies, and return the speed at which each likes to walk."""
        group = self.group
        table = np.array([(*radii(b), b.walk_speed, b.run_speed) for b in self.builds])
        core, comfort, walk, run = table[self.characters].T
        paces = about_one(
            random_stream(group.seed, group.name, "pace"), len(core), group.pace_variation
        )
        paces = paces * np.sqrt(self.scales)  # longer legs go faster, as a pendulum's law has it
        bodies.place[:], bodies.z[:] = self.discs.places, self.discs.z
        bodies.core[:], bodies.comfort[:] = core * self.scales, comfort * self.scales
        walk = paces * (group.speed or walk)
        bodies.top_speed[:] = np.maximum(paces * run, walk)
        return np.asarray(walk, np.float32)


def muster(
    site: Site,
    groups: Sequence[AgentGroup],
    brains: Mapping[str, Brain],
    builds: Mapping[str, Sequence[BodySpec]],
    taken: Discs,
) -> Work[list[Muster]]:
    grids: dict[tuple[object, bool], NavGrid] = {}

    def bearings_of(group: AgentGroup, whole: bool, done: float) -> Work[Bearings]:
        ground = _ground_of(group)
        if (ground, whole) not in grids:
            sharing = [each for each in groups if _ground_of(each) == ground]
            headroom = max(build.height for each in sharing for build in builds[each.name])
            grids[ground, whole] = lay_grid(site, sharing, headroom, whole)
            yield Progress("Finding routes", done)
        core, comfort = np.max([radii(build) for build in builds[group.name]], axis=0).tolist()
        return take_bearings(site, grids[ground, whole], group, brains[group.name], core, comfort)

    musters, faults = [], []
    for number, group in enumerate(groups):
        yield Progress("Finding routes", done := number / len(groups))
        cast, bearings = builds[group.name], None
        # Those who stand cannot get out of a shot's way in time, so they are never put there.
        shots = Discs.none() if brains[group.name].travels else kept_clear(site, group)
        try:
            if group.seats:
                layout = take_seats(site, group, cast, taken, shots)
            else:
                try:
                    bearings = yield from bearings_of(group, False, done)
                except UnreachableError:
                    bearings = yield from bearings_of(group, True, done)
                yield Progress("Placing the agents", (number + 0.7) / len(groups))
                layout = lay_out(site, group, cast, bearings, taken + shots)
        except UserError as fault:
            faults.append(str(fault))
            continue
        musters.append(enlist(group, cast, bearings, layout))
        taken += musters[-1].discs
    if faults:
        raise UserError("\n".join(faults))
    return musters


def _ground_of(group: AgentGroup) -> object:
    return frozenset(group.ground), frozenset(group.exclude)


def enlist(
    group: AgentGroup, builds: Sequence[BodySpec], bearings: Bearings | None, layout: Layout
) -> Muster:
    def random(purpose: str) -> np.random.Generator:
        return random_stream(group.seed, group.name, purpose)

    around = Neighbourhood(layout.discs.places)
    return Muster(
        group,
        builds,
        bearings,
        layout,
        around.kinds(random("characters"), len(builds)),
        about_one(random("sizes"), len(layout.discs), group.size_variation),
        around.shares(random("tints")),
        around.shares(random("phases")),
    )
