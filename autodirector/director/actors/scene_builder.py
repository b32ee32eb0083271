"""Builds the `SceneModel` from a sample: measures the actors, sets the scale and reads the set."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.errors import UserError
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array, dot, length, min_max, transform
from ...model.actor import Actor
from ...model.geometry import MakeRayCaster, PlacedMesh, TriangleMesh
from ...model.scene_model import SceneModel, Zone
from ...model.scene_sample import SceneSample
from ...model.settings import Settings
from . import selection
from .grouping import ObjectGroup, ObjectTree, naming_object
from .mark_owners import assign_marks
from .measurement import measure_actor
from .motion import PERSON_M
from .parts import ActorParts, to_4x4

# Sizes in metres that are taken as meant, and heights that a wrong unit alone accounts for.
PLAUSIBLE_FIGURE_M, PLAUSIBLE_THING_M, USUAL_FIGURE_M = (0.7, 2.8), (0.03, 60), (1.2, 2.4)
MAX_BOUNDS_SAMPLES = 2000  # pieces of the set that its extent is measured from
SET_PROGRESS = 0.8  # where the actors end and the set begins


def build_scene_model(
    sample: SceneSample,
    settings: Settings,
    make_caster: MakeRayCaster,
    called: Collection[str] = (),
    crowded: bool = False,
) -> Work[SceneModel]:
    """Each of `called` is an actor or part of one, even if still. If `crowded`, none is needed."""
    objects = ObjectTree(sample.items, len(sample.frames))
    settings = selection.with_required_actors(objects, settings, called)
    groups = selection.group_actors(objects, settings)
    animated = any(objects.moves[member] for group in groups for member in group.members)
    lone_frame = objects.frames == 1 and groups  # where nothing can be seen to move
    if not (crowded or animated or lone_frame or settings.subjects or settings.actors):
        raise UserError(
            "Nothing that renders is animated in the frame range. Check the range, "
            "or name the objects to film as subjects."
        )
    builder = SceneModelBuilder(sample, objects, groups, settings, make_caster)
    units_per_metre, warnings = sample.units_per_metre, list(sample.warnings)
    actors = yield from builder.measured(units_per_metre)
    if (oversize := _oversize(actors)) != 1:
        units_per_metre *= oversize
        actors = yield from builder.measured(units_per_metre)
        warnings.append(
            f"By the scene's unit scale the actors are {oversize:.3g} times life size. "
            f"They are filmed as if a metre were {units_per_metre:.3g} units."
        )
    cast = selection.assign_weights(objects, groups, actors, settings)
    if not crowded and not any(actor.weight > 0 and actor.present.any() for _, actor in cast):
        raise UserError(
            "No actor is left to film: each is hidden in the render, ignored or weighted 0. "
            "Check 'subjects', 'ignore' and 'weights'."
        )
    building = builder.build_with_set(cast, units_per_metre)
    world = yield from scale_progress(building, SET_PROGRESS, 1)
    return replace(world, warnings=tuple(warnings))


@dataclass
class SceneModelBuilder:
    """The two steps of `build_scene_model`, which live mode repeats as it sees more frames."""

    sample: SceneSample
    objects: ObjectTree
    groups: list[ObjectGroup]
    settings: Settings
    make_caster: MakeRayCaster
    known: int | None = None  # live: the frames that have been seen

    @cached_property
    def see_through(self) -> set[int]:
        named = selection.named_items(self.objects, self.settings.see_through)
        return {member for index in named for member in self.objects.below(index)}

    def measured(self, units_per_metre: float) -> Work[list[Actor]]:
        """An actor for each group."""
        sample, items, actors = self.sample, self.sample.items, []
        for number, group in enumerate(self.groups):
            yield Progress("Finding the actors", done := SET_PROGRESS * number / len(self.groups))
            frames, scale = len(sample.frames), 1 / units_per_metre
            body = ActorParts(items, group.members, frames, scale, self.see_through, self.known)
            name = items[naming_object(self.objects, group)].name
            shown = _shown(sample, group)
            actor = measure_actor(name, body, shown, float(sample.fps), self.make_caster)
            for surface in actor.hull.surfaces.values():
                yield from scale_progress(surface.prepare(), done, done)
            actors.append(
                replace(actor, parts=tuple(items[member].name for member in group.members))
            )
        return actors

    def build_with_set(
        self, cast: selection.Cast, units_per_metre: float, last: SceneModel | None = None
    ) -> Work[SceneModel]:
        """The cast, with all else as the set. `last` has the same set, which is then reused."""
        sample = self.sample
        actors = selection.with_timed_weights(self.objects, cast, self.settings, sample.frames)
        in_cast = {member for group, _ in cast for member in group.members}
        to_metres = np.diag((*[1 / units_per_metre] * 3, 1.0))
        pieces = [
            (index, (item.name, mesh, to_metres @ to_4x4(item.poses[0]) @ matrix))
            for index, item in enumerate(sample.items)
            if index not in in_cast
            for mesh, matrix in item.shapes
        ]
        scenery = [placed for _, placed in pieces]
        if last:
            opaque, solid = last.opaque, last.solid
        else:
            opaque = self.make_caster(
                [each for item, each in pieces if item not in self.see_through]
            )
            solid = self.make_caster(scenery) if self.see_through else opaque
        for surface in (opaque, solid):
            yield from surface.prepare()
        past = slice(self.known)
        boxes = {}
        for mesh in dict.fromkeys(mesh for _, mesh, _ in scenery):
            yield Progress("Reading the set", 1)
            boxes[mesh] = np.array(min_max(mesh.vertices, 0))
        corners = [end for a in actors for end in (a.low[past].min(0), a.high[past].max(0))]
        for _, mesh, matrix in scenery[:: len(scenery) // MAX_BOUNDS_SAMPLES + 1]:
            corners += list(transform(matrix, boxes[mesh]))
        reach = float(length(np.ptp(corners or [np.zeros(3)], axis=0)))
        marks = assign_marks(sample, [(g.members, actor) for g, actor in cast], units_per_metre)
        frames, fps, aspect = sample.frames, sample.fps, sample.aspect
        world = SceneModel(frames, fps, aspect, units_per_metre, actors, opaque, solid, reach)
        return replace(world, fixtures=_fixtures(scenery, boxes, actors), marks=marks)


def _fixtures(
    scenery: list[PlacedMesh], boxes: dict[TriangleMesh, Array], actors: tuple[Actor, ...]
) -> tuple[Zone, ...]:
    """The box round each piece of the set that a prop comes near."""
    props = [actor for actor in actors if actor.is_prop]
    if not (props and scenery):
        return ()
    low = np.min([prop.low.min(axis=0) for prop in props], axis=0)
    high = np.max([prop.high.max(axis=0) for prop in props], axis=0)
    matrices = np.array([matrix[:3] for _, _, matrix in scenery])
    ends = np.array([boxes[mesh] for _, mesh, _ in scenery])
    middles, halves = transform(matrices, ends.mean(axis=1)), np.ptp(ends, axis=1) / 2
    reach = dot(np.abs(matrices[..., :3]), halves[:, None])
    near = ((middles + reach > low) & (middles - reach < high)).all(axis=1)
    poses = np.concatenate([matrices[..., :3], middles[..., None]], axis=2)
    return tuple(Zone(scenery[row][0], poses[row], halves[row]) for row in np.flatnonzero(near))


def _shown(sample: SceneSample, group: ObjectGroup) -> Array:
    """[frame]: whether any of the group's geometry renders."""
    parts = [sample.items[member] for member in group.members if sample.items[member].shapes]
    shown: Array = np.full(len(sample.frames), not parts)
    for part in parts:
        shown |= True if part.shown is None else part.shown
    return shown


def _oversize(actors: list[Actor]) -> float:
    """How many times life size the scene is built: 1 unless that is far off."""
    heights = [actor.size for actor in actors if actor.traits.upright]
    size = float(np.median(heights or [actor.size for actor in actors] or [1]))
    least, most = PLAUSIBLE_FIGURE_M if heights else PLAUSIBLE_THING_M
    if least < size < most:
        return 1.0
    wrong_unit = 10.0 ** round(float(np.log10(size / PERSON_M)))
    usual = USUAL_FIGURE_M[0] < size / wrong_unit < USUAL_FIGURE_M[1]
    return wrong_unit if usual or not heights else size / PERSON_M
