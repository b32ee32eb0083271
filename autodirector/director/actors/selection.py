"""Chooses the actors and their weights, from what moves and from the user's settings."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ...animation.rig.anatomy import LIMB_ROLES, read_anatomy
from ...core.errors import UserError, suggestion
from ...maths.arrays import Array
from ...model.actor import Actor
from ...model.hiding import read_hide_note
from ...model.settings import Settings, read_timed_weight
from .grouping import ObjectGroup, ObjectTree, find_moving_groups
from .parts import ActorParts

OBJECT_NAME_SETTINGS = (
    "subjects",
    "actors",
    "ignore",
    "see_through",
    "zones",
    "keep_out",
    "weights",
)
# A backdrop is this many times the size of an actor who is over it for this share of the frames.
BACKDROP_SIZE_RATIO, BACKDROP_SHARE = 5, 0.9
# An expanse is this wide, and this many times the size of some other actor. It is there, with its
# edges within that share of its width of their usual place, on this share of the frames.
MIN_EXPANSE_M, EXPANSE_SIZE_RATIO, EXPANSE_DRIFT_SIZES, EXPANSE_SHARE = 6, 1.5, 0.15, 0.75
MAX_GLOWING = 40  # still objects whose look changes. More, beside other action, are its lighting
PARTS_IN_A_PERSON = range(6, 120)
MIN_MOUNT_SIZES = 0.7  # of its rider's size, at least; the legs under a torso are narrower

Cast = list[tuple[ObjectGroup, Actor]]


def check_object_names(settings: Settings, known: Collection[str]) -> None:
    """Raise a `UserError` if a setting names an object that is not in the scene."""
    named = {key: getattr(settings, key) for key in OBJECT_NAME_SETTINGS}
    named["matters"] = [read_timed_weight(entry)[0] for entry in settings.matters]
    named["hide"] = [read_hide_note(entry).name for entry in settings.hide]
    faults = [
        f"'{key}' names '{name}', which is not in the scene. {suggestion(name, known)}"
        for key, names in named.items()
        for name in names
        if name not in known
    ]
    if faults:
        raise UserError("\n".join(faults))


def named_items(objects: ObjectTree, names: Iterable[str]) -> list[int]:
    """The items with these names. An instanced object's plain name stands for all its copies."""
    wanted = set(names)
    return [
        index
        for index, item in enumerate(objects.items)
        if item.name in wanted or (item.plain_name and item.plain_name in wanted)
    ]


def _groups_of(objects: ObjectTree, groups: list[ObjectGroup], index: int) -> list[ObjectGroup]:
    """The actor that an object is part of, or else all those that it holds."""
    held = set(objects.below(index))
    inside = [group for group in groups if index in group.members]
    return inside or [group for group in groups if group.root in held]


def with_required_actors(
    objects: ObjectTree, settings: Settings, called: Collection[str]
) -> Settings:
    """Add to the settings' actors those of `called` that render and are part of no other."""
    if not called:
        return settings
    groups, more = group_actors(objects, settings), []
    for name in dict.fromkeys(called):
        for index in named_items(objects, [name])[:1]:
            inside = any(index in group.members and index != group.root for group in groups)
            if not inside and objects.with_geometry(objects.below(index)):
                more.append(name)
    return replace(settings, actors=(*settings.actors, *more))


def group_actors(objects: ObjectTree, settings: Settings) -> list[ObjectGroup]:
    """The objects of each actor: what moves, what the user named, and what comes and goes."""
    found, people = find_moving_groups(objects, frozenset()), set[int]()
    while more := {index for group in found for index in find_passengers(objects, group)} - people:
        people |= more
        found = find_moving_groups(objects, frozenset(people))
    subjects = named_items(objects, settings.subjects)
    forced = {index for index in subjects if not _groups_of(objects, found, index)}
    for index in named_items(objects, settings.actors):
        holds_actor = any(group.root in objects.below(index) for group in found)
        if not holds_actor and objects.items[index].skin is None:
            forced.add(index)
    unseen = [name for name in settings.subjects if not named_items(objects, [name])]
    for index in sorted(forced):
        if not objects.with_geometry(objects.below(index)) and not objects.items[index].bones:
            unseen.append(objects.items[index].name)
    if unseen:
        advice = "Name a mesh, a rig or the parent of one, and enable it in renders."
        faults = (f"'{name}' has nothing that renders, so it cannot be filmed." for name in unseen)
        raise UserError("\n".join(f"{fault} {advice}" for fault in faults))
    groups = find_moving_groups(objects, frozenset(forced | people)) if forced else found
    # Scenery that comes and goes, or changes its look, cannot be part of the still set.
    taken = {member for group in groups for member in group.members}
    rest = [i for i, item in enumerate(objects.items) if i not in taken and item.has_geometry]
    glowing = [index for index in rest if objects.changes_look[index]]
    if groups and len(glowing) > MAX_GLOWING:
        glowing = []
    fleeting = (
        i for i in rest if (shown := objects.items[i].shown) is not None and not shown.all()
    )
    return groups + [ObjectGroup(index, [index]) for index in sorted({*glowing, *fleeting})]


def assign_weights(
    objects: ObjectTree, groups: list[ObjectGroup], actors: list[Actor], settings: Settings
) -> Cast:
    """Give each actor its weight, and send still rigs that are not people back to the set."""

    def chosen(names: Iterable[str]) -> set[int]:
        return chosen_groups(objects, groups, names)

    subjects, ignored = chosen(settings.subjects), chosen(settings.ignore)
    wanted = subjects | chosen(settings.actors)
    weights = {key: w for name, w in settings.weights.items() for key in chosen([name])}
    pairs = list(zip(groups, actors, strict=True))
    moving = {id(g) for g in groups if any(objects.moves[member] for member in g.members)}
    roles = {id(group): _role(objects, group, actor) for group, actor in pairs}
    movers = [actor for group, actor in pairs if id(group) in moving and not roles[id(group)]]
    largest = max((actor.size for actor in movers), default=np.inf)
    doers = [actor for actor in actors if not actor.is_prop]
    cast: Cast = []
    reserves = []
    for group, actor in pairs:
        key = id(group)
        if group.is_filler:
            cast.append((group, actor))
            continue
        glows = any(objects.changes_look[member] for member in group.members)
        glows = glows and actor.size < BACKDROP_SIZE_RATIO * largest
        scenery = key not in wanted and key not in moving and actor.head is None and not glows
        if scenery and actor.present.all():
            continue
        left_out = key in ignored or (bool(settings.subjects) and key not in subjects)
        in_place = bool(objects.items[group.root].changing) and _is_expanse(actor, movers)
        backdrop = scenery or (key not in wanted and (in_place or _is_backdrop(actor, doers)))
        serves = key not in wanted and bool(roles[key])
        weight = 0 if left_out or backdrop or serves else weights.get(key, 1)
        if not left_out and roles[key] != "helper" and (scenery or serves or in_place):
            reserves.append((len(cast), weights.get(key, 1)))
        cast.append((group, replace(actor, weight=weight)))
    if not (ignored or any(actor.weight > 0 for _, actor in cast)):  # they are all that happens
        for row, weight in reserves:
            cast[row] = cast[row][0], replace(cast[row][1], weight=weight)
    return cast


def chosen_groups(objects: ObjectTree, groups: list[ObjectGroup], names: Iterable[str]) -> set[int]:
    """The `id` of each group that the user means by these names."""
    items = named_items(objects, names)
    return {id(group) for index in items for group in _groups_of(objects, groups, index)}


def _role(objects: ObjectTree, group: ObjectGroup, actor: Actor) -> str:
    """What all its geometry is there for, if not to be seen. An original that travels is seen."""
    roles = {objects.items[part].role for part in objects.with_geometry(group.members)}
    role = roles.pop() if len(roles) == 1 else ""
    return "" if role == "original" and np.ptp(actor.core, axis=0).max() > actor.size else role


def _is_expanse(actor: Actor, movers: Iterable[Actor]) -> bool:
    """Whether it is a sea, a field or a snowfall: wide, lasting, in place, and not alone."""
    if actor.head or actor.present.mean() < EXPANSE_SHARE:
        return False
    plans = np.stack([actor.low, actor.high], axis=1)[actor.present, :, :2]
    usual = np.median(plans, axis=0)
    width = float(np.ptp(usual, axis=0).min())
    steady = np.abs(plans - usual).max(axis=(1, 2)) < EXPANSE_DRIFT_SIZES * width
    if width < MIN_EXPANSE_M or steady.mean() < EXPANSE_SHARE:
        return False
    return any(width > EXPANSE_SIZE_RATIO * other.size for other in movers)


def with_timed_weights(
    objects: ObjectTree, cast: Cast, settings: Settings, frames: range
) -> tuple[Actor, ...]:
    """The actors, with `weight_factors` from the `matters` setting."""
    groups, factors = [group for group, _ in cast], dict[int, Array]()
    for name, first, last, weight in map(read_timed_weight, settings.matters):
        during = (np.array(frames) >= first) & (np.array(frames) <= last)
        for index in named_items(objects, [name]):
            for group in _groups_of(objects, groups, index):
                factors.setdefault(id(group), np.ones(len(frames)))[during] = weight
    return tuple(replace(actor, weight_factors=factors.get(id(group))) for group, actor in cast)


def _is_backdrop(actor: Actor, doers: Iterable[Actor]) -> bool:
    """Whether it is moving scenery, such as a turning sky or the ship that people stand on."""
    return actor.head is None and any(
        actor.size > BACKDROP_SIZE_RATIO * other.size
        and ((other.core > actor.low) & (other.core < actor.high))[:, :2].all(1).mean()
        > BACKDROP_SHARE
        for other in doers
    )


def is_person(objects: ObjectTree, body: list[int]) -> bool:
    """Whether these rigid items make an upright figure with all its limbs."""
    if len(objects.with_geometry(body)) not in PARTS_IN_A_PERSON:
        return False
    anatomy = read_anatomy(ActorParts(objects.items, body, objects.frames).at_rest())
    return bool(anatomy and anatomy.upright and all(role in anatomy.parts for role in LIMB_ROLES))


def find_passengers(objects: ObjectTree, group: ObjectGroup) -> list[int]:
    """The root of each person of rigid parts who was grouped with a carrier, or with another."""
    if any(objects.items[member].bones for member in group.members):
        return []
    parts, members = set(objects.with_geometry(group.members)), set(group.members)
    people, taken = [], set[int]()
    for member in group.members:
        body = [each for each in objects.below(member) if each in members]
        count = len(objects.with_geometry(body))
        if member not in taken and count < len(parts) and is_person(objects, body):
            people.append(member)
            taken.update(body)
    if len(people) != 1:
        return people
    mount = np.diff(objects.bounds(sorted(parts - taken)), axis=1)[:, 0, :2].max(axis=1).min()
    return people if mount > MIN_MOUNT_SIZES * objects.size(sorted(taken)) else []
