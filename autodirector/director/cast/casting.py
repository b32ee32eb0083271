"""Builds the take: casts the actors, applies the user's choices, and sets the scale."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length, transform
from ...model.errors import UserError, suggestion
from ...model.progress import Progress, Work
from ...model.scene import Mesh, SceneSample
from ...model.settings import Settings
from ...model.take import Actor, Take, Zone
from ..action.notes import cast_marks
from .bodies import measure
from .grouping import Family, Group, find_groups, top_of
from .passengers import passengers
from .puppet import MakeSurface, Puppet, square

PERSON_M = 1.75
NAMING_SETTINGS = ("subjects", "actors", "ignore", "see_through", "zones", "weights")


def check_names(settings: Settings, known: Collection[str]) -> None:
    faults = [
        f"'{key}' names '{name}', which is not in the scene. {suggestion(name, known)}"
        for key in NAMING_SETTINGS
        for name in getattr(settings, key)
        if name not in known
    ]
    if faults:
        raise UserError("\n".join(faults))


def cast_take(sample: SceneSample, settings: Settings, make_surface: MakeSurface) -> Work[Take]:
    family = Family(sample.items, len(sample.frames))
    groups = _groups(family, settings)
    warnings = list(sample.warnings)
    glass = {
        member for index in _named(family, settings.see_through) for member in family.below(index)
    }

    def measured(units_per_metre: float) -> Work[list[Actor]]:
        actors = []
        for number, group in enumerate(groups):
            yield Progress("Finding the actors", 0.8 * number / len(groups))
            puppet = Puppet(sample.items, group.members, family.frames, 1 / units_per_metre, glass)
            name, shown = sample.items[top_of(family, group)].name, _shown(sample, group)
            actors.append(measure(name, puppet, shown, float(sample.fps), make_surface))
        return actors

    units_per_metre = sample.units_per_metre
    actors = yield from measured(units_per_metre)
    if (oversize := _oversize(actors)) != 1:
        units_per_metre *= oversize
        actors = yield from measured(units_per_metre)
        warnings.append(
            f"By the scene's unit scale the actors are {oversize:.3g} times life size. "
            f"They are filmed as if a metre were {units_per_metre:.3g} units."
        )
    cast = _weigh(family, dict(zip(map(id, groups), actors, strict=True)), groups, settings)
    yield Progress("Reading the set", 0.8)
    in_cast = {member for group, _ in cast for member in group.members}
    to_metres = np.diag((*[1 / units_per_metre] * 3, 1.0))
    scenery = [
        (index in glass, (item.name, mesh, to_metres @ square(item.poses[0]) @ matrix))
        for index, item in enumerate(sample.items)
        if index not in in_cast and np.isfinite(item.poses[0]).all()
        for mesh, matrix in item.shapes
    ]
    opaque = make_surface([placed for clear, placed in scenery if not clear])
    solid = make_surface([placed for _, placed in scenery]) if glass else opaque
    corners = [end for _, actor in cast for end in (actor.low.min(axis=0), actor.high.max(axis=0))]
    for _, (_, mesh, matrix) in scenery[:: len(scenery) // 2000 + 1]:
        corners += list(transform(matrix, np.array([mesh.vertices.min(0), mesh.vertices.max(0)])))
    reach = float(length(np.ptp(corners, axis=0)))
    fixtures = _fixtures([placed for _, placed in scenery], [actor for _, actor in cast])
    return Take(
        sample.frames,
        sample.fps,
        sample.aspect,
        units_per_metre,
        tuple(actor for _, actor in cast),
        opaque,
        solid,
        reach,
        tuple(warnings),
        fixtures=fixtures,
        marks=cast_marks(sample, [(g.members, actor) for g, actor in cast], units_per_metre),
    )


def _fixtures(scenery: list[tuple[str, Mesh, Array]], actors: list[Actor]) -> tuple[Zone, ...]:
    """The box round each piece of the set that a prop comes near."""
    props = [actor for actor in actors if actor.is_prop]
    if not props:
        return ()
    ends = {mesh: (mesh.vertices.min(0), mesh.vertices.max(0)) for _, mesh, _ in scenery}
    low = np.min([prop.low.min(axis=0) for prop in props], axis=0)
    high = np.max([prop.high.max(axis=0) for prop in props], axis=0)
    fixtures = []
    for name, mesh, matrix in scenery:
        middle, halves = transform(matrix, np.mean(ends[mesh], axis=0)), np.ptp(ends[mesh], 0) / 2
        reach = np.abs(matrix[:3, :3]) @ halves
        if ((middle + reach > low) & (middle - reach < high)).all():
            fixtures.append(Zone(name, np.c_[matrix[:3, :3], middle], halves))
    return tuple(fixtures)


def _named(family: Family, names: Iterable[str]) -> list[int]:
    """An instanced object's plain name stands for all of its copies."""
    wanted = set(names)
    return [
        index
        for index, item in enumerate(family.items)
        if item.name in wanted or item.name.rpartition("/")[2] in wanted
    ]


def _groups_of(family: Family, groups: list[Group], index: int) -> list[Group]:
    """The actor that an object is part of, or else all those that it holds."""
    held = set(family.below(index))
    inside = [group for group in groups if index in group.members]
    return inside or [group for group in groups if group.root in held]


def _groups(family: Family, settings: Settings) -> list[Group]:
    found, people = find_groups(family, frozenset()), set[int]()
    while more := {index for group in found for index in passengers(family, group)} - people:
        people |= more
        found = find_groups(family, frozenset(people))
    forced = {i for i in _named(family, settings.subjects) if not _groups_of(family, found, i)}
    for index in _named(family, settings.actors):
        holds_actor = any(group.root in family.below(index) for group in found)
        if not holds_actor and family.items[index].skin is None:
            forced.add(index)
    animated = any(family.moves[member] for group in found for member in group.members)
    lone_frame = family.frames == 1 and found  # where nothing can be seen to move
    if not (animated or lone_frame or settings.subjects or settings.actors):
        raise UserError(
            "Nothing that renders is animated in the frame range. Check the range, "
            "or name the objects to film as subjects."
        )
    unseen = [name for name in settings.subjects if not _named(family, [name])]
    for index in sorted(forced):
        if not family.solid(family.below(index)) and not family.items[index].bones:
            unseen.append(family.items[index].name)
    if unseen:
        raise UserError(
            "\n".join(
                f"'{name}' has nothing that renders, so it cannot be filmed. "
                "Name a mesh, a rig or the parent of one, and enable it in renders."
                for name in unseen
            )
        )
    groups = find_groups(family, frozenset(forced | people)) if forced else found
    return groups + _coming_and_going(family, groups)


def _coming_and_going(family: Family, groups: list[Group]) -> list[Group]:
    """Scenery whose visibility is animated, and so cannot be part of the still set."""
    taken = {member for group in groups for member in group.members}
    return [
        Group(index, [index])
        for index, item in enumerate(family.items)
        if index not in taken and item.shapes and item.shown is not None and not item.shown.all()
    ]


def _shown(sample: SceneSample, group: Group) -> Array:
    parts = [sample.items[member] for member in group.members if sample.items[member].shapes]
    shown: Array = np.full(len(sample.frames), not parts)
    for part in parts:
        shown |= True if part.shown is None else part.shown
    return shown


def _oversize(actors: list[Actor]) -> float:
    """How many times life size the scene is built: 1 unless that is far off."""
    heights = [actor.size for actor in actors if actor.kind == "figure"]
    size = float(np.median(heights or [actor.size for actor in actors] or [1]))
    if (0.7 < size < 2.8) if heights else (0.03 < size < 60):
        return 1.0
    wrong_unit = 10.0 ** round(float(np.log10(size / PERSON_M)))
    return wrong_unit if not heights or 1.2 < size / wrong_unit < 2.4 else size / PERSON_M


def _weigh(
    family: Family, actors: dict[int, Actor], groups: list[Group], settings: Settings
) -> list[tuple[Group, Actor]]:
    """Give each actor its weight, and send still rigs that are not people back to the set."""

    def chosen(names: Iterable[str]) -> set[int]:
        items = _named(family, names)
        return {id(group) for index in items for group in _groups_of(family, groups, index)}

    subjects, ignored = chosen(settings.subjects), chosen(settings.ignore)
    wanted = subjects | chosen(settings.actors)
    weights = {key: w for name, w in settings.weights.items() for key in chosen([name])}
    cast = []
    for group in groups:
        key, actor = id(group), actors[id(group)]
        still = not any(family.moves[member] for member in group.members)
        scenery = key not in wanted and still and actor.head is None
        if scenery and actor.present.all():
            continue
        left_out = key in ignored or (bool(settings.subjects) and key not in subjects)
        backdrop = scenery or (key not in wanted and _is_backdrop(actor, actors.values()))
        cast.append(
            (group, replace(actor, weight=0 if left_out or backdrop else weights.get(key, 1)))
        )
    if not any(actor.weight > 0 and actor.present.any() for _, actor in cast):
        raise UserError(
            "No actor is left to film: each is hidden in the render, ignored or weighted 0. "
            "Check 'subjects', 'ignore' and 'weights'."
        )
    return cast


def _is_backdrop(actor: Actor, everyone: Iterable[Actor]) -> bool:
    """Moving scenery, such as a turning sky or the ship that people stand on."""
    return actor.head is None and any(
        actor.size > 5 * other.size
        and not other.is_prop
        and ((other.core > actor.low) & (other.core < actor.high))[:, :2].all(axis=1).mean() > 0.9
        for other in everyone
    )
