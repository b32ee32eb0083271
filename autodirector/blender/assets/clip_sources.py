"""Reads rigs and source clips from files and actions, and caches each for the next use."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...animation.ingest.animal_gaits import walking_direction
from ...animation.ingest.source_clip import SourceClip, ingest_mocap, ingest_motion
from ...animation.kinematics import to_local_rotations
from ...animation.retarget.transfer import wrong_skeleton_error
from ...animation.rig.body_space import RigBody, read_body
from ...animation.rig.bone_names import without_prefix
from ...animation.rig.raw import RawMotion, RawRig
from ...core.errors import UserError
from ...formats.bvh import read_bvh
from ...maths.arrays import Array
from ..compat import action_curves
from . import actions
from .armatures import main_armature, read_rig
from .asset_scene import ENDINGS, AssetScene, LoadedFile

CLIP_ENDINGS = (".bvh", *ENDINGS)
SAME_REST = 1e-3  # of a rig's size
BoneMap = Mapping[str, str] | None


@dataclass(frozen=True)
class LazyClip:
    """A clip that has been found, but perhaps not read yet."""

    name: str
    read: Callable[[], SourceClip]


class ClipSources:
    def __init__(self, assets: AssetScene, scene_fps: float) -> None:
        self._assets, self._scene_fps = assets, scene_fps
        self._files: dict[Path, LoadedFile] = {}
        self._origins: dict[Any, LoadedFile] = {}
        self._rigs: dict[Any, RawRig] = {}
        self._actions: dict[Any, dict[str, Any]] = {}
        self._bodies: dict[tuple[Any, ...], RigBody] = {}
        self._clips: dict[tuple[Any, ...], LazyClip] = {}
        self._motions: dict[tuple[Any, Any], RawMotion] = {}  # of animals, which are read twice

    def armature_in(self, path: Path) -> Any:
        if (rig := main_armature(self._load(path).objects)) is None:
            raise UserError(f"'{path}' has no armature. Export it again with its skeleton.")
        return rig

    def came_from(self, armature: Any, path: Path) -> bool:
        loaded = self._files.get(path.resolve())
        return loaded is not None and self._origins.get(armature) is loaded

    def rig(self, armature: Any) -> RawRig:
        if armature not in self._rigs:
            self._rigs[armature] = read_rig(armature, self._assets)
        return self._rigs[armature]

    def body(self, armature: Any, bone_map: BoneMap) -> RigBody:
        key = (armature, _frozen(bone_map))
        if key not in self._bodies:
            body = read_body(self.rig(armature), bone_map)
            if body.skeleton.animal:  # its gaits tell head from tail better than its shape does
                own = {(armature, a): None for a in self.actions_of(armature).values()}
                self._motions |= {pair: self._motion(*pair) for pair in own}
                ahead = walking_direction(body, (self._motions[pair] for pair in own))
                if ahead is not None and ahead @ body.axes[1] > 0:
                    body = read_body(self.rig(armature), bone_map, ahead)
            self._bodies[key] = body
        return self._bodies[key]

    def _motion(self, armature: Any, action: Any) -> RawMotion:
        if (armature, action) in self._motions:
            return self._motions[armature, action]
        rates = (file.fps for file in self._files.values() if action in file.actions.values())
        fps = next(rates, self._scene_fps)
        return actions.sample_action(armature, action, action.name, fps, self._assets)

    def _same_rest(self, first: Any, second: Any) -> bool:
        a, b = self.rig(first), self.rig(second)
        near = SAME_REST * np.ptp(a.joints, axis=0).max()
        return a.names == b.names and np.allclose(a.joints, b.joints, rtol=0, atol=near)

    def in_file(self, path: Path, bone_map: BoneMap, animal: Any = None) -> list[LazyClip]:
        """The clips in a file, which are not read until they are needed.

        If it has the bones of the rig `animal`, that one's mesh shows where its legs are.
        """
        if path.suffix.lower() == ".bvh":
            read = cache(lambda: ingest_mocap(*read_bvh(_readable(path)), bone_map))
            lazy = LazyClip(path.stem, read)
            return [self._clips.setdefault((path.resolve(), _frozen(bone_map)), lazy)]
        armature = self.armature_in(path)
        own = self.actions_of(armature)
        if not own:
            raise UserError(f"'{path}' has no animation on its armature.")
        like = animal if animal and self._same_rest(animal, armature) else None
        # A file of one clip is named for it; the clip itself is "Take 001" or the like.
        return [
            self.from_action(armature, action, path.stem if len(own) == 1 else name, bone_map, like)
            for name, action in own.items()
        ]

    def actions_of(self, armature: Any) -> dict[str, Any]:
        """The actions that fit it: from its file, or else those that no other rig plays."""
        if armature not in self._actions:
            self._actions[armature] = self._fitting_actions(armature)
        return self._actions[armature]

    def _fitting_actions(self, armature: Any) -> dict[str, Any]:
        if armature in self._origins:
            found = self._origins[armature].actions
        else:
            others = {a for rig in self._user_rigs() for a in actions.actions_played_by(rig)}
            others -= set(actions.actions_played_by(armature))
            found = {n: a for n, a in self.user_actions().items() if a not in others}
        return {n: a for n, a in found.items() if actions.fits(a, armature)}

    def user_actions(self) -> dict[str, Any]:
        return {a.name: a for a in bpy.data.actions if not self._assets.owns(a)}

    def rig_for(self, action: Any, target: Any) -> Any:
        """The rig to play an action on: one that plays it already, or else one that it fits."""
        if rigs := [rig for rig in (target, *self._user_rigs()) if actions.fits(action, rig)]:
            return next((rig for rig in rigs if action in actions.actions_played_by(rig)), rigs[0])
        keyed = actions.keyed_bones(action_curves(action))
        if not keyed:
            raise UserError(f"The action '{action.name}' moves no bones, so it is not a clip.")
        bones = {without_prefix(bone.name) for bone in target.data.bones}
        unmatched = [name for name in keyed if without_prefix(name) not in bones]
        raise wrong_skeleton_error(action.name, unmatched)

    def from_action(
        self, armature: Any, action: Any, name: str, bone_map: BoneMap, like: Any = None
    ) -> LazyClip:
        """`like` is a rig with the same bones, whose body is used in place of the armature's."""
        model = like or armature

        def read() -> SourceClip:
            body = self.body(model, bone_map)
            motion = replace(self._motion(armature, action), name=name)
            return ingest_motion(self.rig(model), body, motion)

        key = (armature, model, action, name, _frozen(bone_map))
        return self._clips.setdefault(key, LazyClip(name, cache(read)))

    def first_pose(self, armature: Any, action: Any, body: RigBody) -> Array:
        """[bone, 4]: the local rotations on an action's first frame, on the body's skeleton."""
        motion = actions.sample_action(armature, action, "", 1, self._assets, first_only=True)
        pose: Array = to_local_rotations(body.skeleton, body.turns(motion.turns))[0]
        return pose

    def _user_rigs(self) -> list[Any]:
        return [o for o in bpy.data.objects if o.type == "ARMATURE" and not self._assets.owns(o)]

    def _load(self, path: Path) -> LoadedFile:
        key = path.resolve()
        if key not in self._files:
            if path.suffix.lower() not in ENDINGS:
                raise UserError(
                    f"Cannot use '{path}': characters are read from {', '.join(ENDINGS)} files, "
                    "and clips from those and .bvh."
                )
            loaded = self._files[key] = self._assets.load(_readable(path))
            for obj in loaded.objects:
                if obj.type == "ARMATURE":
                    self._origins[obj] = loaded
                    _strip_animation(obj)
        return self._files[key]


def _strip_animation(rig: Any) -> None:
    """Put the rig at rest with no actions, which a copy of it would keep in the file."""
    if rig.library is None:
        if (animation := rig.animation_data) is not None:
            animation.action = None
            for track in list(animation.nla_tracks):
                animation.nla_tracks.remove(track)
        for bone in rig.pose.bones if rig.pose else ():
            actions.reset_bone(bone)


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
