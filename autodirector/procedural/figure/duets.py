"""Built-in takes for two, who face each other along Y. Each loops."""

from __future__ import annotations

import numpy as np

from .repertoire import motion
from .skeleton import FigureMotion

# How far apart they stand, and what each does, beat by beat. The longer of a beat sets its length.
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
    apart, beats = DUETS[name]
    moves = []
    for beat in beats:
        lengths = [len(motion(move, fps).root) - 1 for move in beat]
        wanted, own = max(lengths), lengths[part]
        moves.append(motion(beat[part], fps if own == wanted else fps * wanted / own))
        while len(moves[-1].root) - 1 != wanted:  # rounding
            own += 0.1 * np.sign(len(moves[-1].root) - 1 - wanted)
            moves[-1] = motion(beat[part], fps * wanted / own)
    hips = np.concatenate([*(move.hips[:-1] for move in moves), moves[0].hips[:1]])
    turns = np.concatenate([*(move.rotations[:-1] for move in moves), moves[0].rotations[:1]])
    root = np.tile((0, apart * (0.5 - part), 0), (len(hips), 1))
    return FigureMotion(
        root=root, yaw=np.full(len(hips), np.pi * part), hips=hips, rotations=turns, fps=fps
    )
