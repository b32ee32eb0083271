"""Turns the idioms away from a hidden actor, and toward it when it is revealed."""

from __future__ import annotations

import numpy as np

from ..events.idiom_facts import Situations
from .spans import reveals

REVEAL_S, REVEAL_INTEREST, UPSTAGED_SHARE = 2.0, 1.5, 0.3
# What calls for a shot of two, or of all.
SHARED_FACTS = (
    "has_partner",
    "facing",
    "approaching",
    "following",
    "leading",
    "dialogue.wide",
    "moment.over",
)


def heed_hiding(situations: Situations) -> None:
    """While it is hidden, it is nobody's partner and in no party. Eyelines stay as they are."""
    world, facts, frames = situations.world, situations.facts, situations.frames
    if not world.hiding:
        return
    hidden = np.stack([world.hidden(actor, frames) for actor in world.actors], axis=1)
    alone = np.take_along_axis(hidden, situations.partner, axis=1) & (situations.partner >= 0)
    situations.partner[alone], situations.interest[hidden] = -1, 0
    for name in SHARED_FACTS:
        facts[name] &= ~alone
    situations.party = np.where(hidden, len(world.actors), situations.party)
    facts["cast"] = np.array([np.bincount(row)[row] for row in situations.party])
    for actor, frame in reveals(world):
        now = (frames >= frame) & (frames < frame + world.count(REVEAL_S)) & ~hidden[:, actor]
        most = situations.interest[now].max(axis=1, initial=REVEAL_INTEREST)
        situations.interest[now] *= UPSTAGED_SHARE
        situations.interest[now, actor] = most
        situations.cues[now.argmax()] = 1
