"""Spawns groups: finds their goals, lays them out, and draws each agent's character and size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...model.brain import Brain
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec, Tracks
from ...navigation.grid import NavGrid
from .camera_clearance import camera_discs
from .goals import GroupGoals, UnreachableError, build_grid, find_goals
from .layouts import GroupLayout, lay_out, take_seats
from .scatter import Discs, widest_radii
from .variation import draw_traits


@dataclass(frozen=True, eq=False)
class SpawnedGroup:
    """A group on its first frame. Arrays are [agent]."""

    group: AgentGroup
    brain: Brain
    specs: Sequence[BodySpec]
    goals: GroupGoals | None  # those in seats need none
    layout: GroupLayout
    characters: Array
    scales: Array
    tints: Array
    phases: Array

    @property
    def discs(self) -> Discs:
        return self.layout.discs

    def tracks(self, places: Array, headings: Array, actions: Array) -> Tracks:
        traits = (self.characters, self.scales, self.tints, self.phases)
        return Tracks(self.group.name, places, headings, actions, *traits)


def spawn_groups(
    site: Site,
    groups: Sequence[AgentGroup],
    brains: Mapping[str, Brain],
    specs: Mapping[str, Sequence[BodySpec]],
    taken: Discs,
) -> Work[list[SpawnedGroup]]:
    """Spawn each group in turn, clear of `taken` and of the earlier groups."""
    grids: dict[tuple[object, bool], NavGrid] = {}

    def goals_of(group: AgentGroup, whole: bool, done: float) -> Work[GroupGoals]:
        ground = _ground_of(group)
        if (ground, whole) not in grids:
            sharing = [each for each in groups if _ground_of(each) == ground]
            headroom = max(spec.height for each in sharing for spec in specs[each.name])
            grids[ground, whole] = build_grid(site, sharing, headroom, whole)
            yield Progress("Finding routes", done)
        core, comfort = widest_radii(specs[group.name])
        return find_goals(site, grids[ground, whole], group, brains[group.name], core, comfort)

    spawned_groups, faults = [], []
    for number, group in enumerate(groups):
        yield Progress("Finding routes", done := number / len(groups))
        brain, cast, goals = brains[group.name], specs[group.name], None
        # Those who stand cannot get out of a shot's way in time, so they are never put there.
        in_shot = Discs.none() if brain.travels else camera_discs(site, group)
        try:
            if group.seats:
                layout = take_seats(site, group, cast, taken, in_shot)
            else:
                try:
                    goals = yield from goals_of(group, False, done)
                except UnreachableError:
                    goals = yield from goals_of(group, True, done)
                yield Progress("Placing the agents", (number + 0.7) / len(groups))
                layout = lay_out(site, group, cast, goals, taken + in_shot)
        except UserError as fault:
            faults.append(str(fault))
            continue
        traits = draw_traits(group, len(cast), layout.discs.places)
        spawned_groups.append(SpawnedGroup(group, brain, cast, goals, layout, *traits))
        taken += layout.discs
    if faults:
        raise UserError("\n".join(faults))
    return spawned_groups


def _ground_of(group: AgentGroup) -> object:
    return frozenset(group.ground), frozenset(group.exclude)
