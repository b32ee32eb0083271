"""Who is in the cast and how much each matters: those that are found, and the user's choices."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ...core.errors import UserError, suggestion
from ...maths.arrays import Array
from ...model.actor import Actor
from ...model.settings import Settings, read_timed_weight
from .grouping import ObjectGroup, ObjectTree, find_moving_groups
from .passengers import passengers

OBJECT_NAME_SETTINGS = (
    "subjects",
    "actors",
    "ignore",
    "see_through",
    "zones",
    "keep_out",
    "weights",
)

Cast = list[tuple[ObjectGroup, Actor]]


def check_object_names(settings: Settings, known: Collection[str]) -> None:
    named = {key: getattr(settings, key) for key in OBJECT_NAME_SETTINGS}
    named["matters"] = [read_timed_weight(spell)[0] for spell in settings.matters]
    faults = [
        f"'{key}' names '{name}', which is not in the scene. {suggestion(name, known)}"
        for key, names in named.items()
        for name in names
        if name not in known
    ]
    if faults:
        raise UserError("\n".join(faults))


def named_items(family: ObjectTree, names: Iterable[str]) -> list[int]:
    """An instanced object's plain name stands for all of its copies."""
    wanted = set(names)
    return [
        index
        for index, item in enumerate(family.items)
        if item.name in wanted or (item.plain_name and item.plain_name in wanted)
    ]


def _groups_of(family: ObjectTree, groups: list[ObjectGroup], index: int) -> list[ObjectGroup]:
    """The actor that an object is part of, or else all those that it holds."""
    held = set(family.below(index))
    inside = [group for group in groups if index in group.members]
    return inside or [group for group in groups if group.root in held]


def with_called(family: ObjectTree, settings: Settings, called: Collection[str]) -> Settings:
    """Add to the settings' actors those of `called` that render and are part of no other."""
    if not called:
        return settings
    groups, more = group_actors(family, settings), []
    for name in dict.fromkeys(called):
        for index in named_items(family, [name])[:1]:
            inside = any(index in group.members and index != group.root for group in groups)
            more += [name] * (not inside and bool(family.solid(family.below(index))))
    return replace(settings, actors=(*settings.actors, *more))


def group_actors(family: ObjectTree, settings: Settings) -> list[ObjectGroup]:
    found, people = find_moving_groups(family, frozenset()), set[int]()
    while more := {index for group in found for index in passengers(family, group)} - people:
        people |= more
        found = find_moving_groups(family, frozenset(people))
    forced = {i for i in named_items(family, settings.subjects) if not _groups_of(family, found, i)}
    for index in named_items(family, settings.actors):
        holds_actor = any(group.root in family.below(index) for group in found)
        if not holds_actor and family.items[index].skin is None:
            forced.add(index)
    unseen = [name for name in settings.subjects if not named_items(family, [name])]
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
    groups = find_moving_groups(family, frozenset(forced | people)) if forced else found
    return groups + _coming_and_going(family, groups)


def _coming_and_going(family: ObjectTree, groups: list[ObjectGroup]) -> list[ObjectGroup]:
    """Scenery whose visibility is animated, and so cannot be part of the still set."""
    taken = {member for group in groups for member in group.members}
    return [
        ObjectGroup(index, [index])
        for index, item in enumerate(family.items)
        if index not in taken and item.shapes and item.shown is not None and not item.shown.all()
    ]


def assign_weights(
    family: ObjectTree, groups: list[ObjectGroup], actors: list[Actor], settings: Settings
) -> Cast:
    """Give each actor its weight, and send still rigs that are not people back to the set."""

    def chosen(names: Iterable[str]) -> set[int]:
        items = named_items(family, names)
        return {id(group) for index in items for group in _groups_of(family, groups, index)}

    subjects, ignored = chosen(settings.subjects), chosen(settings.ignore)
    wanted = subjects | chosen(settings.actors)
    weights = {key: w for name, w in settings.weights.items() for key in chosen([name])}
    cast = []
    for group, actor in zip(groups, actors, strict=True):
        key = id(group)
        still = not any(family.moves[member] for member in group.members)
        scenery = key not in wanted and still and actor.head is None
        if scenery and actor.present.all():
            continue
        left_out = key in ignored or (bool(settings.subjects) and key not in subjects)
        backdrop = scenery or (key not in wanted and _is_backdrop(actor, actors))
        cast.append(
            (group, replace(actor, weight=0 if left_out or backdrop else weights.get(key, 1)))
        )
    return cast


def stressed(family: ObjectTree, cast: Cast, settings: Settings, frames: range) -> list[Actor]:
    """The actors, with who matters when."""
    groups, stresses = [group for group, _ in cast], dict[int, Array]()
    for name, first, last, weight in map(read_timed_weight, settings.matters):
        during = (np.array(frames) >= first) & (np.array(frames) <= last)
        for index in named_items(family, [name]):
            for group in _groups_of(family, groups, index):
                stresses.setdefault(id(group), np.ones(len(frames)))[during] = weight
    return [replace(actor, weight_factors=stresses.get(id(group))) for group, actor in cast]


def _is_backdrop(actor: Actor, everyone: Iterable[Actor]) -> bool:
    """Moving scenery, such as a turning sky or the ship that people stand on."""
    return actor.head is None and any(
        actor.size > 5 * other.size
        and not other.is_prop
        and ((other.core > actor.low) & (other.core < actor.high))[:, :2].all(axis=1).mean() > 0.9
        for other in everyone
    )
