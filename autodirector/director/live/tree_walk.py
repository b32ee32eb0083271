"""One seeded walk down the event tree: an object, one of its actions, and an object involved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...model.events import Event
from ..events.event_tree import EventTree, ScoredEvent

RECENT_S, SOON_S = 3.0, 0.75
OUT_OF_IT = 0.6  # of the best relevance. Twenty bystanders must not outvote one who matters


@dataclass(frozen=True)
class TreeChoice:
    subject: int
    action: Event | None = None  # None: it is doing nothing that has a name
    involved: int = -1


def relevance(tree: EventTree, now: int) -> Array:
    """[actor]: its interest, and a little more where there are others, as things happen there."""
    actors = tree.take.actors
    places, sizes = np.array([a.core[now] for a in actors]), np.array([a.size for a in actors])
    near = length(places[:, None] - places) < 4 * sizes
    company = np.minimum(
        near @ np.array([a.present[now] and not a.is_prop for a in actors], int), 4
    )
    result: Array = tree.interest[now : now + tree.take.count(SOON_S)].mean(axis=0)
    result *= 1 + 0.08 * company
    return result


def actions_of(tree: EventTree, actor: int, now: int) -> list[ScoredEvent]:
    """Recognised, predicted and recent."""
    since = now - tree.take.count(RECENT_S)
    return [
        leaf
        for leaf in tree.leaves[actor]
        if leaf.score > 0 and leaf.event.end >= (now if leaf.event.forecast else since)
    ]


def walk_event_tree(
    tree: EventTree, now: int, weighted: bool, random: np.random.Generator
) -> TreeChoice | None:
    """None when there is nobody to film."""

    def pick(weights: Array) -> int:
        chances = (
            ramp(weights / weights.max(), OUT_OF_IT, 1) ** 2 if weighted else 1.0 * (weights > 0)
        )
        return int(random.choice(len(chances), p=chances / chances.sum()))

    interest = relevance(tree, now)
    if not interest.any():
        return None
    subject = pick(interest)
    if not (leaves := actions_of(tree, subject, now)):
        return TreeChoice(subject)
    frame, fps = np.array([now]), tree.take.rate
    action = leaves[pick(np.array([leaf.over(frame, fps)[0] + 1e-3 for leaf in leaves]))].event
    present = [a for a in action.actors if a != subject and tree.take.actors[a].present[now]]
    if not present:
        return TreeChoice(subject, action)
    return TreeChoice(subject, action, present[pick(interest[present] + 1e-3)])
