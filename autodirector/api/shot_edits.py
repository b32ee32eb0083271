"""Edits shots: lock, change, retake, split, merge and redo.

A shot is given by any frame in it. All that these make is kept by the next `direct`.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import bpy

from ..blender.read.camera_keys import read_camera_path
from ..blender.read.camera_recording import WatchedCamera
from ..blender.read.current_film import (
    as_shot,
    current_actor_names,
    plays_past_keys,
    read_current_film,
    timeline_shots,
)
from ..blender.read.objects import known_names
from ..blender.records.camera_edits import camera_fingerprint
from ..blender.records.film import (
    LOCKED,
    REDONE,
    has_solved_framing,
    pin_camera,
    pin_of,
    read_film_record,
)
from ..blender.records.sidebar_choices import read_choices, sidebar_state
from ..blender.timing import frame_range, frame_rate, time_stretch_of
from ..blender.write.edit import store_edit
from ..blender.write.splice import extend_shot, splice_shots
from ..core.errors import UserError
from ..core.names import NameMatcher
from ..core.progress import Work, finish, scale_progress
from ..director.actors.selection import OBJECT_NAME_SETTINGS
from ..director.edit.reaim import AIM_KEYS, reaim, refit_in_place
from ..director.edit.retakes import (
    MAX_TAKES,
    framing_signature,
    leaves_all_open,
    retake,
    retake_travelling,
)
from ..director.offline import direct_offline
from ..formats.plans.shot_changes import changed_request, shot_request
from ..formats.plans.writer import describe_shot, rename_actors, shot_from_toml, shot_to_toml
from ..formats.presets.library import RECORDED
from ..maths.arrays import Array
from ..model.plan import Fragment, Plan, PlannedShot, TimedPlan
from ..model.played_shot import PlayedShot
from ..model.scene_model import SceneModel
from ..model.settings import read_timed_weight
from ..model.shots import CameraPath, Film, Shot
from .arguments import editable_scene
from .director_input import DirectorInput, Excerpt, read_director_input

CONTEXT_MARGIN_S = 1.5  # read to either side, for the context of the events
# Settings that apply only to a whole film.
EXCERPT_SETTINGS = {"live": False, "replays": 0, "highlights_s": 0, "keep_coverage": False}


def shots(scene: bpy.types.Scene | None = None) -> tuple[Shot, ...]:
    """The shots as the markers cut them now, your own included. `kept` says which are locked."""
    scene = scene or bpy.context.scene
    return read_current_film(scene, read_film_record(scene)).shots


def lock_shot(scene: bpy.types.Scene | None, frame: int, locked: bool = True) -> None:
    """Have `direct` keep a shot; or replace it, even if it has been edited."""
    scene = editable_scene(scene)
    record, played = read_film_record(scene), played_at(scene, frame)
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
    shot = shot_at(scene, frame)
    request, like = changed_request(shot, changes, frame_rate(scene))
    turned = shot if changes.keys() <= AIM_KEYS else None
    frames, moved = (shot.start, shot.end), "screen" in changes
    if not changes:
        return (yield from _retake_frames(scene, request, frames, like, fitted=shot))
    return (yield from _retake_frames(scene, request, frames, like, turned=turned, moved=moved))


def place_subject(scene: bpy.types.Scene | None, frame: int, x: float, y: float) -> Film:
    """Put the eyes of a shot's subject at this place on screen, 0 to 1 from the bottom left.

    The camera only turns, unless the rest of what was asked of the shot needs it to move.
    """
    return change_shot(scene, frame, screen=(x, y))


def step_take(scene: bpy.types.Scene | None, frame: int, step: int = 1) -> Film:
    """Put the next alternative in a shot's place, or with -1 the one before."""
    return finish(stepping_take(scene, frame, step))


def stepping_take(scene: bpy.types.Scene | None, frame: int, step: int = 1) -> Work[Film]:
    """`step_take` in steps."""
    scene = editable_scene(scene)
    shot = shot_at(scene, frame)
    number = (shot.take - 1 + step) % MAX_TAKES + 1
    original = shot.first_take or shot_to_toml(replace(describe_shot(shot), frames=(0, 0)))
    (like,), frames = shot_from_toml(original).fragments, (shot.start, shot.end)
    request = shot_request(shot, frame_rate(scene))
    if number == 1:
        return (yield from _retake_frames(scene, request, frames, like))
    first = replace(shot, size=like.size or shot.size)
    if isinstance(like.direction, float) and isinstance(like.angle, float):
        first = replace(first, direction_deg=like.direction, angle_deg=like.angle)
    unlike = framing_signature(first)
    return (yield from _retake_frames(scene, request, frames, None, unlike, number, original))


def split_shot(scene: bpy.types.Scene | None, frame: int) -> Film:
    """Cut on this frame to a new shot, which lasts to the end of the old one."""
    return finish(splitting_shot(scene, frame))


def splitting_shot(scene: bpy.types.Scene | None, frame: int) -> Work[Film]:
    """`split_shot` in steps."""
    scene = editable_scene(scene)
    if (shot := shot_at(scene, frame)).start == frame:
        raise UserError(f"There is a cut on frame {frame} already. Go to a frame within the shot.")
    stretch = time_stretch_of(scene)
    cuts = stretch.previous_cut(frame), stretch.next_cut(frame)
    if (cut := next((each for each in cuts if shot.start < each <= shot.end), None)) is None:
        raise UserError(
            f"'{shot.camera}' is too short to split: with this Time Stretching, no marker can cut "
            f"within frames {shot.start}-{shot.end}."
        )
    unlike = framing_signature(shot)
    return (yield from _retake_frames(scene, PlannedShot(), (cut, shot.end), None, unlike))


def merge_shots(scene: bpy.types.Scene | None, frame: int) -> Film:
    """Extend a shot over the next one."""
    return finish(merging_shots(scene, frame))


def merging_shots(scene: bpy.types.Scene | None, frame: int) -> Work[Film]:
    """`merge_shots` in steps."""
    scene = editable_scene(scene)
    if (first := played_at(scene, frame)).end == scene.frame_end:
        raise UserError(f"'{first.camera.name}' is the last shot. Merge the one before it.")
    second = played_at(scene, first.end + 1)
    if has_solved_framing(read_film_record(scene), first.camera):
        request, like = changed_request(shot_at(scene, frame), {}, frame_rate(scene))
        return (yield from _retake_frames(scene, request, (first.start, second.end), like))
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
    widened = _widen_to_cut_points(scene, first, last)
    first, last = widened[0], widened[-1]
    inside = [each for each in played if each.start <= last and first <= each.end]
    kept = [each for each in inside if pin_of(scene, record, each.camera) not in ("", REDONE)]
    locked = kept if keep_locked else []
    if locked == inside:
        raise UserError(f"Every shot on frames {first}-{last} is locked. Unlock one first.")
    # What is there now decides the seed, so that each press gives something new.
    own = [each.camera for each in inside if each.camera.type == "CAMERA"]
    seed = zlib.crc32(" ".join(map(camera_fingerprint, own)).encode()) % 2**31
    if [(each.start, each.end) for each in inside] == [(first, last)] and inside[0].planned:
        unlike = framing_signature(inside[0].planned)
        retaking = _retake_frames(scene, PlannedShot(), (first, last), None, unlike, seed=seed)
        return (yield from retaking)
    excerpt = _excerpt_of(scene, first, last, locked)
    preset, notes = _film_preset(scene)
    settings = EXCERPT_SETTINGS | {"seed": seed}
    reading = read_director_input(scene, preset, settings, "Settings", None, excerpt)
    read = yield from scale_progress(reading, 0, 0.4)
    directing = direct_offline(read.world, read.style, read.settings, read.kept)
    film = yield from scale_progress(directing, 0.4, 1)
    new = [shot for shot in film.shots if shot.path]
    return splice_shots(scene, new, read.world, read.settings, REDONE, [*notes, *film.warnings])


def shot_at(scene: Any, frame: int) -> Shot:
    """The shot on this frame, with its actors under their current names."""
    names = current_actor_names(scene, read_film_record(scene).film)
    return rename_actors(as_shot(played_at(scene, frame)), names)


def _retake_frames(
    scene: Any,
    request: PlannedShot,
    frames: tuple[int, int],
    like: Fragment | None,
    unlike: Array | None = None,
    number: int = 1,
    first_take: str = "",
    seed: int | None = None,
    turned: Shot | None = None,
    moved: bool = False,
    fitted: Shot | None = None,
) -> Work[Film]:
    """Solve `request` as one shot on these frames, and splice it into the edit.

    It stays close to the framing `like`, or differs from the signature `unlike`. `number` and
    `first_take` are stored for stepping through takes. With a `seed`, it counts as redone and not
    as locked. The shot `turned` keeps its camera's place if it can, and its aim unless its subject
    is `moved` on screen. So does the shot `fitted`, if it has outgrown its keys.
    """
    read, timed_plan, notes = yield from read_for_retake(scene, request, frames, like, seed)
    played = played_at(scene, frames[0])
    found = None
    if turned and (path := solved_path(scene, played, read.world)):
        found = _turn_camera(read, timed_plan, replace(turned, path=path), moved)
    outgrown = fitted and plays_past_keys(played, read_film_record(scene), spare=1)
    if fitted and outgrown and (path := read_camera_path(played.camera, read.world)):
        found = refit_in_place(read.world, read.settings, timed_plan, replace(fitted, path=path))
    work = retake(read.world, read.style, read.settings, read.kept, timed_plan, number, unlike)
    if played.planned and played.planned.passages and leaves_all_open(request):
        work = retake_travelling(read.world, read.style, read.settings, timed_plan, number)
    shot, warnings = found or (yield from scale_progress(work, 0.6, 1))
    shot = replace(shot, take=number, first_take=first_take)
    pin = LOCKED if seed is None else REDONE
    notes += [name_shots_in(each, [played.camera.name]) for each in warnings]
    return splice_shots(scene, [shot], read.world, read.settings, pin, notes)


def read_for_retake(
    scene: Any,
    request: PlannedShot,
    frames: tuple[int, int],
    like: Fragment | None = None,
    seed: int | None = None,
) -> Work[tuple[DirectorInput, TimedPlan, list[str]]]:
    """The scene round these frames, `request` as a plan of one shot there, and warnings."""
    excerpt, name = _excerpt_of(scene, *frames, []), played_at(scene, frames[0]).camera.name
    if like and like.over not in (None, *excerpt.actors):  # renamed or removed since
        like = replace(like, over=None)
    plan, (preset, notes) = Plan((replace(request, frames=frames),)), _film_preset(scene)
    try:
        settings = EXCERPT_SETTINGS if seed is None else EXCERPT_SETTINGS | {"seed": seed}
        reading = read_director_input(scene, preset, settings, "Settings", plan, excerpt)
        read = yield from scale_progress(reading, 0, 0.6)
    except UserError as fault:
        message = name_shots_in(str(fault), [name]).strip()
        if any(actor not in scene.objects for actor in request.fragments[0].cast):
            message += " Choose the shot's subject anew, or redo it."
        raise UserError(message) from None
    assert read.plan
    (timed,), shift = read.plan.timed_shots, scene.frame_start - excerpt.frames.start
    spans = tuple(range(span.start + shift, span.stop + shift) for span in timed.spans)
    timed_plan = replace(read.plan, timed_shots=(replace(timed, spans=spans, like=like),))
    return read, timed_plan, [*notes, *(name_shots_in(each, [name]) for each in read.unplaced)]


def _turn_camera(
    read: DirectorInput, plan: TimedPlan, shot: Shot, moved: bool
) -> tuple[Shot, list[str]] | None:
    """`reaim`. If the subject's new place leaves no room for the others, it is framed alone."""
    (timed,) = plan.timed_shots
    first, found = timed.shot.fragments[0], reaim(read.world, read.settings, plan, shot, moved)
    if found or not (moved and first.subjects[1:] and len(timed.spans) == 1):
        return found
    alone = replace(timed.shot, fragments=(replace(first, subjects=first.subjects[:1]),))
    plan = replace(plan, timed_shots=(replace(timed, shot=alone, written=shot_to_toml(alone)),))
    if found := reaim(read.world, read.settings, plan, shot, moved):
        others = " and ".join(f"'{name}'" for name in first.subjects[1:])
        found[1].append(
            f"{shot.camera}: that leaves no room for {others}, so the shot is now of "
            f"'{first.subjects[0]}' alone. To hold them all, choose them as its subject."
        )
    return found


def solved_path(scene: Any, played: PlayedShot, world: SceneModel) -> CameraPath | None:
    """The shot's camera, if it is as the director solved it and is keyed on all its frames."""
    record = read_film_record(scene)
    if has_solved_framing(record, played.camera) and not plays_past_keys(played, record):
        return read_camera_path(played.camera, world)
    return None


def _widen_to_cut_points(scene: Any, first: int, last: int) -> range:
    """These frames, clamped to the scene's and widened to where markers can cut in slowed time."""
    stretch, whole = time_stretch_of(scene), frame_range(scene)
    start, stop = stretch.previous_cut(first), stretch.next_cut(last + 1)
    return range(max(start, whole.start), min(stop, whole.stop))


def _excerpt_of(scene: Any, first: int, last: int, locked: list[PlayedShot]) -> Excerpt:
    """The range with a margin, in which the neighbouring and `locked` cameras are kept."""
    record = read_film_record(scene)
    margin = round(CONTEXT_MARGIN_S * frame_rate(scene))
    frames = _widen_to_cut_points(scene, first - margin, last + margin)
    watches = []
    for each in timeline_shots(scene, record):
        if each.camera.type != "CAMERA":  # a marker can look through any object
            continue
        start, stop = max(each.start, frames.start), min(each.end + 1, frames.stop)
        outside = range(start, min(stop, first)), range(max(start, last + 1), stop)
        spans = [range(start, stop)] if each in locked else outside
        watches += [WatchedCamera(each.camera, span, "") for span in spans if span]
    return Excerpt(frames, watches, tuple(current_actor_names(scene, record.film).values()))


def _film_preset(scene: Any) -> tuple[str | None, list[str]]:
    """The preset for a retake, and warnings: the film's, or None if the sidebar's was adjusted."""
    record, chosen = read_film_record(scene), PureWindowsPath(read_choices(scene).preset).stem
    if not (film := record.film) or (
        film.preset.lower() == chosen.lower() and record.sidebar != sidebar_state(scene)
    ):
        return None, []
    return recorded_preset(scene, film)


def recorded_preset(scene: Any, film: Film) -> tuple[str | None, list[str]]:
    """The film's recorded preset; or None and a warning, if it names a deleted object."""
    named = [name for key in OBJECT_NAME_SETTINGS for name in film.settings.get(key, ())]
    named += [read_timed_weight(spell)[0] for spell in film.settings.get("matters", ())]
    gone = {name for name in named if name not in scene.objects}
    if gone and (gone := NameMatcher(known_names(scene.objects)).missing(gone)):
        return None, [
            f"The film's settings name '{min(gone)}', which is no longer in the scene, "
            "so the sidebar's were used."
        ]
    return RECORDED if film.preset_record else None, []


def played_at(scene: Any, frame: int) -> PlayedShot:
    for each in timeline_shots(scene, read_film_record(scene)):
        if each.start <= frame <= each.end:
            return each
    raise UserError(
        f"There is no shot on frame {frame}. Direct the scene, and go to a frame in it."
    )


def name_shots_in(message: str, names: Sequence[str]) -> str:
    """Replace places in an internal plan, as in "Plan, shot[2]:", with the shots' names."""
    place = r"(?m)^Plan(?:, shot\[(\d+)\])?[^:\n]*:"
    return re.sub(place, lambda found: f"{names[int(found[1] or 0)]}:", message)
