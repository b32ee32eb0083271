"""One seeded walk down the event tree: an object, one of its actions, and an object involved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...model.events import Event
from ..event_tree import EventTree, Leaf

RECENT_S, SOON_S = 3.0, 0.75
SHARPNESS = 5  # the power of relevance: one that matters twice as much is 32 times as likely


@dataclass(frozen=True)
class Path:
    subject: int
    action: Event | None = None  # None: it is doing nothing that has a name
    involved: int = -1


def relevance(tree: EventTree, now: int) -> Array:
    """[actor]"""
    result: Array = tree.interest[now : now + tree.take.count(SOON_S)].mean(axis=0)
    return result


def actions_of(tree: EventTree, actor: int, now: int) -> list[Leaf]:
    """Recognised, predicted and recent."""
    since = now - tree.take.count(RECENT_S)
    return [
        leaf
        for leaf in tree.leaves[actor]
        if leaf.score > 0 and leaf.event.end >= (now if leaf.event.forecast else since)
    ]


def walk(tree: EventTree, now: int, weighted: bool, random: np.random.Generator) -> Path | None:
    """None when there is nobody to film."""

    def pick(weights: Array) -> int:
        chances = (weights / weights.max()) ** SHARPNESS if weighted else (weights > 0) * 1.0
        return int(random.choice(len(chances), p=chances / chances.sum()))

    interest = relevance(tree, now)
    if not interest.any():
        return None
    subject = pick(interest)
    if not (leaves := actions_of(tree, subject, now)):
        return Path(subject)
    frame, fps = np.array([now]), tree.take.rate
    action = leaves[pick(np.array([leaf.over(frame, fps)[0] + 1e-3 for leaf in leaves]))].event
    present = [a for a in action.actors if a != subject and tree.take.actors[a].present[now]]
    if not present:
        return Path(subject, action)
    return Path(subject, action, present[pick(interest[present] + 1e-3)])
