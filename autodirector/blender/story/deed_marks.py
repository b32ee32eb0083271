"""Reads a staged story's deeds as marks, for the roles that still move as they were staged."""

from __future__ import annotations

import re
from typing import Any

import bpy

from ...model.events import LASTING_KINDS
from ...model.marks import SCRIPTED, RawMark
from ..records.baselines import Baselines, current_values, edited_paths
from ..timing import time_stretch_of
from .record import read_deeds, story_baselines

# The paths of an object that bear on how it moves. A new name, colour or modifier does not.
MOTION_PATHS = re.compile(
    r"animation_data|pose\b|constraints|parent|matrix_parent|location|rotation|scale|delta_"
    r"|rigid_body|data$"
)


def deed_marks(scene: Any, frames: range) -> tuple[RawMark, ...]:
    """The deeds within these scene frames, but for any that involve a role that has been edited.

    Where a deed is left out, so is its actor's claim to be scripted, so the director looks again.
    """
    if not (deeds := read_deeds(scene)):
        return ()
    stretch, marks = time_stretch_of(scene), []
    objects = _unedited_roles(scene, {role for deed in deeds for role in deed.roles})
    doubted = [d for d in deeds if d.kind != SCRIPTED and not objects.keys() >= set(d.roles)]
    # One who hit, or was thrown, at someone who has since been moved may now be doing anything.
    unsure = {role for deed in doubted if deed.kind not in LASTING_KINDS for role in deed.roles}
    for deed in deeds:
        first, *others = deed.roles
        if first not in objects or (first in unsure if deed.kind == SCRIPTED else deed in doubted):
            continue
        start, end, peak = (
            stretch.frame(t) - frames.start for t in (deed.start, deed.end, deed.peak)
        )
        start, end = max(start, 0), min(end, len(frames) - 1)
        if deed.kind in (*LASTING_KINDS, SCRIPTED):
            peak = (start + end) // 2
        if start <= peak <= end:
            names = tuple(objects[role].name for role in others if role in objects)
            mark = deed.phrase, start, end, peak, deed.kind, (objects[first].name,)
            marks.append(RawMark(*mark, others=names, action=deed.action, strength=deed.strength))
    return tuple(marks)


def _unedited_roles(scene: Any, roles: set[str]) -> dict[str, Any]:
    """The topmost object of each role whose objects, rig and keys all match their baselines."""
    baselines, in_scene = story_baselines(scene), set(scene.objects)
    tops = {each.name: obj for obj, each in baselines.items() if obj in in_scene}
    return {
        name: tops[name] for name in roles & tops.keys() if not _is_edited(tops[name], baselines)
    }


def _is_edited(top: Any, baselines: Baselines) -> bool:
    movers = [top, *(obj for obj in top.children_recursive if obj.pose and obj in baselines)]
    actions = [obj.animation_data.action for obj in movers if obj.animation_data]
    if not actions or not all(action in baselines for action in actions):
        return True
    if any(obj.pose and obj.data.pose_position != "POSE" for obj in movers):
        return True
    for block, now in current_values(baselines, only=[*movers, *actions]).items():
        paths = edited_paths(block, baselines[block], now)
        is_action = isinstance(block, bpy.types.Action)
        if any(
            path.startswith("curves") if is_action else MOTION_PATHS.match(path) for path in paths
        ):
            return True
    return False
