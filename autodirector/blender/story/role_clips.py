"""Loads the clips that a story needs for an actor, fitted to its skeleton."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...model.clips import Clip
from ...model.story import StoryActor, StoryClip
from ...model.story_verbs import is_file
from ...procedural.figure.retargeted_clips import retargeted_clip, retargeted_walk
from ...story.cast import Performer
from ...story.clip_choice import choose_named_clip, choose_similar_clip, trim_clip
from ..assets.character import Character
from ..assets.characters import CharacterLoader


def load_performer(
    name: str,
    role: StoryActor,
    labels: Mapping[str, StoryClip],
    needed: Sequence[str],
    character: Character,
    loader: CharacterLoader,
    fps: float,
    faults: list[str],
) -> Work[Performer]:
    """The actor with its `needed` clips. One that cannot be loaded is left out, with a fault."""
    skeleton, clips, own = character.skeleton, dict[str, Clip](), set()
    for label in needed:
        yield Progress(f"Fitting {label} to {name}", len(clips) / len(needed))
        written = labels[label]
        if (source := written.source) is None:
            continue
        generated = written.generated
        where = role.where("character") if generated and not skeleton.roles else None
        try:
            if generated and skeleton.roles:
                clip = retargeted_clip(generated, skeleton, fps)
            else:
                asked = [] if generated else [Path(source) if is_file(source) else source]
                found, _ = yield from loader.clips(asked, character, fps, role.bone_map)
                clip = (
                    choose_similar_clip(name, label, found)
                    if generated
                    else choose_named_clip(written, found)
                )
                own.add(label)
            clips[label] = trim_clip(clip, written, check=not generated)
        except UserError as fault:
            place = where or written.where("source")
            faults += [f"{place}: {line}" for line in str(fault).splitlines()]
    stepper = partial(retargeted_walk, skeleton, fps) if skeleton.roles else None
    return Performer(skeleton, labels, clips, frozenset(own), stepper)
