"""Shoots a candidate: bakes its camera, explains the shot, and reviews every frame."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..camera.bake import bake_camera
from ..camera.framing import Framing
from ..camera.shot_sizes import fstop_of
from ..camera.tracks import ActorTracks, SmoothedTrack
from ..scoring.evaluator import CameraEvaluator
from ..scoring.review import Footage, review_shot
from .candidates import ShotCandidate
from .reasons import explain_shot


def shoot(
    evaluator: CameraEvaluator, tracks: ActorTracks, candidate: ShotCandidate, cuts: range
) -> Footage:
    """The footage of a candidate on the steps `cuts`, with its scores there."""
    assert candidate.mount
    situations, setup, cast = evaluator.situations, candidate.setup, candidate.cast
    frames = np.arange(*situations.cut_frames[[cuts.start, cuts.stop]])
    key, real = int(candidate.mount.key_frames[0]), Framing(tracks.motions, setup, cast, frames)
    teleports = any(tracks.teleports[actor] for actor in cast)
    held = Framing(tracks.held_motions(cast, key), setup, cast, frames) if teleports else real
    footage = shoot_framing(evaluator, candidate, held, tracks.held(cast[0], key), real)
    scores = candidate.scores(cuts.start, cuts.stop)
    return replace(footage, shot=replace(footage.shot, scores=scores))


def shoot_framing(
    evaluator: CameraEvaluator,
    candidate: ShotCandidate,
    framing: Framing,
    track: SmoothedTrack,
    real: Framing,
) -> Footage:
    """Bake the camera for `framing`, and review it against where the actors really are."""
    assert candidate.mount
    situations, settings = evaluator.situations, evaluator.settings
    frames = range(framing.frames[0], framing.frames[-1] + 1)
    path = bake_camera(framing, candidate.mount, track, fstop_of(candidate.setup), settings)
    baked = candidate.as_shot(situations.world, frames, path)
    shot = explain_shot(baked, situations, framing, frames)
    return review_shot(shot, real, evaluator.occlusion, settings, situations.tree.moments)
