"""Gets groups ready to walk: their routes, their places and who is who."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...maths.streams import stream
from ...model.brain import Brain
from ...model.errors import UserError
from ...model.progress import Progress, Work
from ...model.recipe import Group
from ...model.site import Site
from ...model.tracks import Build
from .bearings import Bearings, UnreachableError, take_bearings
from .bodies import Bodies, radii
from .grid import Grid
from .placing import Discs, scatter
from .regions import lay_grid
from .variety import Neighbourhood, about_one


@dataclass(frozen=True, eq=False)
class Muster:
    """A group on its first frame. Arrays are [agent]."""

    group: Group
    builds: Sequence[Build]
    bearings: Bearings
    discs: Discs
    characters: Array
    scales: Array
    tints: Array
    phases: Array

    def embody(self, bodies: Bodies) -> Array:
        """Fill in its agents' bodies, and return the speed at which each likes to walk."""
        group = self.group
        table = np.array([(*radii(b), b.walk_speed, b.run_speed) for b in self.builds])
        core, comfort, walk, run = table[self.characters].T
        paces = about_one(stream(group.seed, group.name, "pace"), len(core), group.pace_variation)
        paces = paces * np.sqrt(self.scales)  # longer legs go faster, as a pendulum's law has it
        bodies.place[:], bodies.z[:] = self.discs.places, self.discs.z
        bodies.core[:], bodies.comfort[:] = core * self.scales, comfort * self.scales
        walk = paces * (group.speed or walk)
        bodies.top_speed[:] = np.maximum(paces * run, walk)
        return np.asarray(walk, np.float32)


def muster(
    site: Site,
    groups: Sequence[Group],
    brains: Mapping[str, Brain],
    builds: Mapping[str, Sequence[Build]],
    taken: Discs,
) -> Work[list[Muster]]:
    grids: dict[tuple[frozenset[str], bool], Grid] = {}

    def bearings_of(group: Group, whole: bool) -> Bearings:
        ground = frozenset(group.ground)
        if (ground, whole) not in grids:
            sharing = [each for each in groups if frozenset(each.ground) == ground]
            headroom = max(build.height for each in sharing for build in builds[each.name])
            grids[ground, whole] = lay_grid(site, sharing, headroom, whole)
        core, comfort = np.max([radii(build) for build in builds[group.name]], axis=0).tolist()
        return take_bearings(site, grids[ground, whole], group, brains[group.name], core, comfort)

    musters, faults = [], []
    for number, group in enumerate(groups):
        yield Progress("Finding routes", number / len(groups))
        try:
            try:
                bearings = bearings_of(group, whole=False)
            except UnreachableError:
                bearings = bearings_of(group, whole=True)
        except UserError as fault:
            faults.append(str(fault))
            continue
        yield Progress("Placing the agents", (number + 0.7) / len(groups))
        musters.append(_place(group, builds[group.name], bearings, taken))
        taken += musters[-1].discs
    if faults:
        raise UserError("\n".join(faults))
    return musters


def _place(group: Group, builds: Sequence[Build], bearings: Bearings, taken: Discs) -> Muster:
    def random(purpose: str) -> np.random.Generator:
        return stream(group.seed, group.name, purpose)

    core, comfort = np.max([radii(build) for build in builds], axis=0).tolist()
    radius = max(0.95 * comfort, core * (1 + group.size_variation))
    discs = scatter(bearings.grid, bearings.start, group.count, radius, taken, random("places"))
    around = Neighbourhood(discs.places)
    return Muster(
        group,
        builds,
        bearings,
        discs,
        around.kinds(random("characters"), len(builds)),
        about_one(random("sizes"), len(discs), group.size_variation),
        around.shares(random("tints")),
        around.shares(random("phases")),
    )
