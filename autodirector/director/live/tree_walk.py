"""A seeded random walk down the event tree: an actor, one of its events, and one involved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...model.events import Event
from ..events.event_tree import EventTree, ScoredEvent

RECENT_S, SOON_S = 3.0, 0.75
COMPANY_BONUS, COMPANY_SIZES, MAX_COMPANY = 0.08, 4, 4  # for each actor within so many sizes
MIN_SHARE = 0.6  # of the best weight, so that twenty bystanders do not outvote one who matters


@dataclass(frozen=True)
class TreeChoice:
    subject: int
    action: Event | None = None  # None: it is doing nothing that has a name
    involved: int = -1


def relevance(tree: EventTree, now: int) -> Array:
    """[actor]: its interest over the next moment, with a bonus for others near it."""
    actors = tree.world.actors
    places, sizes = np.array([a.core[now] for a in actors]), np.array([a.size for a in actors])
    near = length(places[:, None] - places) < COMPANY_SIZES * sizes
    acting = np.array([a.present[now] and not a.is_prop for a in actors], int)
    company = np.minimum(near @ acting, MAX_COMPANY)
    result: Array = tree.interest[now : now + tree.world.count(SOON_S)].mean(axis=0)
    result *= 1 + COMPANY_BONUS * company
    return result


def _current_events(tree: EventTree, actor: int, now: int) -> list[ScoredEvent]:
    """An actor's current, predicted and recent events."""
    since = now - tree.world.count(RECENT_S)
    return [
        leaf
        for leaf in tree.leaves[actor]
        if leaf.score > 0 and leaf.event.end >= (now if leaf.event.forecast else since)
    ]


def walk_event_tree(
    tree: EventTree, now: int, weighted: bool, random: np.random.Generator
) -> TreeChoice | None:
    """Choose what to film, or None if there is nobody. Uniformly, unless `weighted`."""

    def pick(weights: Array) -> int:
        chances = (
            ramp(weights / weights.max(), MIN_SHARE, 1) ** 2 if weighted else 1.0 * (weights > 0)
        )
        return int(random.choice(len(chances), p=chances / chances.sum()))

    interest = relevance(tree, now)
    if not interest.any():
        return None
    subject = pick(interest)
    if not (leaves := _current_events(tree, subject, now)):
        return TreeChoice(subject)
    frame, fps = np.array([now]), tree.world.rate
    action = leaves[pick(np.array([leaf.over(frame, fps)[0] + 1e-3 for leaf in leaves]))].event
    present = [a for a in action.actors if a != subject and tree.world.actors[a].present[now]]
    if not present:
        return TreeChoice(subject, action)
    return TreeChoice(subject, action, present[pick(interest[present] + 1e-3)])
