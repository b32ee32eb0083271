"""Reads a stretch of an edited scene, and films it again between the shots to either side."""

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
from ..blender.timing import frame_range, time_stretch_of
from ..blender.write import splice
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

MARGIN_S = 1.5  # that is read to either side, to know what is going on
PART = {"live": False, "replays": 0, "highlights_s": 0, "keep_coverage": False}


def retake_frames(
    scene: Any,
    wished: PlannedShot,
    frames: tuple[int, int],
    like: Fragment | None,
    unlike: Array | None = None,
    number: int = 1,
    first_take: str = "",
    seed: int | None = None,
) -> Work[Film]:
    excerpt, name = excerpt_of(scene, *frames, []), played_at(scene, frames[0]).camera.name
    if like and like.over not in (None, *excerpt.actors):  # renamed or removed since
        like = replace(like, over=None)
    plan, (preset, said) = Plan((replace(wished, frames=frames),)), film_preset(scene)
    try:
        settings = PART if seed is None else PART | {"seed": seed}
        read = yield from scale_progress(
            read_director_input(scene, preset, settings, "Settings", plan, excerpt), 0, 0.6
        )
    except UserError as fault:
        message = about_shots(str(fault), [name]).strip()
        if any(actor not in scene.objects for actor in wished.fragments[0].cast):
            message += " Choose the shot's subject anew, or redo it."
        raise UserError(message) from None
    assert read.sheet
    (slate,), shift = read.sheet.timed_shots, scene.frame_start - excerpt.frames.start
    spans = tuple(range(span.start + shift, span.stop + shift) for span in slate.spans)
    sheet = replace(read.sheet, timed_shots=(replace(slate, spans=spans, like=like),))
    work = retake(read.take, read.style, read.settings, read.kept, sheet, number, unlike)
    shot, warnings = yield from scale_progress(work, 0.6, 1)
    shot = replace(shot, take=number, first_take=first_take)
    word = LOCKED if seed is None else REDONE
    said += [about_shots(each, [name]) for each in warnings]
    return splice.splice_shots(scene, [shot], read.take, read.settings, word, said)


def between_cuts(scene: Any, first: int, last: int) -> range:
    """These frames within the scene's, widened to where markers can cut in slowed time."""
    stretch, whole = time_stretch_of(scene), frame_range(scene)
    start, stop = stretch.previous_cut(first), stretch.next_cut(last + 1)
    return range(max(start, whole.start), min(stop, whole.stop))


def excerpt_of(scene: Any, first: int, last: int, locked: list[PlayedShot]) -> Excerpt:
    record = read_film_record(scene)
    margin = round(MARGIN_S * scene.render.fps / scene.render.fps_base)
    frames = between_cuts(scene, first - margin, last + margin)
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
    """The film's own, with what the command line added, until the sidebar's is adjusted."""
    record, chosen = read_film_record(scene), PureWindowsPath(read_choices(scene).preset).stem
    if not (film := record.film) or (
        film.preset.lower() == chosen.lower() and record.sidebar != sidebar_state(scene)
    ):
        return None, []
    return recorded_preset(scene, film)


def recorded_preset(scene: Any, film: Film) -> tuple[str | None, list[str]]:
    """What stands for the film's settings; or None and a warning, if they no longer fit."""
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


def about_shots(message: str, names: Sequence[str]) -> str:
    """The plan is only the means, so a message names the shot and not its place in the plan."""

    def name(place: re.Match[str]) -> str:
        return f"{names[int(place[1] or 0)]}:"

    return re.sub(r"(?m)^Plan(?:, shot\[(\d+)\])?[^:\n]*:", name, message)
