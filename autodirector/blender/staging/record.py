"""The staging's record on the scene: what it owns, what it set aside, and how to undo both.

The scene points at every datablock that was made for it, so a renamed one is still known and an
artist's copy of one is theirs.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import bpy

from ...formats.documents import check_header
from ...formats.records import reading, typed
from ...model.story import StagedStory
from ..as_rendered import Overrides
from ..removal import delete_owned

KEY = "autodirector_story"
KIND, VERSION = "story record", 1
COLLECTION = "Story"
ASIDE = " (original)"
HIDING = ("hide_render", "hide_viewport")


@dataclass(frozen=True)
class Original:
    """An object of the artist's for which a role stands in, as it was."""

    obj: Any
    name: str
    hidden: tuple[bool, ...]


@dataclass
class Record:
    staged: StagedStory | None = None
    owned: set[Any] = field(default_factory=set)
    originals: list[Original] = field(default_factory=list)
    # By property of the scene: the artist's value, and ours. Theirs comes back if ours is still on.
    changed: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def objects(self) -> set[Any]:
        return {block for block in self.owned if isinstance(block, bpy.types.Object)}

    def nameable(self) -> dict[str, Any]:
        """The artist's objects, by the names that they would have with no staging."""
        names = {each.obj: each.name for each in self.originals if each.obj.name.endswith(ASIDE)}
        theirs = sorted(set(bpy.data.objects) - self.objects, key=lambda obj: obj.library is None)
        return {names.get(obj, obj.name): obj for obj in theirs if obj.users}

    def setting(self, scene: Any, path: str) -> Any:
        """What a property of the scene would be with no staging."""
        now = scene.path_resolve(path)
        was, ours = self.changed.get(path, (now, now))
        return was if now == ours else now

    def show_originals(self, overrides: Overrides) -> None:
        for each in self.originals:
            for flag, value in zip(HIDING, each.hidden, strict=True):
                overrides.set(each.obj, flag, value)


def read_record(scene: Any) -> Record:
    if (stored := scene.get(KEY)) is None:
        return Record()
    source = f"Scene '{scene.name}', property '{KEY}'"
    with reading(source):
        check_header(stored, KIND, VERSION, source)
        return Record(
            typed(StagedStory, json.loads(stored["staged"])),
            {block for block in stored["owned"].values() if block is not None},
            [
                Original(each["obj"], each["name"], tuple(map(bool, each["hidden"])))
                for each in stored["originals"].values()
                if each.get("obj") is not None
            ],
            {path: (each.get("was"), each.get("is")) for path, each in stored["changed"].items()},
        )


def put_in(
    scene: Any,
    staged: StagedStory,
    objects: Iterable[Any],
    ours: set[Any],
    doubled: set[Any],
    settings: Mapping[str, Any],
) -> None:
    """Replace the last staging. `ours` are the datablocks that were made, in use or not."""
    strike(scene)
    collection = bpy.data.collections.new(COLLECTION)
    scene.collection.children.link(collection)
    for obj in objects:
        collection.objects.link(obj)
    originals = []
    for obj in (obj for obj in doubled - ours if obj.library is None):
        hidden = [getattr(obj, flag) for flag in HIDING]
        originals.append({"obj": obj, "name": obj.name, "hidden": hidden})
        obj.hide_render = obj.hide_viewport = True
        if obj.name in staged.roles:
            obj.name = obj.name.encode()[: 63 - len(ASIDE)].decode(errors="ignore") + ASIDE
    changed = {}
    for path, value in settings.items():
        changed[path] = {"was": scene.path_resolve(path), "is": value}
        _set(scene, path, value)
    scene[KEY] = {
        "kind": KIND,
        "version": VERSION,
        "staged": json.dumps(asdict(staged), default=lambda frames: [frames.start, frames.stop]),
        "owned": _numbered(_used_by({collection, *ours.intersection(settings.values())}, ours)),
        "originals": _numbered(originals),
        "changed": changed,
    }


def strike(scene: Any) -> bool:
    """Take the staging out of the scene, and out of the file if nothing else uses it."""
    record = read_record(scene)
    if record.staged is None:
        return False
    for path in record.changed:
        _set(scene, path, record.setting(scene, path))
    del scene[KEY]
    others = [other for other in bpy.data.scenes if other != scene]
    shared = {child for other in others for child in other.collection.children_recursive}
    holders = [scene.collection, *scene.collection.children_recursive]
    for holder in (holder for holder in holders if holder not in shared):
        for obj in record.objects & set(holder.objects):
            holder.objects.unlink(obj)
        for child in record.owned & set(holder.children):
            holder.children.unlink(child)
            _rehouse(child, holder, record.owned)
    elsewhere = {obj for other in others for obj in other.objects}
    delete_owned(record.owned, record.objects - elsewhere)
    kept = {each.obj for other in others for each in read_record(other).originals}
    for each in (each for each in record.originals if each.obj not in kept):
        each.obj.hide_render, each.obj.hide_viewport = each.hidden
        if each.obj.name.endswith(ASIDE):
            each.obj.name = each.name
    return True


def _rehouse(collection: Any, holder: Any, owned: set[Any]) -> None:
    """What the artist put in our collection stays in the scene."""
    for obj in set(collection.objects) - owned - set(holder.objects):
        holder.objects.link(obj)
    for child in set(collection.children) - owned - set(holder.children):
        holder.children.link(child)


def _used_by(tops: set[Any], blocks: set[Any]) -> set[Any]:
    users, used = bpy.data.user_map(subset=list(blocks)), set(tops)
    while more := {block for block in blocks - used if users[block] & used}:
        used |= more
    # Shape keys go with their mesh, and cannot be pointed at or removed.
    return {block for block in used if not isinstance(block, bpy.types.Key)}


def _set(scene: Any, path: str, value: Any) -> None:
    owner, _, name = path.rpartition(".")
    setattr(scene.path_resolve(owner) if owner else scene, name, value)


def _numbered(values: Iterable[Any]) -> dict[str, Any]:
    return {str(number): value for number, value in enumerate(values)}
