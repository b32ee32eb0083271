"""Builds the scene model for live mode, finding its actors only from the frames seen so far."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ...core.progress import Work
from ...maths.arrays import Array, flat, length
from ...model.geometry import MakeRayCaster
from ...model.scene_model import SceneModel
from ...model.scene_sample import SampledObject, SceneSample
from ...model.settings import Settings
from ..actors.delegates import with_delegates
from ..actors.grouping import ObjectGroup, ObjectTree, changes_shape, varies
from ..actors.mark_owners import assign_marks
from ..actors.scene_builder import SceneModelBuilder
from ..actors.selection import assign_weights, group_actors
from ..hiding.spans import with_hiding

MAX_GROWTH = 2  # an actor whose bounds grow by more than this factor is measured again


@dataclass(eq=False)
class SceneMonitor:
    """Keeps live mode's scene model, `world`, up to date as frames arrive.

    Its arrays extend past the current frame, but no frame's values depend on a later frame.
    """

    sample: SceneSample
    whole: SceneModel  # only what no animation can change is used: scale, zones and the like
    settings: Settings
    make_surface: MakeRayCaster

    def __post_init__(self) -> None:
        self.world: SceneModel | None = None
        self._known = 0  # how many frames had been seen when `world` was last built
        self._members: list[list[int]] = []
        self._resting: list[int] = []

    def world_at(self, now: int, filmed: Collection[str] = ()) -> Work[SceneModel]:
        """The scene model as of frame `now`, rebuilt if the new frames may change its actors.

        Delegates are chosen afresh, but those named in `filmed` stay.
        """
        known = min(max(now + 1, 2), len(self.sample.frames))  # it takes two to see what moves
        if self.world is None or known >= 2 * self._known or self._has_changed(known):
            yield from self._rebuild(known, filmed)
        assert self.world
        if self.sample.marks:  # whom a line is said to is judged on the part heard so far
            cast = list(zip(self._members, self.world.actors, strict=True))
            marks = assign_marks(self.sample.until(known), cast, self.whole.units_per_metre)
            self.world = replace(self.world, marks=marks)
        return self.world

    def _group_objects(
        self, known: int, filmed: Collection[str]
    ) -> tuple[ObjectTree, list[ObjectGroup]]:
        """The objects and their groups, by what moves in the first `known` frames."""
        objects = ObjectTree(self.sample.until(known).items, known)
        pairs = list(zip(objects.moves, self.sample.items, strict=True))
        objects.moves = [moves or item.simulated for moves, item in pairs]
        groups = group_actors(objects, self.settings)
        if not groups:  # nothing yet, so watch whatever is rigged to move
            objects.moves = [_may_change(item) for _, item in pairs]
            groups = group_actors(objects, self.settings)
        cast = zip(self._members, self.world.actors if self.world else (), strict=True)
        kept = [members[0] for members, actor in cast if actor.name in filmed]
        marks, fps = [m for m in self.sample.marks if m.start < known], float(self.sample.fps)
        return objects, with_delegates(objects, groups, self.settings, marks, fps, kept)

    def _has_changed(self, known: int) -> bool:
        assert self.world
        items, then = self.sample.items, self._known
        if any(varies(items[index].poses[:known]) for index in self._resting):
            return True
        shapes = (items[index].changing for index in self._resting)
        if any(changes_shape(shape.until(known)) for shape in shapes if shape):
            return True
        looks = (item.look_changes for item in items if item.look_changes is not None)
        if any(changes[then:known].any() and not changes[:then].any() for changes in looks):
            return True
        shown = (item.shown[then - 1 : known] for item in items if item.shown is not None)
        if any(varies(1.0 * flags) for flags in shown):
            return True
        for actor in self.world.actors:
            extents = length(actor.high[:known] - actor.low[:known])
            appeared = actor.present[:known].any() != actor.present[:then].any()
            if appeared or extents[-1] > MAX_GROWTH * extents[:then].max():
                return True
            core = actor.core
            if not actor.limbs and _span(core[:then]) <= actor.size < _span(core[:known]):
                return True  # it may be a vehicle after all
        return False

    def _rebuild(self, known: int, filmed: Collection[str]) -> Work[None]:
        objects, groups = self._group_objects(known, filmed)
        # Far enough for the shot in progress, until the next rebuild.
        sample = self.sample.until(2 * known + self.whole.count(self.settings.live_reset_s) + 1)
        settings, whole = self.settings, self.whole
        builder = SceneModelBuilder(sample, objects, groups, settings, self.make_surface, known)
        measured = yield from builder.measured(whole.units_per_metre)
        actors = dict(zip(map(id, groups), measured, strict=True))
        seen = [actor.during(slice(known)) for actor in measured]
        so_far = assign_weights(objects, groups, seen, settings)
        cast = [(g, replace(actors[id(g)], weight=actor.weight)) for g, actor in so_far]
        if not cast:  # a camera needs something to be set up on
            cast = [(groups[0], replace(measured[0], weight=0))]
        in_cast = {member for group, _ in cast for member in group.members}
        last = self.world if in_cast == set().union(*self._members) else None
        world = yield from builder.build_with_set(cast, whole.units_per_metre, last)
        world = with_hiding(world, whole.hiding)
        self.world = replace(world, extras=whole.extras, zones=whole.zones, keep_out=whole.keep_out)
        self._known, self._members = known, [group.members for group, _ in cast]
        items = enumerate(self.sample.items)
        animated = (index for index, item in items if len(item.poses) > 1 or item.changing)
        self._resting = [index for index in animated if not objects.moves[index]]


def _may_change(item: SampledObject) -> bool:
    tables = (item.changing, item.look_changes, item.shown)
    return len(item.poses) > 1 or any(table is not None for table in tables)


def _span(places: Array) -> float:
    return float(length(np.ptp(flat(places), axis=0)))
