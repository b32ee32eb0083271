"""Finds the F-curves that only hold a bone at rest, so that playing a scene can do without them.

Importers key every channel of every bone, and Blender looks each one up again on every frame.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..compat import action_curves
from ..rna import read_column

MIN_FRAMES = 200  # in fewer, finding them takes as long as it saves
AT_REST = 1e-5  # the rounding errors of an importer
REST = {
    "location": (0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "scale": (1, 1, 1),
}
NEUTRAL_BLENDS = {"REPLACE", "COMBINE"}  # in which a curve at rest leaves a bone at rest
Rests = dict[str, tuple[int, ...]]  # by data path


def idle_curves(rigs: Iterable[Any], frames: int) -> Iterator[Any]:
    """Those of the rigs' curves that can be muted with no change to the pose of any rig."""
    if frames < MIN_FRAMES:
        return
    users = defaultdict(list)
    for obj in (obj for obj in bpy.data.objects if obj.pose):
        for action in _actions(obj):
            users[action].append(obj)
    idle_paths = cache(_idle_paths)
    for action in {action for rig in rigs for action in _actions(rig)}:
        paths = [idle_paths(user) for user in users[action]]
        for curve in action_curves(action):
            if all(curve.data_path in each for each in paths):
                yield curve


def _strips(rig: Any) -> list[Any]:
    """Its NLA strips that may play, those inside others too."""
    tracks = (each for each in rig.animation_data.nla_tracks if each.is_solo or not each.mute)
    found = [strip for track in tracks for strip in track.strips]
    for strip in found:
        found += strip.strips
    return found


def _actions(rig: Any) -> set[Any]:
    if not rig.animation_data:
        return set()
    return {each.action for each in (rig.animation_data, *_strips(rig))} - {None}


def _idle_paths(rig: Any) -> Rests:
    """The properties of its bones that are at rest now, and in all of its actions."""
    animation = rig.animation_data
    blends = {animation.action_blend_type, *(strip.blend_type for strip in _strips(rig))}
    if animation.use_tweak_mode or not blends <= NEUTRAL_BLENDS:
        return {}
    paths: Rests = {
        bone.path_from_id(name): rest
        for bone in rig.pose.bones
        for name, rest in REST.items()
        if all(abs(a - b) < AT_REST for a, b in zip(getattr(bone, name), rest, strict=True))
    }
    for curve in (curve for action in _actions(rig) for curve in action_curves(action)):
        if (rest := paths.get(curve.data_path)) and not _holds(curve, rest):
            del paths[curve.data_path]
    return paths


def _holds(curve: Any, rest: tuple[int, ...]) -> bool:
    points = curve.keyframe_points
    if curve.modifiers or curve.extrapolation != "CONSTANT" or not points:
        return False
    if curve.array_index >= len(rest):
        return False
    heights = (read_column(points, name, 2)[1::2] for name in ("co", "handle_left", "handle_right"))
    return all(np.abs(each - rest[curve.array_index]).max() < AT_REST for each in heights)
