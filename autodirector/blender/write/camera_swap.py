"""Replaces some of the edit's cameras. One that keeps its name is updated in place."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import bpy

from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Shot
from ..records.baselines import Baselines, make_baselines
from ..records.camera_edits import DATA, KEYS, LENS_KEYS, MADE, OBJECT, by_block, camera_parts
from ..records.film import (
    FilmRecord,
    camera_state,
    drop_marker,
    has_edits,
    orphan_markers,
    stored_baselines,
)
from ..records.keep_aside import keep_aside, kept_aside_warnings
from ..records.merge import merge_blocks
from ..snapshot import assign
from .cameras import make_camera, remove_leftovers

COLLECTION = "AutoDirector"
ENDINGS = {OBJECT: "", DATA: "", KEYS: "Action", LENS_KEYS: "Focus"}  # of the parts' names
# A new take has to film what was solved, so the artist's changes to these go aside.
FRAMING = re.compile(
    r"(location|rotation_|scale|delta_|parent|matrix_parent|constraints|rigid_body|hide_render"
    r"|data$|type$|lens$|sensor_|shift_|clip_|animation_data|curves|use_frame_range|use_cyclic)"
)


@dataclass(frozen=True)
class _Made:
    camera: Any
    cut: int | None  # the frame of its marker
    pin: str


class CameraSwap:
    """Takes the `gone` cameras and their markers out of the edit. `commit` puts new ones in."""

    def __init__(
        self, scene: Any, record: FilmRecord, gone: set[Any], keep_edits: bool = True
    ) -> None:
        self.scene, self.record, self.made = scene, record, dict[str, _Made]()
        others = [other for other in bpy.data.scenes if other != scene]
        ours = [each for each in gone if not any(other in each.users_scene for other in others)]
        here = [each for each in ours if keep_edits and scene in each.users_scene]
        self.spare = {camera.name: camera for camera in ours}
        self.stored = {camera.name: stored_baselines(scene, record, camera) for camera in here}
        self.edited = {camera for camera in here if has_edits(scene, record, camera)}
        for marker in orphan_markers(scene, record):
            scene.timeline_markers.remove(marker)
        for marker in [marker for marker in scene.timeline_markers if marker.camera in gone]:
            drop_marker(scene, record, marker, keep_edits)
        record.cuts &= {(m.name, m.frame) for m in scene.timeline_markers if m.camera}
        _leave_shared_collection(scene, record, others)
        for camera in gone:
            del record.cameras[camera]
            record.baselines.pop(camera, None)

    def add(
        self,
        pattern: str,
        number: int,
        shot: Shot,
        take: SceneModel,
        settings: Settings,
        marked: bool = True,
        pin: str = "",
    ) -> Shot:
        """The shot with its camera's name: its own, or the first free one from `number` on."""
        assert shot.path
        before, digits, after = re.split("(#+)(?!.*#)", pattern, maxsplit=1)
        numbered = (f"{before}{value:0{len(digits)}}{after}" for value in count(number))
        name = next(filter(self._is_free, chain([shot.camera], numbered)))
        camera = make_camera(name, shot.path, take, settings)
        name = name if name in self.spare else camera.name  # Blender shortens a long one
        self.made[name] = _Made(camera, take.stretch.marker(shot.start) if marked else None, pin)
        return replace(shot, camera=name, kept=bool(pin))

    def commit(self) -> list[str]:
        """Returns warnings, which say where edits went that could not stay."""
        scene, record, kept = self.scene, self.record, []
        old: Baselines = {}
        new: Baselines = {}
        for name, camera in self.spare.items():
            if name in self.made and name in self.stored:
                camera.data.animation_data_create()  # so that it can be given lens keys
                old |= _in_family(name, by_block(camera, self.stored[name]))
            elif camera in self.edited:
                kept.append(_disown(keep_aside(scene, camera, name)))
            else:
                _delete(camera)
        remove_leftovers()
        for name, made in self.made.items():
            parts = camera_parts(made.camera)
            names = {block: name + ENDINGS[key] for key, block in parts.items()}
            new |= _in_family(name, make_baselines(names, keys={b: k for k, b in parts.items()}))
        follow = [made.camera for made in self.made.values()]
        merged = merge_blocks([scene], old, new, follow, (), _decides_picture, self._copy_aside)
        remove_leftovers()
        baselines = merged.apply_names()
        cameras = dict(zip(merged.followed, self.made.values(), strict=True))
        record.cameras |= dict.fromkeys(cameras, "")
        _house(scene, record)
        for camera, made in cameras.items():
            parts = camera_parts(camera)
            record.baselines[camera] = {key: baselines[block] for key, block in parts.items()}
            if made.cut is not None:
                marker = record.unbound.pop(made.cut, None)
                (marker or scene.timeline_markers.new(camera.name, frame=made.cut)).camera = camera
        record.forget_users()
        for camera, made in cameras.items():
            record.cameras[camera] = f"{camera_state(scene, record, camera)} {made.pin}".rstrip()
        return kept_aside_warnings([*kept, *merged.kept])

    def _is_free(self, name: str) -> bool:
        taken = name in self.made or (name in bpy.data.objects and name not in self.spare)
        return bool(name) and not taken

    def _copy_aside(self, blocks: list[Any]) -> list[Any]:
        """Whole cameras, which an artist can use as they are."""
        copies = []
        for camera in (self.spare[name] for name in self.made if name in self.stored):
            if set(camera_parts(camera).values()) & set(blocks):
                copies.append(keep_aside(self.scene, copy := camera.copy(), camera.name))
                copy.data = camera.data.copy()
                for owner in (copy, copy.data):
                    if (animation := owner.animation_data) and animation.action:
                        assign(owner, {"animation_data.action": animation.action.copy()})
                _disown(copy)
        return copies


def _in_family(name: str, baselines: Baselines) -> Baselines:
    return {block: replace(baseline, family=name) for block, baseline in baselines.items()}


def _decides_picture(block: Any, path: str) -> bool:
    return bool(FRAMING.match(path))


def _disown(camera: Any) -> Any:
    """Its parts become the artist's, and leave their names to the next camera."""
    for key, block in camera_parts(camera).items():
        if key != OBJECT and block.users == 1:
            del block[MADE]
            block.name = camera.name + ENDINGS[key]
    return camera


def _leave_shared_collection(scene: Any, record: FilmRecord, others: list[Any]) -> None:
    """A linked copy of the scene shares the collection, and must not see it change."""
    if not (collection := record.collection):
        return
    shared = any(collection in other.collection.children_recursive for other in others)
    if shared and collection.name in scene.collection.children:
        scene.collection.children.unlink(collection)
        for obj in set(collection.objects) - record.cameras.keys() - set(scene.objects):
            scene.collection.objects.link(obj)
    if shared or collection not in scene.collection.children_recursive:
        record.collection = None


def _house(scene: Any, record: FilmRecord) -> None:
    """Put the cameras that are not in the scene into its collection for them."""
    homeless = [camera for camera in record.cameras if scene not in camera.users_scene]
    if homeless and record.collection is None:
        record.collection = bpy.data.collections.new(COLLECTION)
        scene.collection.children.link(record.collection)
    for camera in homeless:
        record.collection.objects.link(camera)


def _delete(camera: Any) -> None:
    for child in camera.children:  # the artist's, so it stays where it is
        world = child.matrix_world.copy()
        child.parent = None
        child.matrix_world = world
    bpy.data.objects.remove(camera)
