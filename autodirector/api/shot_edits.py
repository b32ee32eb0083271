"""Edits shots: lock, change, retake, split, merge and redo.

A shot is given by any frame in it. All that these make is kept by the next `direct`.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy

from ..blender.read.current_film import (
    as_shot,
    current_actor_names,
    read_current_film,
    timeline_shots,
)
from ..blender.records.camera_edits import camera_fingerprint
from ..blender.records.film import (
    LOCKED,
    REDONE,
    has_solved_framing,
    pin_camera,
    pin_of,
    read_film_record,
)
from ..blender.timing import frame_rate, time_stretch_of
from ..blender.write.edit import store_edit
from ..blender.write.splice import extend_shot, splice_shots
from ..core.errors import UserError
from ..core.progress import Work, finish, scale_progress
from ..director.edit.retakes import MAX_TAKES, framing_signature
from ..director.offline import direct_offline
from ..formats.plans.shot_changes import changed_request, shot_request
from ..formats.plans.writer import describe_shot, rename_actors, shot_from_toml, shot_to_toml
from ..model.plan import PlannedShot
from ..model.shots import Film, Shot
from . import retakes
from .arguments import editable_scene
from .director_input import read_director_input


def shots(scene: bpy.types.Scene | None = None) -> tuple[Shot, ...]:
    """The shots as the markers cut them now, your own included. `kept` says which are locked."""
    scene = scene or bpy.context.scene
    return read_current_film(scene, read_film_record(scene)).shots


def lock_shot(scene: bpy.types.Scene | None, frame: int, locked: bool = True) -> None:
    """Have `direct` keep a shot; or replace it, even if it has been edited."""
    scene = editable_scene(scene)
    record, played = read_film_record(scene), retakes.played_at(scene, frame)
    pin_camera(scene, record, played.camera, LOCKED * locked)
    store_edit(scene, record, read_current_film(scene, record))


def change_shot(scene: bpy.types.Scene | None, frame: int, **changes: Any) -> Film:
    """Solve a shot again with these keys of a plan, such as `size`, and the rest much as it was.

    With no changes, it is fitted to the frames that it now has.
    """
    return finish(changing_shot(scene, frame, changes))


def changing_shot(
    scene: bpy.types.Scene | None, frame: int, changes: Mapping[str, Any]
) -> Work[Film]:
    """`change_shot` in steps."""
    scene = editable_scene(scene)
    shot = _shot_at(scene, frame)
    request, like = changed_request(shot, changes, frame_rate(scene))
    return (yield from retakes.retake_frames(scene, request, (shot.start, shot.end), like))


def step_take(scene: bpy.types.Scene | None, frame: int, step: int = 1) -> Film:
    """Put the next alternative in a shot's place, or with -1 the one before."""
    return finish(stepping_take(scene, frame, step))


def stepping_take(scene: bpy.types.Scene | None, frame: int, step: int = 1) -> Work[Film]:
    """`step_take` in steps."""
    scene = editable_scene(scene)
    shot = _shot_at(scene, frame)
    number = (shot.take - 1 + step) % MAX_TAKES + 1
    original = shot.first_take or shot_to_toml(replace(describe_shot(shot), frames=(0, 0)))
    (like,), frames = shot_from_toml(original).fragments, (shot.start, shot.end)
    request = shot_request(shot, frame_rate(scene))
    if number == 1:
        return (yield from retakes.retake_frames(scene, request, frames, like))
    first = replace(shot, size=like.size or shot.size)
    if isinstance(like.direction, float) and isinstance(like.angle, float):
        first = replace(first, direction_deg=like.direction, angle_deg=like.angle)
    unlike = framing_signature(first)
    return (
        yield from retakes.retake_frames(scene, request, frames, None, unlike, number, original)
    )


def split_shot(scene: bpy.types.Scene | None, frame: int) -> Film:
    """Cut on this frame to a new shot, which lasts to the end of the old one."""
    return finish(splitting_shot(scene, frame))


def splitting_shot(scene: bpy.types.Scene | None, frame: int) -> Work[Film]:
    """`split_shot` in steps."""
    scene = editable_scene(scene)
    if (shot := _shot_at(scene, frame)).start == frame:
        raise UserError(f"There is a cut on frame {frame} already. Go to a frame within the shot.")
    stretch = time_stretch_of(scene)
    cuts = stretch.previous_cut(frame), stretch.next_cut(frame)
    if (cut := next((each for each in cuts if shot.start < each <= shot.end), None)) is None:
        raise UserError(
            f"'{shot.camera}' is too short to split: with this Time Stretching, no marker can cut "
            f"within frames {shot.start}-{shot.end}."
        )
    unlike = framing_signature(shot)
    return (yield from retakes.retake_frames(scene, PlannedShot(), (cut, shot.end), None, unlike))


def merge_shots(scene: bpy.types.Scene | None, frame: int) -> Film:
    """Extend a shot over the next one."""
    return finish(merging_shots(scene, frame))


def merging_shots(scene: bpy.types.Scene | None, frame: int) -> Work[Film]:
    """`merge_shots` in steps."""
    scene = editable_scene(scene)
    if (first := retakes.played_at(scene, frame)).end == scene.frame_end:
        raise UserError(f"'{first.camera.name}' is the last shot. Merge the one before it.")
    second = retakes.played_at(scene, first.end + 1)
    if has_solved_framing(read_film_record(scene), first.camera):
        request, like = changed_request(_shot_at(scene, frame), {}, frame_rate(scene))
        return (yield from retakes.retake_frames(scene, request, (first.start, second.end), like))
    return extend_shot(scene, first, second)


def reshoot(
    scene: bpy.types.Scene | None, frames: tuple[int, int], keep_locked: bool = False
) -> Film:
    """Direct these frames afresh, both ends included. Exactly one shot's frames stay one shot.

    Your own marker there is set aside until `clear`, unless you `keep_locked`.
    """
    return finish(reshooting(scene, frames, keep_locked))


def reshooting(
    scene: bpy.types.Scene | None, frames: tuple[int, int], keep_locked: bool = False
) -> Work[Film]:
    """`reshoot` in steps."""
    scene = editable_scene(scene)
    record = read_film_record(scene)
    first, last = max(frames[0], scene.frame_start), min(frames[1], scene.frame_end)
    played = timeline_shots(scene, record)
    if last < first:
        raise UserError(f"Frames {frames[0]}-{frames[1]} hold none of the scene's frames.")
    if not played:
        raise UserError(f"Scene '{scene.name}' has no edit yet. Direct it first.")
    widened = retakes.widen_to_cut_points(scene, first, last)
    first, last = widened[0], widened[-1]
    inside = [each for each in played if each.start <= last and first <= each.end]
    pins = [pin_of(scene, record, each.camera) for each in inside]
    locked = [
        each
        for each, pin in zip(inside, pins, strict=True)
        if keep_locked and pin not in ("", REDONE)
    ]
    if locked == inside:
        raise UserError(f"Every shot on frames {first}-{last} is locked. Unlock one first.")
    # What is there now decides the seed, so that each press gives something new.
    own = [each.camera for each in inside if each.camera.type == "CAMERA"]
    seed = zlib.crc32(" ".join(map(camera_fingerprint, own)).encode()) % 2**31
    if [(each.start, each.end) for each in inside] == [(first, last)] and inside[0].planned:
        unlike = framing_signature(inside[0].planned)
        return (
            yield from retakes.retake_frames(
                scene, PlannedShot(), (first, last), None, unlike, seed=seed
            )
        )
    excerpt, (preset, notes) = (
        retakes.excerpt_of(scene, first, last, locked),
        retakes.film_preset(scene),
    )
    reading = read_director_input(
        scene, preset, retakes.EXCERPT_SETTINGS | {"seed": seed}, "Settings", None, excerpt
    )
    read = yield from scale_progress(reading, 0, 0.4)
    film = yield from scale_progress(
        direct_offline(read.world, read.style, read.settings, read.kept), 0.4, 1
    )
    new = [shot for shot in film.shots if shot.path]
    return splice_shots(scene, new, read.world, read.settings, REDONE, [*notes, *film.warnings])


def _shot_at(scene: Any, frame: int) -> Shot:
    """The shot on this frame, with its actors under their current names."""
    names = current_actor_names(scene, read_film_record(scene).film)
    return rename_actors(as_shot(retakes.played_at(scene, frame)), names)
