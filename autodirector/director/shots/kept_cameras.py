"""Makes candidates of the artist's own cameras, so that cuts to and from them keep continuity."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array
from ...model.shots import KeptCamera, Setup, Shot
from ...spatial.occlusion import OcclusionQuery
from ..camera.poses import CameraPoses
from ..camera.shot_sizes import measured_size
from ..events.event_tree import EventTree
from ..scoring.visibility import SightLines
from .candidates import ScreenState, ShotCandidate

MIN_VISIBLE_SHARE, MAX_SUBJECTS = 0.5, 2  # the first is of the shot's samples


def kept_candidate(
    camera: KeptCamera, cut_frames: Array, tree: EventTree, occlusion: OcclusionQuery
) -> tuple[ShotCandidate, Shot]:
    """Its subjects are taken to be the most interesting actors that it mostly shows."""
    world = tree.world
    start = camera.frames.start - world.frames.start
    first, last = np.searchsorted(cut_frames, (start, start + len(camera.frames))).tolist()
    rows = np.minimum(cut_frames[first : last + 1] - start, len(camera.frames) - 1)
    frames, poses = start + rows, CameraPoses.of_kept(camera, world.units_per_metre)[rows]
    shares = np.array(
        [SightLines(occlusion, m, frames, poses).visible().mean() for m in tree.motions]
    )
    scores = (shares > MIN_VISIBLE_SHARE) * shares * tree.interest[frames].mean(axis=0)
    ranked = np.argsort(-scores, kind="stable")[:MAX_SUBJECTS].tolist()
    cast = tuple(actor for actor in ranked if scores[actor] > 0)
    subject = tree.motions[cast[0]] if cast else None
    size = measured_size([subject], frames, poses) if subject else "long"
    sampled = first, ScreenState.of(poses, subject, frames), np.zeros(last - first)
    candidate = ShotCandidate(Setup(camera.name, size), cast, None, "", *sampled, kept=camera)
    travels, turns = np.ptp(camera.poses, axis=0)[:, 3].any(), np.ptp(camera.poses, axis=0).any()
    move = "track" if travels else "pan" if turns else "hold"
    names = tuple(world.actors[actor].name for actor in cast)
    shot = Shot(camera.frames[0], camera.frames[-1], names, size, camera.why, camera.name)
    return candidate, replace(shot, move=move, lens_mm=camera.lens_mm, kept=True)
