"""Which scenes and data-blocks share generated data, and removing only what is ours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy

from ..compat import drop_hidden_copies

VERSIONS_KEY, VERSION_OF_KEY = "autodirector_versions", "autodirector_version_of"
# They list or show a data-block, and are not built on it.
CONTAINER_TYPES = {"SCENE", "COLLECTION", "SCREEN", "WORKSPACE", "WINDOWMANAGER"}
UserMap = Mapping[Any, set[Any]]  # the users of each data-block, from `bpy.data.user_map()`


def versions_of(scene: Any) -> dict[str, Any]:
    """The scene's versions by tag. A copy of the scene lists them too, but owns none."""
    stored = scene.get(VERSIONS_KEY, {})
    return {tag: each for tag, each in stored.items() if each and each.get(VERSION_OF_KEY) == scene}


def scenes_sharing(scene: Any, key: str) -> list[Any]:
    """The scene, and those of its versions whose record under `key` owns the same data."""
    owned, versions = _pointers(scene.get(key)), versions_of(scene).values()
    return [scene, *(each for each in versions if owned and _pointers(each.get(key)) == owned)]


def _pointers(value: Any) -> set[Any]:
    if isinstance(value, bpy.types.ID):
        return {value}
    parts = value.values() if hasattr(value, "to_dict") else ()
    return {block for part in parts for block in _pointers(part)}


@contextmanager
def changing_record(scene: Any, key: str) -> Iterator[list[Any]]:
    """Yield `scenes_sharing`, then give the versions the changed record and any new collection."""
    scenes, before = scenes_sharing(scene, key), set(scene.collection.children)
    yield scenes
    for version in scenes[1:]:
        version.pop(key, None)
        if key in scene:
            version[key] = scene[key]
        for child in set(scene.collection.children) - before - set(version.collection.children):
            version.collection.children.link(child)


def collections_elsewhere(scenes: Collection[Any]) -> set[Any]:
    """The collections of every scene but these."""
    others = (other for other in bpy.data.scenes if other not in scenes)
    return {child for other in others for child in other.collection.children_recursive}


def dependents(users: Iterable[Any]) -> set[Any]:
    """Those of a block's users that depend on it: by a parent, constraint, driver or node."""
    return {user for user in users if user.id_type not in CONTAINER_TYPES}


def used_elsewhere(scenes: Collection[Any], ours: set[Any], users: UserMap) -> set[Any]:
    """The blocks that must not change: other scenes', and data of ours that the artist reuses."""
    if not ours:
        return set()
    others = set(bpy.data.scenes) - set(scenes)
    found = {obj for other in others for obj in other.objects}
    here = {obj for scene in scenes for obj in scene.objects} - found
    for block in ours - here:
        reusers = {user for user in dependents(users[block]) - ours if _reuses(user, block)}
        if reusers or users[block] & others:
            found |= {block, *reusers}
    if not found:
        return found
    uses, fresh = invert_user_map(users), found
    while fresh := dependents({block for user in fresh for block in uses[user]}) - here - found:
        found |= fresh
    return found


def _reuses(user: Any, block: Any) -> bool:
    """Whether `user` has the block as its own data. A driver that only reads a lens has not."""
    if isinstance(user, bpy.types.Key) or isinstance(block, bpy.types.Object):
        return False
    return bool(block.id_type != "CAMERA" or getattr(user, "data", None) == block)


def remove_owned(owned: set[Any], leaving: set[Any]) -> None:
    """Remove the objects that are leaving, and then all of ours that has lost its last user."""
    drop_hidden_copies()
    unparent(obj for obj in bpy.data.objects if obj.parent in leaving and obj not in owned)
    while unused := leaving | {block for block in owned if not block.users}:
        owned, leaving = owned - unused, set()
        bpy.data.batch_remove(unused)


def unparent(children: Iterable[Any]) -> None:
    """Clear the parents of the artist's objects, and leave the objects where they are."""
    for child in children:
        world = child.matrix_world.copy()
        child.parent = None
        child.matrix_world = world


def invert_user_map(users: UserMap) -> defaultdict[Any, set[Any]]:
    """The data-blocks that each one uses."""
    uses = defaultdict(set)
    for block, its_users in users.items():
        for user in its_users:
            uses[user].add(block)
    return uses
