"""Things that come into a picture and leave it, and are not followed on or off."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import UP, Array, length, runs
from ..events.event_tree import EventTree

RESTING_ACTIVITY, MIN_REST_S, SETTLING_S = 0.25, 0.5, 0.45
# A visitor comes, and keeps within its size of one place for this share of the film. It then goes
# so many sizes off, in the last share of the film, and has this share of the action to itself.
VISIT_SHARE, GONE_SIZES, LEAVING_SHARE, ALONE_SHARE = 0.35, 10.0, 0.3, 0.9
# It hangs for this long with nothing so many sizes under it, falls further than so many, and so
# steeply. It enters at the last of these heights.
MIN_HANG_S, HANGING_SIZES, DROP_SIZES, DROP_SLOPE, ENTRY_SIZES = 0.25, 1.5, 3.5, 3.0, 1.2
STILL_SIZES = 0.1  # it has left its place once it is this far from it
DROP_SIZES_PER_S = 8  # a slower descent is there to be watched


def shown_frames(tree: EventTree, shares: Array) -> Array:
    """[frame]: the frame whose action is to be framed, which is itself, unless the film ends on a
    visitor going away. The result is then the place that it left, as framed in the visit."""
    index, count = int(shares[-1].argmax()), len(shares)
    frames = np.arange(count)
    actor = tree.world.actors[index]
    away = length(actor.core - np.median(actor.core, axis=0)) / actor.size
    visit = max(runs(away < 1), key=len, default=range(0))
    stayed = visit.start > 0 and len(visit) > VISIT_SHARE * count
    gone = away[-1] > GONE_SIZES and count - visit.stop < LEAVING_SHARE * count
    over = all(moment.event.peak < visit.stop for moment in tree.moments)
    if stayed and gone and over and shares[-1, index] > ALONE_SHARE and not actor.head:
        frames[visit.stop :] = visit[len(visit) // 2]
    return frames


def find_stays(tree: EventTree, shares: Array) -> dict[int, range]:
    """The frames between the entrance and the exit of each line of text, if several are most of
    the action, and of each thing that is dropped in. `shares` of the action are [frame, actor]."""
    faces = enumerate(actor.flat_face for actor in tree.world.actors)
    texts = [index for index, face in faces if face and not face.two_sided]
    if len(texts) > 1 and shares[:, texts].sum(axis=1).mean() > 0.5:
        return {index: _line_at_rest(tree, index, texts) for index in texts}
    if len(tree.motions) == 1:  # its fall is all that there is to see
        return {}
    props = (each for each in tree.motions if each.actor.is_prop and each.index not in tree.heap_of)
    entrances = {each.index: _dropped_in(tree, each.index) for each in props}
    return {index: range(frame, len(shares)) for index, frame in entrances.items() if frame}


def _dropped_in(tree: EventTree, index: int) -> int:
    """The frame on which a thing that hangs high up, and then comes straight down to stay, is
    nearly there. Or else 0."""
    actor, world = tree.world.actors[index], tree.world
    way = (actor.core - actor.core[-1]) / actor.size
    leaves, enters = (
        int((length(way - way[0]) < STILL_SIZES).argmin()),
        int((way[:, 2] < ENTRY_SIZES).argmax()),
    )
    quick = way[0, 2] * world.rate > DROP_SIZES_PER_S * (enters - leaves)
    steep = way[0, 2] > max(DROP_SIZES, DROP_SLOPE * length(way[0, :2]))
    if actor.grain or not (steep and quick and leaves > world.count(MIN_HANG_S)):
        return 0
    below = actor.core[:1] - UP * actor.size * HANGING_SIZES
    stands = world.solid.cast(actor.core[:1], below).blocked[0]
    return 0 if stands else enters


def _line_at_rest(tree: EventTree, index: int, texts: list[int]) -> range:
    world = tree.world
    resting = (tree.salience.activity[:, index] < RESTING_ACTIVITY) & world.actors[index].present
    spells, margin = runs(resting, shortest=world.count(MIN_REST_S)), world.count(SETTLING_S)
    # Of two, the one that is nearer the others: it may also wait in the wings.
    others = [world.actors[other].core for other in texts if other != index]
    gaps = length(np.mean(others, axis=0) - world.actors[index].core)
    home = min(spells, key=lambda spell: gaps[spell].min(), default=range(len(gaps)))
    return range(home.start - margin, home.stop + margin)
