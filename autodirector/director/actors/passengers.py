"""Finds people made of rigid parts who were grouped with what carries them, or with each other."""

from __future__ import annotations

import numpy as np

from ...animation.rig.anatomy import LIMB_ROLES, read_anatomy
from .grouping import ObjectGroup, ObjectTree
from .parts import ActorParts

PARTS_IN_A_PERSON = range(6, 120)
MIN_MOUNT_SIZES = 0.7  # of its rider's size, at least; the legs under a torso are narrower


def find_passengers(objects: ObjectTree, group: ObjectGroup) -> list[int]:
    """The root item of each person inside a group that has no rig."""
    if any(objects.items[member].bones for member in group.members):
        return []
    parts, members = set(objects.with_geometry(group.members)), set(group.members)
    people, taken = [], set[int]()
    for member in group.members:
        if member not in taken and objects.children[member]:
            body = [each for each in objects.below(member) if each in members]
            count = len(objects.with_geometry(body))
            if count in PARTS_IN_A_PERSON and count < len(parts) and _is_person(objects, body):
                people.append(member)
                taken.update(body)
    if len(people) != 1:
        return people
    mount = np.diff(objects.bounds(sorted(parts - taken)), axis=1)[:, 0, :2].max(axis=1).min()
    return people if mount > MIN_MOUNT_SIZES * objects.size(sorted(taken)) else []


def _is_person(objects: ObjectTree, body: list[int]) -> bool:
    anatomy = read_anatomy(ActorParts(objects.items, body, objects.frames).at_rest())
    return bool(anatomy and anatomy.upright and all(role in anatomy.parts for role in LIMB_ROLES))
