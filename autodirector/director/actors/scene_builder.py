"""Builds the `SceneModel` from a sample: measures the actors, sets the scale and reads the set."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.errors import UserError
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array, length, min_max, transform
from ...maths.point_clouds import even_rows
from ...model.actor import Actor
from ...model.geometry import (
    ActionRange,
    MakeRayCaster,
    PlacedTable,
    ShapeTable,
    has_clear_parts,
    opaque_parts,
)
from ...model.scene_model import SceneModel, Zone
from ...model.scene_sample import SampledObject, SceneSample
from ...model.settings import Settings
from . import selection
from .carriers import find_rides
from .changing_actors import measure_cloud, with_usual_size
from .colours import with_colours
from .delegates import with_delegates
from .filler import measure_filler
from .flat_faces import find_flat_face
from .glowing_objects import glow_lamps
from .grouping import ObjectGroup, ObjectTree, naming_object
from .mark_owners import assign_marks
from .measurement import measure_actor
from .motion import PERSON_M
from .parts import ActorParts, to_4x4
from .scatter import bulk_of
from .speech.spoken_lines import still_speakers, with_spoken_lines

# Sizes in metres that are taken as meant, and heights that a wrong unit alone accounts for.
PLAUSIBLE_FIGURE_M, PLAUSIBLE_THING_M, USUAL_FIGURE_M = (0.7, 2.8), (0.03, 60), (1.2, 2.4)
MAX_BOUNDS_SAMPLES = 2000  # pieces of the set that its extent is measured from
FIXTURE_REACH_SIZES = 12.0  # how near a piece of the set is to an actor's range, to be a fixture
MAX_FIXTURES, RANGE_SAMPLES = 500, 64
GROUND_SIZES = 5  # a floor this many times as wide as an actor hides it when it is underneath
SET_PROGRESS = 0.8  # where the actors end and the set begins


def build_scene_model(
    sample: SceneSample,
    settings: Settings,
    make_caster: MakeRayCaster,
    called: Collection[str] = (),
    crowded: bool = False,
    every_piece: bool = False,
) -> Work[SceneModel]:
    """Each of `called` is an actor or part of one, even if still. If `crowded`, none is needed.

    Of very many loose pieces only delegates are actors, unless `every_piece` is asked for.
    """
    objects = ObjectTree(sample.items, len(sample.frames))
    yield from objects.prepare()
    settings = selection.with_required_actors(objects, settings, (*called, *still_speakers(sample)))
    groups = selection.group_actors(objects, settings)
    if not every_piece:
        yield Progress("Finding the actors", 0)
        groups = with_delegates(objects, groups, settings, sample.marks, float(sample.fps))
    animated = any(_changes(objects, member) for group in groups for member in group.members)
    lone_frame = objects.frames == 1 and groups  # where nothing can be seen to move
    if not (crowded or animated or lone_frame or settings.subjects or settings.actors):
        raise UserError(
            "Nothing that renders is animated in the frame range. Check the range, "
            "or name the objects to film as subjects."
        )
    builder = SceneModelBuilder(sample, objects, groups, settings, make_caster)
    units_per_metre, warnings = sample.units_per_metre, list(sample.warnings)
    actors = yield from builder.measured(units_per_metre)
    if (oversize := _oversize(_scale_witnesses(objects, groups, actors))) != 1:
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
    world = replace(world, warnings=tuple(warnings))
    return (yield from with_spoken_lines(world, sample, [group.members for group, _ in cast]))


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
        actors = []
        for number, group in enumerate(self.groups):
            yield Progress("Finding the actors", done := SET_PROGRESS * number / len(self.groups))
            actors.append(actor := self._measure(group, units_per_metre))
            for surface in (*actor.hull.surfaces.values(), *actor.hull.opaque_surfaces.values()):
                yield from scale_progress(surface.prepare(), done, done)
        return actors

    def _measure(self, group: ObjectGroup, units_per_metre: float, hollow: bool = False) -> Actor:
        sample, objects = self.sample, self.objects
        items, frames, fps = sample.items, len(sample.frames), float(sample.fps)
        root, scale = items[group.root], 1 / units_per_metre
        if group.is_filler:
            how = scale, self.see_through, self.make_caster, self.known is not None
            return measure_filler(sample, objects, group.members, *how)
        if root.changing and root.changing.grain:
            items = [*items]
            items[group.root] = root = self._without_stragglers(root, units_per_metre)
        body = ActorParts(items, group.members, frames, scale, self.see_through, self.known, hollow)
        name = items[naming_object(objects, group)].name
        if root.is_spray and not any(root.parent in each.members for each in self.groups):
            name = items[root.parent].name
        shown = _shown([items[member] for member in group.members], frames)
        if root.changing and root.changing.grain:
            actor = measure_cloud(name, body, shown, root.changing.grain * scale, self.make_caster)
        else:
            actor = measure_actor(name, body, shown, fps, self.make_caster)
            if (parked := self._parked(actor, units_per_metre)).any():
                body.rows, shown = slice(None), shown & ~parked
                actor = measure_actor(name, body, shown, fps, self.make_caster)
            if root.changing or not objects.at_full_scale(group.root).all():
                actor = with_usual_size(actor, body.past)
        if body.point_speeds is not None:
            actor = replace(actor, point_speeds=body.point_speeds * fps * actor.present[:, None])
        parts = [items[member] for member in group.members]
        looks = [part.look_changes for part in parts if part.look_changes is not None]
        return replace(
            with_colours(actor, items, group.members, scale),
            parts=tuple(part.name for part in parts),
            stands_for=group.stands_for,
            heap=group.heap,
            look_changes=np.max(looks, axis=0) * actor.present if looks else None,
            flat_face=find_flat_face(actor, parts, body.rows, body.past, scale),
        )

    def _parked(self, actor: Actor, units_per_metre: float) -> Array:
        """[frame]: where it waits under the ground, out of sight, with no set down there."""
        low, high, past = (
            actor.low * units_per_metre,
            actor.high * units_per_metre,
            slice(self.known),
        )
        never, top = np.zeros(len(low), bool), int(low[past, 2].argmax())
        if high[past, 2].min() > low[top, 2]:
            return never
        floor = self.objects.floor_under((low[top] + high[top]) / 2)
        if (
            floor is None
            or np.ptp(floor[:, :2], axis=0).min() < GROUND_SIZES * (high - low)[top].max()
        ):
            return never
        covered = ((low > floor[0]) & (high < floor[1]))[:, :2].all(axis=1)
        lowest = self.objects.still_boxes[:, 1, 2].min()  # the top of the lowest thing
        parked: Array = covered & (high[:, 2] < min(floor[0, 2], lowest))
        return parked

    def _without_stragglers(self, item: SampledObject, units_per_metre: float) -> SampledObject:
        shape = item.changing
        assert shape
        start = shape.bounds[shape.exists.argmax()]
        sources = np.full(len(shape.exists), start[0, 2])
        sources = np.minimum(sources, item.poses[:, 2, 3]) if item.is_spray else sources
        floor = self.objects.floor_under(np.r_[start.mean(axis=0)[:2], start[1, 2]])
        level = None if floor is None else float(floor[0, 2])
        return replace(item, changing=bulk_of(shape, sources, level, units_per_metre))

    def _with_carriers(self, cast: selection.Cast, units_per_metre: float) -> Work[selection.Cast]:
        """Give riders their `carrier`. One with people inside becomes their set, and is hollow."""
        objects, settings = self.objects, self.settings
        groups, actors = [group for group, _ in cast], [actor for _, actor in cast]
        possible = [
            row
            for row, group in enumerate(groups)
            if any(objects.moves[member] for member in group.members)
            and not objects.items[group.root].simulated
        ]
        rides = find_rides(actors, possible, float(self.sample.fps), self.known)
        rooms = {
            ride.carrier for row, ride in rides.items() if ride.is_inside and actors[row].weight
        }
        names = (*settings.subjects, *settings.weights)
        wanted = selection.chosen_groups(objects, groups, names) if rooms else set()
        for row in sorted(rooms):
            hollow = self._measure(groups[row], units_per_metre, hollow=True)
            hull = hollow.hull
            weight = actors[row].weight if id(groups[row]) in wanted else 0
            actors[row] = replace(
                actors[row],
                hull=hull,
                colours=hollow.colours,
                colour_shifts=hollow.colour_shifts,
                weight=weight,
            )
            for surface in (*hull.surfaces.values(), *hull.opaque_surfaces.values()):
                yield from scale_progress(surface.prepare(), 0, 0)
        for row, ride in rides.items():
            actors[row] = replace(actors[row], carrier=ride.poses)
        return list(zip(groups, actors, strict=True))

    def build_with_set(
        self, cast: selection.Cast, units_per_metre: float, last: SceneModel | None = None
    ) -> Work[SceneModel]:
        """The cast, with all else as the set. `last` has the same set, which is then reused."""
        sample = self.sample
        cast = yield from self._with_carriers(cast, units_per_metre)
        actors = selection.with_timed_weights(self.objects, cast, self.settings, sample.frames)
        in_cast = {member for group, _ in cast for member in group.members}
        to_metres = np.diag((*[1 / units_per_metre] * 3, 1.0))
        past = slice(self.known)
        corners = [end for a in actors for end in (a.low[past].min(0), a.high[past].max(0))]
        rest = {n: item for n, item in enumerate(sample.items) if n not in in_cast and item.shapes}
        pieces = []
        for item in rest.values():
            yield Progress("Reading the set", 0)
            shapes = ShapeTable.of(item.shapes).moved(to_metres @ to_4x4(item.poses[0]))
            pieces.append((item.name, shapes))
        scenery = replace(PlacedTable.named(pieces), action=_action_range(actors, past))
        del pieces
        if last:
            opaque, solid = last.opaque, last.solid
        else:
            marked = np.array([index in self.see_through for index in rest], bool)
            opaque = self.make_caster(opaque_parts(scenery.only(~marked[scenery.owners])))
            has_glass = self.see_through or has_clear_parts(scenery)
            solid = self.make_caster(scenery) if has_glass else opaque
        for surface in (opaque, solid):
            yield from surface.prepare()
        shapes, some = scenery.shapes, slice(None, None, len(scenery) // MAX_BOUNDS_SAMPLES + 1)
        ends = transform(shapes.matrices[some, None], shapes.mesh_ends[shapes.kinds[some]])
        corners += list(ends.reshape(-1, 3))
        reach = float(length(np.ptp(corners or [np.zeros(3)], axis=0)))
        yield Progress("Reading the set", 1)
        marks = assign_marks(sample, [(g.members, actor) for g, actor in cast], units_per_metre)
        frames, fps, aspect = sample.frames, sample.fps, sample.aspect
        world = SceneModel(frames, fps, aspect, units_per_metre, actors, opaque, solid, reach)
        lighting = sample.lighting and sample.lighting.in_metres(units_per_metre)
        if lighting:
            glows = glow_lamps(sample.items, in_cast, actors, 1 / units_per_metre)
            lighting = replace(lighting, glows=glows)
        fixtures = _fixtures(scenery, actors)
        return replace(world, fixtures=fixtures, marks=marks, lighting=lighting)


def _action_range(actors: tuple[Actor, ...], past: slice) -> ActionRange | None:
    paths = [actor.core[past][actor.present[past]] for actor in actors if actor.weight > 0]
    if not any(map(len, paths)):
        return None
    return ActionRange(np.array(min_max(np.concatenate(paths), 0)), len(actors[0].core))


def _fixtures(scenery: PlacedTable, actors: tuple[Actor, ...]) -> tuple[Zone, ...]:
    """The box round each piece of the set near the range of an actor."""
    things = [a for a in actors if a.weight > 0 or a.is_prop]
    if not (things and scenery):
        return ()
    low = np.min([a.low.min(axis=0) - FIXTURE_REACH_SIZES * a.size for a in things], axis=0)
    high = np.max([a.high.max(axis=0) + FIXTURE_REACH_SIZES * a.size for a in things], axis=0)
    shapes = scenery.shapes
    middles, reach = shapes.bounds
    near = ((middles + reach > low) & (middles - reach < high)).all(axis=1)
    rows = np.flatnonzero(near)
    if len(rows) > MAX_FIXTURES:  # those that the actors pass nearest
        cores = np.concatenate([actor.core for actor in things])
        cores = cores[even_rows(len(cores), RANGE_SAMPLES)]
        gaps = np.full(len(rows), np.inf)
        centres, extents = middles[rows], reach[rows]
        for core in cores:
            gaps = np.minimum(gaps, length(np.maximum(np.abs(centres - core) - extents, 0)))
        rows = np.sort(rows[np.argsort(gaps, kind="stable")[:MAX_FIXTURES]])
    poses = np.concatenate([shapes.matrices[rows, :3, :3], middles[rows, :, None]], axis=2)
    halves = np.ptp(shapes.mesh_ends[shapes.kinds[rows]], axis=1) / 2
    return tuple(map(Zone, (scenery[row][0] for row in rows), poses, halves))


def _changes(objects: ObjectTree, index: int) -> bool:
    """Whether an object moves, changes its shape or its look, or comes and goes."""
    shown = objects.items[index].shown
    appears = shown is not None and shown.any() and not shown.all()
    return bool(objects.moves[index] or objects.changes_look[index] or appears)


def _shown(members: list[SampledObject], frames: int) -> Array:
    """[frame]: whether any of their geometry renders."""
    parts = [member for member in members if member.has_geometry]
    shown: Array = np.full(frames, not parts)
    for part in parts:
        exists = part.changing.exists if part.changing else True
        shown |= exists if part.shown is None else exists & part.shown
    return shown


def _scale_witnesses(
    objects: ObjectTree, groups: list[ObjectGroup], actors: list[Actor]
) -> list[Actor]:
    """Those to judge the scale by. A sea, a spray or a glowing wall may be of any vast size."""

    def is_rigid(root: int) -> bool:
        only_glows = objects.changes_look[root] and not objects.moves[root]
        return not (only_glows or objects.items[root].changing)

    pairs = zip(groups, actors, strict=True)
    return [a for g, a in pairs if a.head or a.size < PLAUSIBLE_THING_M[1] or is_rigid(g.root)]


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
