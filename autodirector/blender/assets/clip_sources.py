"""Turns files and actions into sources, reading each only once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy

from ...animation.ingest.source_clip import SourceClip, ingest_motion, with_upright_rest
from ...animation.kinematics import to_local_rotations
from ...animation.retarget.transfer import wrong_skeleton_error
from ...animation.rig.body_space import RigBody, read_body
from ...animation.rig.bone_names import without_prefix
from ...animation.rig.raw import RawRig
from ...core.errors import UserError
from ...formats.bvh import read_bvh
from ...maths.arrays import Array
from . import actions
from .armatures import main_armature, meshes_of, read_rig
from .asset_scene import ENDINGS, AssetScene, Loaded

CLIP_ENDINGS = (".bvh", *ENDINGS)
BoneMap = Mapping[str, str] | None


@dataclass(frozen=True)
class LazyClip:
    """A clip that has been found, but perhaps not read yet."""

    name: str
    read: Callable[[], SourceClip]


class ClipSources:
    def __init__(self, backstage: AssetScene, scene_fps: float) -> None:
        self._backstage, self._scene_fps = backstage, scene_fps
        self._files: dict[Path, Loaded] = {}
        self._origins: dict[Any, Loaded] = {}
        self._rigs: dict[Any, RawRig] = {}
        self._bodies: dict[tuple[Any, ...], RigBody] = {}
        self._entries: dict[tuple[Any, ...], LazyClip] = {}

    def armature_in(self, path: Path) -> Any:
        if (rig := main_armature(self._load(path).objects)) is None:
            raise UserError(f"'{path}' has no armature. Export it again with its skeleton.")
        return rig

    def came_from(self, armature: Any, path: Path) -> bool:
        loaded = self._files.get(path.resolve())
        return loaded is not None and self._origins.get(armature) is loaded

    def rig(self, armature: Any) -> RawRig:
        if armature not in self._rigs:
            self._rigs[armature] = read_rig(armature, meshes_of(armature), self._backstage)
        return self._rigs[armature]

    def body(self, armature: Any, bone_map: BoneMap) -> RigBody:
        key = (armature, _frozen(bone_map))
        if key not in self._bodies:
            self._bodies[key] = read_body(self.rig(armature), bone_map)
        return self._bodies[key]

    def in_file(self, path: Path, bone_map: BoneMap) -> list[LazyClip]:
        if path.suffix.lower() == ".bvh":
            entry = LazyClip(path.stem, cache(partial(_from_bvh, path, bone_map)))
            return [self._entries.setdefault((path.resolve(), _frozen(bone_map)), entry)]
        armature = self.armature_in(path)
        own = self.own_actions(armature)
        if not own:
            raise UserError(f"'{path}' has no animation on its armature.")
        # A file of one clip is named for it; the clip itself is "Take 001" or the like.
        return [
            self.played(armature, action, path.stem if len(own) == 1 else name, bone_map)
            for name, action in own.items()
        ]

    def own_actions(self, armature: Any) -> dict[str, Any]:
        """Those that came in its file; in the open file, those that no other rig has claimed."""
        if armature in self._origins:
            found = self._origins[armature].actions
        else:
            others = {a for rig in self._user_rigs() for a in actions.actions_played_by(rig)}
            others -= set(actions.actions_played_by(armature))
            found = {n: a for n, a in self.user_actions().items() if a not in others}
        return {n: a for n, a in found.items() if actions.fits(a, armature)}

    def user_actions(self) -> dict[str, Any]:
        return {a.name: a for a in bpy.data.actions if not self._backstage.owns(a)}

    def author_of(self, action: Any, wearer: Any) -> Any:
        """The rig to play an action on: one that plays it already, or else one that it fits."""
        if rigs := [rig for rig in (wearer, *self._user_rigs()) if actions.fits(action, rig)]:
            return next((rig for rig in rigs if action in actions.actions_played_by(rig)), rigs[0])
        keyed = [n for _, curves in actions.channels(action) for n in actions.keyed_bones(curves)]
        if not keyed:
            raise UserError(f"The action '{action.name}' moves no bones, so it is not a clip.")
        bones = {without_prefix(bone.name) for bone in wearer.data.bones}
        raise wrong_skeleton_error(
            action.name, [n for n in keyed if without_prefix(n) not in bones]
        )

    def played(self, armature: Any, action: Any, name: str, bone_map: BoneMap) -> LazyClip:
        def read() -> SourceClip:
            fps = next(
                (each.fps for each in self._files.values() if action in each.actions.values()),
                self._scene_fps,
            )
            recording = actions.record(armature, action, name, fps, self._backstage)
            return ingest_motion(self.rig(armature), self.body(armature, bone_map), recording)

        key = (armature, action, name, _frozen(bone_map))
        return self._entries.setdefault(key, LazyClip(name, cache(read)))

    def first_pose(self, armature: Any, action: Any, body: RigBody) -> Array:
        """[bone, 4] on the body's skeleton."""
        turns = actions.record(armature, action, "", 24, self._backstage, first_only=True).turns
        pose: Array = to_local_rotations(body.skeleton, body.turns(turns))[0]
        return pose

    def _user_rigs(self) -> list[Any]:
        return [o for o in bpy.data.objects if o.type == "ARMATURE" and not self._backstage.owns(o)]

    def _load(self, path: Path) -> Loaded:
        key = path.resolve()
        if key not in self._files:
            if path.suffix.lower() not in ENDINGS:
                raise UserError(
                    f"Cannot use '{path}': characters are read from {', '.join(ENDINGS)} files, "
                    "and clips from those and .bvh."
                )
            loaded = self._files[key] = self._backstage.load(_readable(path))
            for obj in loaded.objects:
                if obj.type == "ARMATURE":
                    self._origins[obj] = loaded
                    _still(obj)
        return self._files[key]


def _still(rig: Any) -> None:
    """At rest and with no clips, which a copy of it would otherwise keep in the file."""
    if rig.library is None:
        if (animation := rig.animation_data) is not None:
            animation.action = None
            for track in list(animation.nla_tracks):
                animation.nla_tracks.remove(track)
        for bone in rig.pose.bones if rig.pose else ():
            actions.reset(bone)


def _from_bvh(path: Path, bone_map: BoneMap) -> SourceClip:
    rig, recording = read_bvh(_readable(path))
    return ingest_motion(*with_upright_rest(rig, recording, bone_map))


def _readable(path: Path) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        raise UserError(
            f"Cannot read '{path}': {error.strerror or error}. Check the path and its permissions."
        ) from error
    return path


def _frozen(bone_map: BoneMap) -> tuple[tuple[str, str], ...]:
    return tuple(sorted((bone_map or {}).items()))
