"""The artist's own cameras as rushes, so that the edit cuts into and out of them with care."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...model.shots import KeptCamera, Setup, Shot
from ..camera.shot_sizes import extent_in_frame
from .candidate_search import Scout
from .candidates import ShotCandidate, screen_drift
from .footage import seen, size_in_frame


def kept_candidate(scout: Scout, camera: KeptCamera, beats: Array) -> tuple[ShotCandidate, Shot]:
    take, interest = scout.take, scout.situations.tree.interest
    start = camera.frames.start - take.frames.start
    first, last = np.searchsorted(beats, (start, start + len(camera.frames))).tolist()
    rows = np.minimum(beats[first : last + 1] - start, len(camera.frames) - 1)
    frames, view = start + rows, camera.half_views[rows]
    positions = camera.poses[rows, :, 3] / take.units_per_metre
    axes = np.swapaxes(camera.poses[rows, :, :3], 1, 2) * np.array((1, 1, -1))[:, None]
    shares = np.array(
        [seen(scout.sight, m, frames, positions, axes, view).mean() for m in scout.motions]
    )
    scores = (shares > 0.5) * shares * interest[frames].mean(axis=0)
    cast = tuple(
        int(actor) for actor in np.argsort(-scores, kind="stable")[:2] if scores[actor] > 0
    )
    sizes, drifts, size = np.ones(len(rows)), np.zeros(len(rows)), "long"
    if cast:
        subject = scout.motions[cast[0]]
        sizes = extent_in_frame(subject.actor, frames, positions, axes, view)
        drifts = screen_drift(subject, frames, axes[:, 0])
        size = size_in_frame([subject], frames, positions, axes, view)
    setup = Setup(camera.name, size)
    sights, costs = axes[:, 2] / view.max(axis=1, keepdims=True), np.zeros(last - first)
    rush = ShotCandidate(setup, cast, first, positions, sights, sizes, drifts, costs, kept=camera)
    travels, turns = np.ptp(camera.poses, axis=0)[:, 3].any(), np.ptp(camera.poses, axis=0).any()
    shot = Shot(
        start=camera.frames[0],
        end=camera.frames[-1],
        subjects=tuple(take.actors[actor].name for actor in cast),
        size=size,
        reason=camera.why,
        camera=camera.name,
        move="track" if travels else "pan" if turns else "hold",
        lens_mm=camera.lens_mm,
        kept=True,
    )
    return rush, shot
