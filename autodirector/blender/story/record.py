"""Writes a staged story into the scene, with a record by which it is updated or removed.

The scene points at every datablock that was made for it, so a renamed one is still known, and a
user's copy of one is theirs.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import bpy

from ...formats.documents import check_header
from ...formats.records import catch_damage, from_json, require_valid
from ...model.events import KINDS
from ...model.marks import SCRIPTED
from ...model.story import Deed, StagedStory
from ..names import MAX_NAME_BYTES, shorten_name
from ..overrides import Overrides
from ..records import baselines
from ..records.keep_aside import kept_aside_warnings, lost_bone_warnings
from ..records.merge import merge_blocks
from ..records.ownership import changing_record, collections_elsewhere, remove_owned

KEY = "autodirector_story"
KIND, VERSION = "story record", 1
COLLECTION = "Story"
ORIGINAL_SUFFIX = " (original)"
HIDE_FLAGS = ("hide_render", "hide_viewport")


@dataclass(frozen=True)
class HiddenOriginal:
    """A user's object that a role stands in for, with the name and hide flags that it had."""

    obj: Any
    name: str
    hidden: tuple[bool, ...]


@dataclass
class StoryRecord:
    staged: StagedStory | None = None
    owned: set[Any] = field(default_factory=set)
    originals: list[HiddenOriginal] = field(default_factory=list)
    # By property of the scene: the artist's value, and ours. Theirs comes back if ours is still on.
    changed: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def objects(self) -> set[Any]:
        return {block for block in self.owned if isinstance(block, bpy.types.Object)}

    def original_names(self) -> dict[Any, str]:
        """The former name of each object that was renamed to make way for a role."""
        return {o.obj: o.name for o in self.originals if o.obj.name.endswith(ORIGINAL_SUFFIX)}

    def user_objects(self) -> dict[str, Any]:
        """The user's objects, by the names that they would have if nothing were staged."""
        names = self.original_names()
        theirs = sorted(set(bpy.data.objects) - self.objects, key=lambda obj: obj.library is None)
        return {names.get(obj, obj.name): obj for obj in theirs if obj.users}

    def setting(self, scene: Any, path: str) -> Any:
        """The value that a property of the scene would have if nothing were staged."""
        now = scene.path_resolve(path)
        was, ours = self.changed.get(path, (now, now))
        return was if now == ours else now

    def show_originals(self, overrides: Overrides) -> None:
        for each in self.originals:
            for flag, value in zip(HIDE_FLAGS, each.hidden, strict=True):
                overrides.set(each.obj, flag, value)


def read_story_record(scene: Any) -> StoryRecord:
    if (stored := scene.get(KEY)) is None:
        return StoryRecord()
    with catch_damage(source := _source(scene)):
        check_header(stored, KIND, VERSION, source)
        return StoryRecord(
            from_json(StagedStory, json.loads(stored["staged"])),
            {block for block in stored["owned"].values() if block is not None},
            [
                HiddenOriginal(each["obj"], each["name"], tuple(map(bool, each["hidden"])))
                for each in stored["originals"].values()
                if each.get("obj") is not None
            ],
            {path: (each.get("was"), each.get("is")) for path, each in stored["changed"].items()},
        )


def write_story(
    scene: Any,
    staged: StagedStory,
    deeds: Sequence[Deed],
    names: Mapping[Any, str],
    ours: set[Any],
    replaced: set[Any],
    settings: Mapping[str, Any],
) -> StagedStory:
    """Update the last staging, keeping the artist's edits. Returns `staged` with any warnings.

    `names` are of the objects to show. `ours` are the datablocks that were made, in use or not.
    """
    used = _used_by({*names, *ours.intersection(settings.values())}, ours)
    others = sorted(used - names.keys(), key=lambda block: block.session_uid)
    other_names = {block: baselines.without_copy_number(block.name) for block in others}
    new = baselines.make_baselines({**names, **other_names})
    with changing_record(scene, KEY) as scenes:
        before, old = read_story_record(scene), story_baselines(scene)
        edited = [p for p, (_, last) in before.changed.items() if scene.path_resolve(p) != last]
        unmerged, replaced = used - new.keys(), replaced - ours
        merged = merge_blocks(scenes, old, new, [*settings.values(), *names])
        values, shown = merged.followed[: len(settings)], merged.followed[len(settings) :]
        record = read_story_record(scene)  # it now points at the successors
        # The staging's collection is used again, if it is in these scenes and no other.
        collections = record.owned & set(scenes[0].collection.children_recursive)
        collection = next(iter(collections - collections_elsewhere(scenes)), None)
        record.owned -= {collection, *merged.baselines, *merged.kept, *unmerged}
        # The roles still hold these names, so their owners cannot have them back.
        own_names = record.original_names()
        _remove(scenes, record)
        if collection is None:
            scene.collection.children.link(collection := bpy.data.collections.new(COLLECTION))
        in_scene = set(scene.objects)
        for obj in shown:
            if obj not in in_scene:
                collection.objects.link(obj)
        local = (obj for obj in replaced if obj.library is None)
        originals = [_hide_original(obj, own_names.get(obj, obj.name), staged) for obj in local]
        for obj, baseline in merged.baselines.items():
            holder = bpy.data.objects.get((baseline.name, None))
            is_role = isinstance(obj, bpy.types.Object) and baseline.name in staged.roles
            if is_role and holder and holder not in merged.baselines:  # plans know it by name
                holder.name = baseline.name[:50] + baselines.DISPLACED_SUFFIX
        changed = {}
        for path, value in zip(settings, values, strict=True):
            changed[path] = {"was": scene.path_resolve(path), "is": value}
            if path not in edited or record.changed[path][1] != value:
                for each in scenes:
                    _set_property(each, path, value)
        named = merged.apply_names()
        warnings = (*kept_aside_warnings(merged.kept), *lost_bone_warnings(named))
        staged = replace(staged, warnings=(*staged.warnings, *warnings))
        scene[KEY] = {
            "kind": KIND,
            "version": VERSION,
            "staged": json.dumps(asdict(staged), default=lambda span: [span.start, span.stop]),
            "deeds": json.dumps([asdict(deed) for deed in deeds]),
            **baselines.baselines_to_record(named, (collection, *unmerged)),
            "originals": {str(number): each for number, each in enumerate(originals)},
            "changed": changed,
        }
    return staged


def remove_story(scene: Any) -> bool:
    """Take the staging out of the scene, and out of the file if nothing else uses it."""
    if (record := read_story_record(scene)).staged is None:
        return False
    with changing_record(scene, KEY) as scenes:
        _remove(scenes, record)
    return True


def edited_in_story(scene: Any) -> list[str]:
    """The names of the staged datablocks that the user has edited."""
    return baselines.edited_names(story_baselines(scene))


def read_deeds(scene: Any) -> tuple[Deed, ...]:
    """What the actors did as they were staged. Release 0.1.0 recorded none."""
    if (stored := scene.get(KEY)) is None:
        return ()
    with catch_damage(source := _source(scene)):
        check_header(stored, KIND, VERSION, source)
        deeds: tuple[Deed, ...] = from_json(tuple[Deed, ...], json.loads(stored.get("deeds", "[]")))
        for deed in deeds:
            require_valid(deed.roles and deed.kind in (*KINDS, SCRIPTED))
            require_valid(deed.start <= deed.peak <= deed.end and 0 <= deed.strength <= 1)
        return deeds


def story_baselines(scene: Any) -> baselines.Baselines:
    with catch_damage(_source(scene)):
        return baselines.baselines_from_record(scene[KEY]) if KEY in scene else {}


def _source(scene: Any) -> str:
    return f"Scene '{scene.name}', property '{KEY}'"


def _hide_original(obj: Any, name: str, staged: StagedStory) -> dict[str, Any]:
    original = {"obj": obj, "name": name, "hidden": [getattr(obj, flag) for flag in HIDE_FLAGS]}
    obj.hide_render = obj.hide_viewport = True
    if name in staged.roles:
        obj.name = shorten_name(name, MAX_NAME_BYTES - len(ORIGINAL_SUFFIX)) + ORIGINAL_SUFFIX
    return original


def _remove(scenes: list[Any], record: StoryRecord) -> None:
    """Remove the record and what it owns, and put back what the staging changed."""
    for scene in scenes:
        for path in record.changed:
            _set_property(scene, path, record.setting(scene, path))
        scene.pop(KEY, None)
    others = [other for other in bpy.data.scenes if other not in scenes]
    holders = {h for each in scenes for h in (each.collection, *each.collection.children_recursive)}
    for holder in holders - collections_elsewhere(scenes):
        for obj in record.objects & set(holder.objects):
            holder.objects.unlink(obj)
        for child in record.owned & set(holder.children):
            holder.children.unlink(child)
            _move_user_contents(child, holder, record.owned)
    elsewhere = {obj for other in others for obj in other.objects}
    remove_owned(record.owned, record.objects - elsewhere)
    kept = {each.obj for other in others for each in read_story_record(other).originals}
    for each in (each for each in record.originals if each.obj not in kept):
        each.obj.hide_render, each.obj.hide_viewport = each.hidden
        if each.obj.name.endswith(ORIGINAL_SUFFIX):
            each.obj.name = each.name


def _move_user_contents(collection: Any, holder: Any, owned: set[Any]) -> None:
    """Move what the user put in the story's collection to its parent, so that it stays."""
    for obj in set(collection.objects) - owned - set(holder.objects):
        holder.objects.link(obj)
    for child in set(collection.children) - owned - set(holder.children):
        holder.children.link(child)


def _used_by(tops: set[Any], blocks: set[Any]) -> set[Any]:
    """`tops`, and those of `blocks` that they use, directly or not."""
    users, used = bpy.data.user_map(subset=list(blocks)), set(tops)
    while more := {block for block in blocks - used if users[block] & used}:
        used |= more
    # Shape keys go with their mesh, and cannot be pointed at or removed.
    return {block for block in used if not isinstance(block, bpy.types.Key)}


def _set_property(scene: Any, path: str, value: Any) -> None:
    owner, _, name = path.rpartition(".")
    setattr(scene.path_resolve(owner) if owner else scene, name, value)
