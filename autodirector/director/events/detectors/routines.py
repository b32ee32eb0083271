"""Drops what is only routine: the turns of a loop, and the jockeying within a formation."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ....maths.arrays import Array, dot, flat, length, runs, unit
from ....model.events import Event
from ...actors.motion import ActorMotion
from .context import DetectionContext
from .support import is_mostly_supported

# A loop comes this many times to the same place, from and to the same places this long either side.
MIN_REPEATS, REPEAT_SIZES, REPEAT_S = 3, 0.2, 0.25
# A formation is this many of a size, who go the same way this near for this share of their travels.
MIN_FORMATION, ALIKE_RATIO, SAME_WAY_COS, FORMATION_SIZES, TOGETHER_SHARE = 3, 1.3, 0.9, 5, 0.75
STATION_SIZES = 0.3  # one that keeps station strays no further from its place by the other
COUPLED_SIZES = 2  # one that keeps a steady distance within this is coupled to it
RIVALRY_KINDS = ("follow", "overtake", "near_miss")


def without_loops(context: DetectionContext) -> list[Event]:
    """What a dart or a piston does on every turn is nothing that happens."""
    last = len(context.world.frames) - 1

    def is_routine(event: Event) -> bool:
        if event.source not in ("observed", "predicted") or event.lasts:
            return False
        frame = event.forecast.made if event.forecast else min(event.peak, last)
        first, *others = (context.motions[actor] for actor in event.actors)
        return _repeats(first, frame) and all(
            _repeats(other, frame) or not (other.actor.head or other.moving.any())
            for other in others
        )

    return [event for event in context.events if not is_routine(event)]


def _repeats(motion: ActorMotion, frame: int) -> bool:
    """Whether a thing with no head goes through the motion round this frame again and again."""
    actor, span = motion.actor, motion.world.count(REPEAT_S)
    if actor.head:
        return False
    core, frames = actor.core, np.arange(len(actor.core))
    step = float(
        length(np.diff(core[max(frame - span, 0) : frame + span + 1], axis=0)).max(initial=0)
    )
    same = actor.present == actor.present[frame]
    for lag in (lag for lag in (-span, 0, span) if 0 <= frame + lag < len(core)):
        gaps = length(core[np.clip(frames + lag, 0, len(core) - 1)] - core[frame + lag])
        same &= gaps < REPEAT_SIZES * actor.size + step / 2
    return len(runs(same, span)) >= MIN_REPEATS


def without_formation_rivalry(context: DetectionContext) -> list[Event]:
    """Those who fly or march as one do not follow, overtake or brush each other."""

    def is_rivalry(event: Event) -> bool:
        brush = event.kind == "collision" and (event.forecast is not None or event.strength < 1)
        guessed = event.source in ("observed", "predicted")
        return len(event.actors) == 2 and guessed and (brush or event.kind in RIVALRY_KINDS)

    if not any(map(is_rivalry, context.events)):
        return context.events
    groups = _formations([motion for motion in context.motions if not motion.actor.is_prop])

    def is_within(event: Event) -> bool:
        return event.actors[1] in groups.get(event.actors[0], ())

    return [event for event in context.events if not (is_rivalry(event) and is_within(event))]


def _formations(motions: list[ActorMotion]) -> dict[int, set[int]]:
    """The formation of each actor that is in one."""
    groups = {motion.index: {motion.index} for motion in motions}
    for a, b in combinations([motion for motion in motions if motion.moving.any()], 2):
        if groups[a.index] is not groups[b.index] and _go_together(a, b):
            joined = groups[a.index] | groups[b.index]
            groups |= dict.fromkeys(joined, joined)
    return {index: group for index, group in groups.items() if len(group) >= MIN_FORMATION}


def _go_together(a: ActorMotion, b: ActorMotion) -> bool:
    small, large = sorted((a.actor.size, b.actor.size))
    if large > ALIKE_RATIO * small:
        return False
    along = a.moving & b.moving & (length(a.place - b.place) < FORMATION_SIZES * large)
    if along.sum() <= TOGETHER_SHARE * (a.moving | b.moving).sum():
        return False
    along &= dot(unit(a.velocity), unit(b.velocity)) > SAME_WAY_COS
    if along.sum() <= TOGETHER_SHARE * (a.moving | b.moving).sum():
        return False
    # Runners and cars that keep this near are racing, unless they keep their places too.
    frames = np.flatnonzero(along)
    aloft = not any(
        each.actor.head or is_mostly_supported(each, frames[0], frames[-1] + 1) for each in (a, b)
    )
    return aloft or keeps_station(a, b, frames)


def keeps_station(follower: ActorMotion, leader: ActorMotion, frames: Array) -> bool:
    """Whether it holds one place by the leader, as in a convoy or on tow."""
    offsets, way = (follower.place - leader.place)[frames], unit(flat(leader.velocity[frames]))
    own = np.c_[dot(offsets, way), np.cross(way, offsets)[:, 2], offsets[:, 2]]
    strays = min(
        np.percentile(length(each - np.median(each, axis=0)), 90) for each in (own, offsets)
    )
    # Round bends and over humps, a coupling keeps only the distance.
    gaps = length(follower.actor.core - leader.actor.core)[frames] / leader.actor.size
    least, most = np.percentile(gaps, (5, 95))
    coupled = most < COUPLED_SIZES and most - least < STATION_SIZES
    return bool(coupled or strays < STATION_SIZES * leader.actor.size)
