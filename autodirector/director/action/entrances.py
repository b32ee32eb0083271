"""Things that come into a picture and leave it, and are not followed on or off."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, length, runs
from ..events.event_tree import EventTree

RESTING_ACTIVITY, MIN_REST_S, SETTLING_S = 0.25, 0.5, 0.45
# A visitor comes, and keeps within its size of one place for this share of the film. It then goes
# so many sizes off, in the last share of the film, and has this share of the action to itself.
VISIT_SHARE, GONE_SIZES, LEAVING_SHARE, ALONE_SHARE = 0.35, 10.0, 0.3, 0.9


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
    the action. `shares` of that are [frame, actor]."""
    faces = enumerate(actor.flat_face for actor in tree.world.actors)
    texts = [index for index, face in faces if face and not face.two_sided]
    if len(texts) > 1 and shares[:, texts].sum(axis=1).mean() > 0.5:
        return {index: _line_at_rest(tree, index, texts) for index in texts}
    return {}


def _line_at_rest(tree: EventTree, index: int, texts: list[int]) -> range:
    world = tree.world
    resting = (tree.salience.activity[:, index] < RESTING_ACTIVITY) & world.actors[index].present
    spells, margin = runs(resting, shortest=world.count(MIN_REST_S)), world.count(SETTLING_S)
    # Of two, the one that is nearer the others: it may also wait in the wings.
    others = [world.actors[other].core for other in texts if other != index]
    gaps = length(np.mean(others, axis=0) - world.actors[index].core)
    home = min(spells, key=lambda spell: gaps[spell].min(), default=range(len(gaps)))
    return range(home.start - margin, home.stop + margin)
