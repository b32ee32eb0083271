"""Where the artist's work goes when it cannot be carried over to what replaces it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

COLLECTION, TAG, SUFFIX = "AutoDirector Kept", "autodirector_kept", " (kept)"
MAX_NAME_BYTES = 63
MAX_NAMED = 6  # in one message


def keep_aside(scene: Any, block: Any, name: str) -> Any:
    """Rename the block. An object goes to an excluded collection, and the rest get fake users."""
    block.name = name.encode()[: MAX_NAME_BYTES - len(SUFFIX)].decode(errors="ignore") + SUFFIX
    if isinstance(block, bpy.types.Object):
        for holder in block.users_collection:
            holder.objects.unlink(block)
        _collection(scene).objects.link(block)
    else:
        block.use_fake_user = True
    return block


def kept_aside_warnings(blocks: Sequence[Any]) -> list[str]:
    """A warning for the objects, and one for the rest."""
    objects = [block for block in blocks if isinstance(block, bpy.types.Object)]
    places = {
        f"in the collection '{COLLECTION}', which is switched off": objects,
        "in the file, with a fake user": [block for block in blocks if block not in objects],
    }
    return [
        f"What you may have changed could not all be carried over. It is kept {place}: "
        + ", ".join(f"{each.bl_rna.name.lower()} '{each.name}'" for each in kept[:MAX_NAMED])
        + (f" and {len(kept) - MAX_NAMED} more." if len(kept) > MAX_NAMED else ".")
        for place, kept in places.items()
        if kept
    ]


def _collection(scene: Any) -> Any:
    for collection in scene.collection.children_recursive:
        if TAG in collection and not collection.library:
            return collection
    collection = bpy.data.collections.new(COLLECTION)
    collection[TAG] = collection.hide_render = True
    scene.collection.children.link(collection)
    for layer in scene.view_layers:
        layer.layer_collection.children[collection.name].exclude = True
    return collection
