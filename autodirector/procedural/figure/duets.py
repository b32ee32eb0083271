"""Built-in looping motions for two figures who face each other along Y."""

from __future__ import annotations

import numpy as np

from .motions import story_motion
from .skeleton import FigureMotion

# How far apart they stand, in metres, and pairs of motions. The longer of a pair sets its length.
DUETS = {
    "fight": (
        1.08,
        (
            *(("jab", "block"), ("cross", "dodge"), ("block", "jab"), ("guard", "guard")),
            *(("dodge", "cross"), ("jab", "dodge"), ("block", "kick"), ("kick", "block")),
        ),
    ),
    "chat": (1.15, (("talk", "listen"), ("listen", "talk"))),
}


def duet_motion(name: str, part: int, fps: float) -> FigureMotion:
    """The motion of partner 0 or 1, with each move stretched to match the other's."""
    apart, pairs = DUETS[name]
    moves = []
    for pair in pairs:
        lengths = [len(story_motion(move, fps).root) - 1 for move in pair]
        wanted, own = max(lengths), lengths[part]
        moves.append(story_motion(pair[part], fps if own == wanted else fps * wanted / own))
        while len(moves[-1].root) - 1 != wanted:  # rounding
            own += 0.1 * np.sign(len(moves[-1].root) - 1 - wanted)
            moves[-1] = story_motion(pair[part], fps * wanted / own)
    hips = np.concatenate([*(move.hips[:-1] for move in moves), moves[0].hips[:1]])
    turns = np.concatenate([*(move.rotations[:-1] for move in moves), moves[0].rotations[:1]])
    root = np.tile((0, apart * (0.5 - part), 0), (len(hips), 1))
    return FigureMotion(fps, root, np.full(len(hips), np.pi * part), hips, turns)
