"""Puts the `hide` notes on a scene's frames and actors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import suggestion
from ...model.events import SPEECH_KINDS
from ...model.hiding import SPEAKS, HideNote, Hiding
from ...model.scene_model import SceneModel
from ...model.shots import Happening


def resolve_notes(
    notes: Sequence[HideNote], world: SceneModel, events: Sequence[Happening], faults: list[str]
) -> list[Hiding]:
    """Those that can be placed, joined where they touch. Appends why the others cannot be."""
    owners = {name: a.name for a in world.actors for name in (*a.parts, a.name)}
    found = []
    for note in notes:
        if note.name not in owners:
            hint = suggestion(note.name, [actor.name for actor in world.actors])
            faults.append(
                f"'hide' names '{note.name}', which is not one actor that renders. {hint}"
            )
            continue
        actor = owners[note.name]
        try:
            stop = note.until + 1 if isinstance(note.until, int) else _cue(note, actor, events)
            found.append(Hiding(actor, range(note.first, stop)))
        except LookupError as fault:
            faults.append(f"'hide' has {note}, but {fault} Give the last frame instead.")
    joined: list[Hiding] = []
    for each in sorted(found, key=lambda each: (each.actor, each.frames.start)):
        if (
            joined
            and joined[-1].actor == each.actor
            and each.frames.start <= joined[-1].frames.stop
        ):
            before = joined.pop().frames
            each = Hiding(each.actor, range(before.start, max(before.stop, each.frames.stop)))
        joined.append(each)
    return joined


def _cue(note: HideNote, actor: str, events: Sequence[Happening]) -> int:
    """The frame on which its first line begins, or the first such event: its own, or else any."""
    later = [e for e in events if e.start >= note.first and e.source != "predicted"]
    own = [event for event in later if event.objects[0] == actor]
    if note.until in (SPEAKS, "talk"):
        heard = any(event.kind == "talk" for event in events)  # or else the talker gestures
        if lines := [e.start for e in own if e.kind in (("talk",) if heard else SPEECH_KINDS)]:
            return min(lines)
        raise LookupError(f"no line of '{actor}' was found from frame {note.first} on.")
    for among in (own, [event for event in later if actor in event.objects], later):
        if starts := [event.start for event in among if event.kind == note.until]:
            return min(starts)
    kinds = ", ".join(sorted({event.kind for event in later})) or "none"
    raise LookupError(
        f"there is no '{note.until}' from frame {note.first} on. The events are: {kinds}."
    )


def with_hiding(world: SceneModel, hiding: Sequence[Hiding]) -> SceneModel:
    """The scene with these spans, in which their actors have no weight."""
    if not hiding:
        return world
    world, frames, actors = replace(world, hiding=tuple(hiding)), np.arange(len(world.frames)), []
    for actor in world.actors:
        if (hidden := world.hidden(actor, frames)).any():
            factors = 1.0 if actor.weight_factors is None else actor.weight_factors
            actor = replace(actor, weight_factors=factors * ~hidden)
        actors.append(actor)
    return replace(world, actors=tuple(actors))


def reveals(world: SceneModel) -> list[tuple[int, int]]:
    """Each actor that is to be shown after a span, and the first frame on which it may be."""
    indices, found = {actor.name: index for index, actor in enumerate(world.actors)}, []
    for each in (each for each in world.hiding if each.actor in indices and each.frames):
        actor, frame = world.actors[indices[each.actor]], each.frames.stop - world.frames.start
        if 0 < frame < len(world.frames) and actor.present[frame] and actor.weight_at(frame) > 0:
            found.append((indices[each.actor], frame))
    return found
