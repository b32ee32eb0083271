"""Gives each actor the clips that the story asks of it, on its own skeleton."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ...animation.clip_editing import slice_clip, sole_tracks
from ...animation.ingest.source_clip import SourceClip
from ...animation.kinematics import integrate_steps, root_steps
from ...animation.retarget.fingers import relaxed_hands
from ...animation.retarget.transfer import retarget
from ...animation.rig.body_space import leg_length
from ...animation.rig.bone_names import name_words
from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...core.progress import Progress, Work
from ...maths import quaternions
from ...maths.arrays import Array
from ...model.clips import LABELS, Clip, Skeleton
from ...model.story import StoryActor, StoryClip
from ...model.story_verbs import is_file
from ...procedural.figure import repertoire
from ...procedural.figure.skeleton import FigureMotion
from ...procedural.figure.source_clips import FIGURE_SKELETON, TOUCHING_M
from ...story.cast import IDLE, Performer
from ..assets.character import Character
from ..assets.characters import CharacterLoader


def load_performer(
    name: str,
    role: StoryActor,
    labels: Mapping[str, StoryClip],
    needed: Sequence[str],
    character: Character,
    wardrobe: CharacterLoader,
    fps: float,
    faults: list[str],
) -> Work[Performer]:
    """It lacks each clip that a fault is added for."""
    skeleton, clips, own = character.skeleton, dict[str, Clip](), set()
    for label in needed:
        yield Progress(f"Fitting {label} to {name}", len(clips) / len(needed))
        meaning = labels[label]
        if (source := meaning.source) is None:
            continue
        generated = meaning.generated
        where = role.where("character") if generated and not skeleton.roles else None
        try:
            if generated and skeleton.roles:
                clip = _figure_clip(generated, skeleton, fps)
            else:
                asked = [] if generated else [Path(source) if is_file(source) else source]
                found, _ = yield from wardrobe.clips(asked, character, fps, role.bone_map)
                clip = _like(name, label, found) if generated else _take(meaning, found)
                own.add(label)
            clips[label] = _as_written(clip, meaning, check=not generated)
        except UserError as fault:
            place = where or meaning.where("source")
            faults += [f"{place}: {line}" for line in str(fault).splitlines()]
    stepper = partial(_steps, skeleton, fps) if skeleton.roles else None
    return Performer(skeleton, labels, clips, frozenset(own), stepper)


def _figure_clip(name: str, skeleton: Skeleton, fps: float) -> Clip:
    if name not in repertoire.NAMES:
        raise UserError(f"the figure has no clip '{name}'. {suggestion(name, repertoire.NAMES)}")
    fingers = None
    if name in repertoire.FISTED:  # four times as bent as at ease
        fingers = relaxed_hands(skeleton, None)
        for _ in range(2):
            fingers = quaternions.multiply(fingers, fingers)
    return _fitted(_generated(name, fps), skeleton, fingers)


@cache
def _generated(name: str, fps: float) -> Clip:
    return _as_clip(name, repertoire.motion(name, fps), name in repertoire.LOOPS)


def _as_clip(name: str, motion: FigureMotion, loops: bool) -> Clip:
    count = len(motion.root)
    label = LABELS.index(name if name in LABELS else "other")
    tables = motion.root, motion.yaw, motion.hips, motion.rotations
    clip = Clip(name, motion.fps, *tables, np.zeros((count, 2), bool), np.full(count, label), loops)
    return replace(
        clip, contacts=sole_tracks(FIGURE_SKELETON, clip)[..., 2].min(axis=2) < TOUCHING_M
    )


def _fitted(clip: Clip, skeleton: Skeleton, fingers: Array | None = None) -> Clip:
    if skeleton is FIGURE_SKELETON:
        return clip
    return retarget(SourceClip(FIGURE_SKELETON, clip), skeleton, clip.fps, fingers)


def _steps(skeleton: Skeleton, fps: float, root: Array, yaw: Array) -> Clip:
    """Shorter legs take the steps that the figure would on a longer way."""
    way = (root - root[0]) * leg_length(FIGURE_SKELETON) / leg_length(skeleton)
    return _fitted(_as_clip("walk", repertoire.stepping(way, yaw, fps), False), skeleton)


def _take(meaning: StoryClip, clips: list[Clip]) -> Clip:
    takes = {clip.name.lower(): clip for clip in clips}
    if meaning.take is None and len(clips) == 1:
        return clips[0]
    if (clip := takes.get(NameMatcher(takes).find((meaning.take or "").lower()))) is None:
        said = f"has no take '{meaning.take}'" if meaning.take else "needs a 'take'"
        hint = suggestion(meaning.take or "", [each.name for each in clips])
        raise UserError(f"'{meaning.source}' {said}. {hint}")
    return clip


def _like(actor: str, label: str, clips: list[Clip]) -> Clip:
    """The figure's clips fit only humanoids, so another creature plays its nearest own."""
    named = [clip for clip in clips if set(name_words(label)) <= set(name_words(clip.name))]
    if not named and label in (IDLE, "listen"):
        named = [clip for clip in clips if (clip.labels == LABELS.index(IDLE)).mean() > 0.5]
        named = named or [min(clips, key=lambda clip: float(np.ptp(clip.root)))]
    if not named:
        raise UserError(
            f"'{actor}' is not a humanoid, and has no clip for '{label}'. Name one, as in "
            f'clips.{label} = "{clips[0].name}". {suggestion(label, [c.name for c in clips])}'
        )
    return min(named, key=lambda clip: len(clip.name))


def _as_written(clip: Clip, meaning: StoryClip, check: bool) -> Clip:
    """Trimmed, and starting from the origin."""
    name, seconds = clip.name, (len(clip) - 1) / clip.fps
    if meaning.trim:
        first, last = (min(round(each * clip.fps), len(clip) - 1) for each in meaning.trim)
        if last <= first:
            raise UserError(f"'trim' leaves nothing of '{name}', which lasts {seconds:.2f} s.")
        clip = replace(slice_clip(clip, slice(first, last + 1)), loops=False)
        seconds = (last - first) / clip.fps
    for index, time in meaning.indices.items():
        if check and time > seconds + 1 / clip.fps:
            raise UserError(
                f"the index '{index}' is at {time:g} s, and '{name}' plays for {seconds:.2f} s. "
                "An index counts from the start of what is played."
            )
    root, yaw = integrate_steps(root_steps(clip))
    return replace(clip, root=root, yaw=yaw, loops=bool(meaning.loop))
