"""Solves several takes of a shot at once, and puts one in its place without solving again."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import bpy

from ..blender.read.current_film import timeline_shots
from ..blender.read.digests import camera_digest, digesting_scene
from ..blender.records.film import LOCKED, read_film_record
from ..blender.records.sidebar_choices import sidebar_state
from ..blender.timing import frame_rate
from ..blender.write.cameras import loose_camera
from ..blender.write.splice import splice_shots
from ..core.errors import UserError
from ..core.progress import Work, finish, scale_progress
from ..director.edit.retakes import (
    MAX_TAKES,
    MAX_TRAVELLING_TAKES,
    framing_signature,
    leaves_all_open,
    other_takes,
    travelling_takes,
)
from ..formats.plans.shot_changes import shot_request
from ..formats.plans.writer import describe_shot, shot_to_toml
from ..model.scene_model import SceneModel
from ..model.settings import Settings
from ..model.shots import Film, Shot
from ..model.view import View
from .arguments import editable_scene
from .shot_edits import name_shots_in, played_at, read_for_retake, shot_at, solved_path


@dataclass(frozen=True, eq=False)
class Takes:
    """Cameras for one shot. Take 1 is `shots[0]`: the present one, if it is as it was solved."""

    start: int
    end: int
    shots: tuple[Shot, ...]
    warnings: tuple[tuple[str, ...], ...]  # of each
    _world: SceneModel = field(repr=False)
    _settings: Settings = field(repr=False)
    _scene: str = field(repr=False)  # its digest
    _around: tuple[Any, ...] = field(repr=False)
    _numbers: dict[str, int] = field(repr=False)  # by each state that the shot has had


def find_takes(scene: bpy.types.Scene | None, frame: int) -> Takes:
    """Up to eight different cameras for a shot, from one solve. It changes nothing."""
    return finish(finding_takes(scene, frame))


def finding_takes(scene: bpy.types.Scene | None, frame: int) -> Work[Takes]:
    """`find_takes` in steps."""
    scene = editable_scene(scene)
    shot = shot_at(scene, frame)
    request, frames = shot_request(shot, frame_rate(scene)), (shot.start, shot.end)
    read, plan, notes = yield from read_for_retake(scene, request, frames)
    played = played_at(scene, frame)
    path = solved_path(scene, played, read.world)
    present = [(replace(shot, path=path), list[str]())] if path else []
    inputs = read.world, read.style, read.settings
    if shot.passages and leaves_all_open(request):
        numbers = range(shot.take + 1, shot.take + MAX_TRAVELLING_TAKES + 1 - len(present))
        work = travelling_takes(*inputs, plan, numbers)
    else:
        count = MAX_TAKES - len(present)
        work = other_takes(*inputs, read.kept, plan, framing_signature(shot), count)
    others = yield from scale_progress(work, 0.6, 0.95)
    original = shot.first_take or shot_to_toml(replace(describe_shot(shot), frames=(0, 0)))
    found = present + [
        (replace(each, take=number, first_take=original), said)
        for number, (each, said) in enumerate(others, len(present) + 1)
    ]
    warnings = tuple(
        (*notes, *(name_shots_in(each, [shot.camera]) for each in said)) for _, said in found
    )
    digest = yield from scale_progress(digesting_scene(scene), 0.95, 1)
    around, state = _edit_state(scene, *frames)
    shots, known = tuple(each for each, _ in found), {state: len(present)}
    return Takes(*frames, shots, warnings, read.world, read.settings, digest, around, known)


def choose_take(scene: bpy.types.Scene | None, takes: Takes, number: int) -> Film:
    """Put one of the takes, from 1, in its shot's place. You may go on to choose another.

    It is refused if the scene, the settings, the shot or its neighbours have been edited since.
    """
    scene = editable_scene(scene)
    return switch_take(scene, takes, number, finish(digesting_scene(scene)))


def switch_take(scene: Any, takes: Takes, number: int, scene_digest: str) -> Film:
    """`choose_take`, for a caller that has watched the scene since it took its digest."""
    if not isinstance(number, int) or not 1 <= number <= len(takes.shots):
        raise UserError(f"There is no take {number!r}. Choose from 1 to {len(takes.shots)}.")
    if take_in_place(scene, takes, scene_digest) is None:
        raise UserError(
            f"The scene or the shot on frames {takes.start}-{takes.end} has changed since these "
            "takes were solved. Find its takes again."
        )
    shot, warnings = takes.shots[number - 1], takes.warnings[number - 1]
    frames = range(takes.start, takes.end + 1)
    film = splice_shots(scene, [shot], takes._world, takes._settings, LOCKED, warnings, frames)
    takes._numbers[_edit_state(scene, takes.start, takes.end)[1]] = number
    return film


def take_views(takes: Takes) -> list[View]:
    """Each take on the shot's middle frame."""
    frame, paths = (takes.start + takes.end) // 2, (shot.path for shot in takes.shots)
    cameras = (loose_camera(path, frame, takes._world, takes._settings) for path in paths if path)
    return [View(frame, camera) for camera in cameras]


def take_in_place(scene: Any, takes: Takes, scene_digest: str) -> int | None:
    """The number of the take that is playing, 0 for none of them, or None if they are outdated."""
    around, state = _edit_state(scene, takes.start, takes.end)
    is_current = scene_digest == takes._scene and around == takes._around
    return takes._numbers.get(state) if is_current else None


def _edit_state(scene: Any, start: int, end: int) -> tuple[tuple[Any, ...], str]:
    """What takes on these frames were solved between; and the state of the shot there, or ""."""
    around, state = [scene.session_uid, sidebar_state(scene)], ""
    for each in timeline_shots(scene, read_film_record(scene)):
        if (each.start, each.end) == (start, end):
            state = camera_digest(each.camera) + (each.planned.written if each.planned else "")
        elif each.start <= end + 1 and start - 1 <= each.end:
            around.append((each.start, each.end, camera_digest(each.camera)))
    return tuple(around), state
