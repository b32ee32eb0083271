"""Turns the part of a candidate that the edit uses into reviewed footage."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..camera.framing import Framing
from ..camera.subject_tracks import ActorTracks
from ..scoring.evaluator import CameraEvaluator
from ..scoring.review import Footage
from .action_footage import shoot_action
from .candidates import ShotCandidate, shoot_framing


def shoot(
    evaluator: CameraEvaluator, tracks: ActorTracks, candidate: ShotCandidate, cuts: range
) -> Footage:
    """The footage of a candidate on the steps `cuts`, with its scores there."""
    setup, cast = candidate.setup, candidate.cast
    frames = np.arange(*evaluator.situations.cut_frames[[cuts.start, cuts.stop]])
    if candidate.mount:
        key, real = int(candidate.mount.key_frames[0]), Framing(tracks.motions, setup, cast, frames)
        teleports = any(tracks.teleports[actor] for actor in cast)
        held = Framing(tracks.held_motions(cast, key), setup, cast, frames) if teleports else real
        footage = shoot_framing(evaluator, candidate, held, tracks.held(cast[0], key), real)
    else:
        footage = shoot_action(evaluator, candidate, range(frames[0], frames[-1] + 1))
    scores = candidate.scores(cuts.start, cuts.stop)
    return replace(footage, shot=replace(footage.shot, scores=scores))
