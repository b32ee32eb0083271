"""Says what a shot of the action shows, in no more words than are sure."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array
from ...model.shots import Shot
from ..action.action_map import ActionMap
from .reasons import BATTLE_BEATS, main_events, tree_as_text

MIN_TOLD_SHARE, MAX_TOLD = 0.2, 2  # the first is of the greatest subject's share of the picture
ACTIVE = 0.15  # of a thing's own high speed


def explain_action(shot: Shot, action: ActionMap, shares: Array, frames: range) -> Shot:
    """`shares` [actor] say how much of each the shot shows."""
    tree, totals = action.tree, np.bincount(action.subject_of, shares)
    ranked = np.argsort(-totals, kind="stable")[:MAX_TOLD].tolist()
    told = [
        action.members[each] for each in ranked if totals[each] >= MIN_TOLD_SHARE * totals.max()
    ]
    leads = tuple(max(parts, key=lambda part: shares[part]) for parts in told)
    shown = tuple(np.flatnonzero(shares > MIN_TOLD_SHARE * shares.max()).tolist())
    events = main_events(tree, (*leads, *shown), frames.start, frames.stop)
    key = [e for e in events if e.lasts or e.is_known or any(e is m.event for m in tree.moments)]
    actors = tree.world.actors
    counts = (round(sum(actors[p].stands_for for p in parts)) if parts[1:] else 1 for parts in told)
    names = [_name(tree.names[lead], count) for lead, count in zip(leads, counts, strict=True)]
    if key:
        words = ", then ".join(dict.fromkeys(event.describe(tree.names) for event in key))
    elif tree.world.actors[leads[0]].beat:
        words = BATTLE_BEATS["melee"]
    else:
        busy = tree.salience.activity[frames.start : frames.stop, leads[0]].mean() > ACTIVE
        words = f"{'The action' if busy else 'At rest'}: {'; '.join(names)}"
    text = tree_as_text(tree, leads, key, frames.start, frames.stop)
    return replace(shot, reason=words, tree=text)


def _name(lead: str, parts: int) -> str:
    return lead if parts == 1 else f"{lead} and {parts - 1} more"
