"""Chooses which of a character's or a file's clips a label plays, and trims it as written."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..animation.clip_editing import slice_clip
from ..animation.kinematics import integrate_steps, root_steps
from ..animation.rig.bone_names import name_words
from ..core.errors import UserError, suggestion
from ..core.names import NameMatcher
from ..model.clips import LABELS, Clip
from ..model.story import StoryClip
from .cast import IDLE


def choose_named_clip(written: StoryClip, clips: list[Clip]) -> Clip:
    """The clip that the label's `take` names, or the only one."""
    by_name = {clip.name.lower(): clip for clip in clips}
    if written.take is None and len(clips) == 1:
        return clips[0]
    if (clip := by_name.get(NameMatcher(by_name).find((written.take or "").lower()))) is None:
        said = f"has no take '{written.take}'" if written.take else "needs a 'take'"
        hint = suggestion(written.take or "", [each.name for each in clips])
        raise UserError(f"'{written.source}' {said}. {hint}")
    return clip


def choose_similar_clip(actor: str, label: str, clips: list[Clip]) -> Clip:
    """For a creature that the figure's clips cannot fit: its own clip with the nearest name."""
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


def trim_clip(clip: Clip, written: StoryClip, check: bool) -> Clip:
    """Apply `trim` and `loop`, and move the start to the origin. `check` verifies the indices."""
    name, seconds = clip.name, (len(clip) - 1) / clip.fps
    if written.trim:
        first, last = (min(round(each * clip.fps), len(clip) - 1) for each in written.trim)
        if last <= first:
            raise UserError(f"'trim' leaves nothing of '{name}', which lasts {seconds:.2f} s.")
        clip = replace(slice_clip(clip, slice(first, last + 1)), loops=False)
        seconds = (last - first) / clip.fps
    for index, time in written.indices.items():
        if check and time > seconds + 1 / clip.fps:
            raise UserError(
                f"the index '{index}' is at {time:g} s, and '{name}' plays for {seconds:.2f} s. "
                "An index counts from the start of what is played."
            )
    root, yaw = integrate_steps(root_steps(clip))
    return replace(clip, root=root, yaw=yaw, loops=bool(written.loop))
