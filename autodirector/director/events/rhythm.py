"""The rhythm that the action asks for: where cuts have a cue, and how long shots should last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...model.events import SPEECH_KINDS
from .event_tree import EventTree
from .focus.spans import BEFORE_MOMENT_S, Focus

MOVEMENT_KINDS = ("start", "turn", "sit", "stand", "pick_up", "wave", "react")
INTO_MOVEMENT_S, MOVEMENT_CUE, AFTER_MOMENT_S = 0.3, 0.7, 0.75
# Shot length, in natural logarithms of the typical length: at rest, and what each cause takes off.
AT_REST, FOR_SPEED, FOR_LIVELINESS, FOR_CHANGE = 0.5, 0.5, 0.5, 1.0
AT_CLIMAX, AFTER_CLIMAX = -1.2, 0.6
SPEED_GAITS, LIVELY_SIZES_PER_S = (0.3, 0.9), (0.25, 0.9)
ROUTINE_LIVELINESS = 0.6  # so much of what an actor does all the time stirs nobody
# A change of speed or course is measured over a moment and over a sequence, in standard deviations.
# With little travel to go by, the deviation is taken to be larger: by this, over its seconds.
CHANGE_BLURS_S, CHANGE_LIMITS, MIN_CHANGE_SPREAD, CHANGE_DOUBT_S = (3, 8), (-0.7, 1.3), 0.012, 1.0
BUILD_UP_S, FALL_OFF_S = (4.5, 2.0), (1.1, 0.6)
PAUSE_S = (6.0, 3.0)  # over which the calm after a climax wears off
CONTRAST, LENGTH_LIMITS = 1.2, (0.25, 3.2)  # the first is a factor on all of those logarithms


class Cue(NamedTuple):
    """A frame on which to cut, for an actor's sake. Its worth is from 0 to 1."""

    frame: int
    actor: int
    worth: float


def cut_cues(tree: EventTree, plan: Sequence[Focus]) -> list[Cue]:
    """Where the dialogue changes focus, a movement has just begun, or a key moment is about to
    come or just over. The best come first."""
    count = tree.world.count
    cues = [Cue(frame, focus.actor, 1) for focus in plan for frame in (focus.start, focus.stop)]
    planned = {actor for focus in plan for actor in focus.party}
    for event in tree.events:
        if event.kind in MOVEMENT_KINDS:
            frame = min(event.start + count(INTO_MOVEMENT_S), event.peak)
            cues.append(Cue(frame, event.actors[0], MOVEMENT_CUE))
        elif event.kind in SPEECH_KINDS and event.actors[0] not in planned:
            cues.append(Cue(event.start, event.actors[0], MOVEMENT_CUE))
    for event in (moment.event for moment in tree.moments):
        frames = event.peak - count(BEFORE_MOMENT_S), event.peak + count(AFTER_MOMENT_S)
        cues += [Cue(frame, event.actors[0], MOVEMENT_CUE) for frame in frames]
    inside = (cue for cue in cues if 0 < cue.frame < len(tree.world.frames))
    return sorted(inside, key=lambda cue: -cue.worth)


def length_factors(tree: EventTree, frames: Array) -> Array:
    """[frame, actor]: how long a shot of it should last, over the typical length. Long where little
    happens, short in speed and on the way to a climax, and long again after one."""
    motions, rate = tree.motions, tree.world.rate
    speed = np.stack([ramp(each.gait[frames], *SPEED_GAITS) for each in motions], axis=1)
    lively = np.stack([each.extremity_speed[frames] for each in motions], axis=1)
    lively -= ROUTINE_LIVELINESS * np.median(lively, axis=0)
    change = np.mean([_relative_change(tree, frames, each) for each in CHANGE_BLURS_S], axis=0)
    stir = FOR_SPEED * speed + FOR_LIVELINESS * ramp(lively, *LIVELY_SIZES_PER_S) * (1 - speed)
    stir += FOR_CHANGE * np.clip(change, *CHANGE_LIMITS)
    climax, pause = np.zeros((2, *stir.shape))
    for moment in tree.climaxes:
        after = (frames[:, None] - moment.event.peak) / rate
        height, actors = moment.score**2, list(moment.event.actors)
        near = np.minimum(ramp(-after, *BUILD_UP_S), ramp(after, *FALL_OFF_S))
        climax[:, actors] = np.maximum(climax[:, actors], height * near)
        calm = np.minimum(ramp(after, *FALL_OFF_S[::-1]), ramp(after, *PAUSE_S))
        pause[:, actors] = np.maximum(pause[:, actors], height * calm)
    lengths = AT_REST - stir
    lengths += pause * (1 - speed) * np.maximum(AFTER_CLIMAX - lengths, 0)
    lengths += climax * (AT_CLIMAX - lengths)
    result: Array = np.clip(np.exp(CONTRAST * lengths), *LENGTH_LIMITS)
    return result


def _relative_change(tree: EventTree, frames: Array, blur_s: float) -> Array:
    """[frame, actor]: how much a traveller changes its speed or course, in standard deviations
    from what is usual in this film."""
    rates = (length(m.derivative(m.velocity)) / m.natural_speed for m in tree.motions)
    blurred = (m.blur(rate, blur_s)[frames] for m, rate in zip(tree.motions, rates, strict=True))
    change = np.stack(list(blurred), axis=1)
    moving = np.stack([each.moving[frames] for each in tree.motions], axis=1)
    weights = tree.interest[frames] ** 2 * moving + 1e-12
    change -= np.average(change, weights=weights)
    spread = np.sqrt(np.average(change**2, weights=weights))
    doubt = CHANGE_DOUBT_S * tree.world.rate / max(moving.any(axis=1).mean() * frames[-1], 1)
    result: Array = moving * change / max(spread, MIN_CHANGE_SPREAD + doubt)
    return result
