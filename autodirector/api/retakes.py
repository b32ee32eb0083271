"""Films a range of an edited scene again, between the shots to either side."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from ..blender.read.current_film import current_actor_names, timeline_shots
from ..blender.read.objects import known_names
from ..blender.read.sampling import WatchedCamera
from ..blender.records.choices import read_choices, sidebar_state
from ..blender.records.film import LOCKED, REDONE, read_film_record
from ..blender.timing import frame_range, frame_rate, time_stretch_of
from ..blender.write.splice import splice_shots
from ..core.errors import UserError
from ..core.names import NameMatcher
from ..core.progress import Work, scale_progress
from ..director.actors.selection import OBJECT_NAME_SETTINGS
from ..director.edit.retakes import retake
from ..formats.presets.library import RECORDED
from ..maths.arrays import Array
from ..model.plan import Fragment, Plan, PlannedShot
from ..model.played_shot import PlayedShot
from ..model.settings import read_timed_weight
from ..model.shots import Film
from .director_input import Excerpt, read_director_input

CONTEXT_MARGIN_S = 1.5  # read to either side, for the context of the events
# Settings that apply only to a whole film.
EXCERPT_SETTINGS = {"live": False, "replays": 0, "highlights_s": 0, "keep_coverage": False}


def retake_frames(
    scene: Any,
    request: PlannedShot,
    frames: tuple[int, int],
    like: Fragment | None,
    unlike: Array | None = None,
    number: int = 1,
    first_take: str = "",
    seed: int | None = None,
) -> Work[Film]:
    """Solve `request` as one shot on these frames, and splice it into the edit.

    It stays close to the framing `like`, or differs from the signature `unlike`. `number` and
    `first_take` are stored for stepping through takes. With a `seed`, it counts as redone and not
    as locked.
    """
    excerpt, name = excerpt_of(scene, *frames, []), played_at(scene, frames[0]).camera.name
    if like and like.over not in (None, *excerpt.actors):  # renamed or removed since
        like = replace(like, over=None)
    plan, (preset, notes) = Plan((replace(request, frames=frames),)), film_preset(scene)
    try:
        settings = EXCERPT_SETTINGS if seed is None else EXCERPT_SETTINGS | {"seed": seed}
        read = yield from scale_progress(
            read_director_input(scene, preset, settings, "Settings", plan, excerpt), 0, 0.6
        )
    except UserError as fault:
        message = name_shots_in(str(fault), [name]).strip()
        if any(actor not in scene.objects for actor in request.fragments[0].cast):
            message += " Choose the shot's subject anew, or redo it."
        raise UserError(message) from None
    assert read.plan
    (timed,), shift = read.plan.timed_shots, scene.frame_start - excerpt.frames.start
    spans = tuple(range(span.start + shift, span.stop + shift) for span in timed.spans)
    timed_plan = replace(read.plan, timed_shots=(replace(timed, spans=spans, like=like),))
    work = retake(read.world, read.style, read.settings, read.kept, timed_plan, number, unlike)
    shot, warnings = yield from scale_progress(work, 0.6, 1)
    shot = replace(shot, take=number, first_take=first_take)
    pin = LOCKED if seed is None else REDONE
    notes += [name_shots_in(each, [name]) for each in warnings]
    return splice_shots(scene, [shot], read.world, read.settings, pin, notes)


def widen_to_cut_points(scene: Any, first: int, last: int) -> range:
    """These frames, clamped to the scene's and widened to where markers can cut in slowed time."""
    stretch, whole = time_stretch_of(scene), frame_range(scene)
    start, stop = stretch.previous_cut(first), stretch.next_cut(last + 1)
    return range(max(start, whole.start), min(stop, whole.stop))


def excerpt_of(scene: Any, first: int, last: int, locked: list[PlayedShot]) -> Excerpt:
    """The range with a margin, in which the neighbouring and `locked` cameras are kept."""
    record = read_film_record(scene)
    margin = round(CONTEXT_MARGIN_S * frame_rate(scene))
    frames = widen_to_cut_points(scene, first - margin, last + margin)
    watches = []
    for each in timeline_shots(scene, record):
        if each.camera.type != "CAMERA":  # a marker can look through any object
            continue
        start, stop = max(each.start, frames.start), min(each.end + 1, frames.stop)
        outside = range(start, min(stop, first)), range(max(start, last + 1), stop)
        spans = [range(start, stop)] if each in locked else outside
        watches += [WatchedCamera(each.camera, span, "") for span in spans if span]
    return Excerpt(frames, watches, tuple(current_actor_names(scene, record.film).values()))


def film_preset(scene: Any) -> tuple[str | None, list[str]]:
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

    def name(place: re.Match[str]) -> str:
        return f"{names[int(place[1] or 0)]}:"

    return re.sub(r"(?m)^Plan(?:, shot\[(\d+)\])?[^:\n]*:", name, message)
