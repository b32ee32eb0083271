"""Keeps the artist's work in the file when it cannot be carried over to what replaces it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import bpy

from ..names import MAX_NAME_BYTES, short_list, shorten_name

KEPT_COLLECTION, KEPT_KEY, KEPT_SUFFIX = "AutoDirector Kept", "autodirector_kept", " (kept)"


def keep_aside(scene: Any, block: Any, name: str) -> Any:
    """Rename the block. An object goes to an excluded collection, and the rest get fake users."""
    block.name = shorten_name(name, MAX_NAME_BYTES - len(KEPT_SUFFIX)) + KEPT_SUFFIX
    if isinstance(block, bpy.types.Object):
        for holder in block.users_collection:
            holder.objects.unlink(block)
        _kept_collection(scene).objects.link(block)
    else:
        block.use_fake_user = True
    return block


def kept_aside_warnings(blocks: Sequence[Any]) -> list[str]:
    """Warnings that say where the blocks are: one for objects, and one for other data."""
    objects = [block for block in blocks if isinstance(block, bpy.types.Object)]
    places = {
        f"in the collection '{KEPT_COLLECTION}', which is switched off": objects,
        "in the file, with a fake user": [block for block in blocks if block not in objects],
    }
    return [
        f"What you may have changed could not all be carried over. It is kept {place}: "
        + short_list([f"{each.bl_rna.name.lower()} '{each.name}'" for each in kept])
        + "."
        for place, kept in places.items()
        if kept
    ]


def lost_bone_warnings(successors: Collection[Any]) -> list[str]:
    """A warning for each object that hangs on a bone which its new rig does not have."""
    return [
        f"'{obj.name}' hangs on the bone '{obj.parent_bone}', which '{obj.parent.name}' no longer "
        "has. Choose another Parent Bone for it."
        for obj in bpy.data.objects
        if obj.parent_type == "BONE" and obj.parent and obj.parent in successors
        if isinstance(rig := obj.parent.data, bpy.types.Armature)
        and obj.parent_bone not in rig.bones
    ]


def _kept_collection(scene: Any) -> Any:
    for collection in scene.collection.children_recursive:
        if KEPT_KEY in collection and not collection.library:
            return collection
    collection = bpy.data.collections.new(KEPT_COLLECTION)
    collection[KEPT_KEY] = collection.hide_render = True
    scene.collection.children.link(collection)
    for layer in scene.view_layers:
        layer.layer_collection.children[collection.name].exclude = True
    return collection
