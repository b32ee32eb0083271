"""Shoots a written shot of the action as a whole, with whatever else the plan fixes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....core.progress import Work
from ....model.plan import TILTS_DEG, TimedShot
from ...events.idiom_facts import Situations
from ...scoring.evaluator import CameraEvaluator
from ...scoring.review import Footage
from ..action_footage import shoot_action
from ..action_search import MASTER, ActionSearch
from ..candidates import ShotCandidate
from ..rail_sampler import Bearings
from .constraints import PlanTargets, bearings_of


def cut_points_of(timed: TimedShot, situations: Situations) -> range:
    """The cut points from its first frame to the one after its last."""
    first, last = situations.cut_frames.searchsorted((timed.frames.start, timed.frames.stop))
    first = min(first, len(situations.cut_frames) - 2)
    return range(first, max(last, first + 1) + 1)


def shoot_planned_action(
    evaluator: CameraEvaluator, targets: PlanTargets, timed: TimedShot
) -> Work[list[tuple[ShotCandidate, Footage]]]:
    (fragment,), frames = timed.shot.fragments, timed.frames
    cuts, middle = cut_points_of(timed, evaluator.situations), frames[len(frames) // 2]
    if fragment.handheld is not None:
        evaluator = replace(
            evaluator, settings=replace(evaluator.settings, handheld=fragment.handheld)
        )
    assert evaluator.brief
    setup = (evaluator.brief.setup_for(cuts) or (MASTER, ""))[0]
    setup = replace(
        setup, lens_mm=fragment.lens_mm or setup.lens_mm, fstop=fragment.fstop or setup.fstop
    )
    if fragment.move:  # a straight track is fitted as a dolly is
        setup = replace(
            setup, moves=("track", "dolly") if fragment.move == "track" else (fragment.move,)
        )
    tilt = TILTS_DEG[fragment.angle] or 0 if isinstance(fragment.angle, str) else fragment.angle
    pitch, yaws = None if tilt is None else -float(np.radians(tilt)), [None]
    if fragment.direction is not None:
        name, lead = (
            fragment.direction_of or next(iter(fragment.cast), ""),
            int(evaluator.brief.action.shares[middle].argmax()),
        )
        actor = (targets.actors[name] if name else targets.motions[lead]).actor
        yaws = (actor.facing[middle] + bearings_of(fragment.direction) + np.pi).tolist()
    found: list[ShotCandidate] = []
    for yaw in yaws:
        found += yield from ActionSearch(evaluator).find_for(
            cuts, setup, "plan", Bearings(yaw, pitch)
        )
    takes = []
    for candidate in found:
        footage = shoot_action(evaluator, candidate, frames)
        assert footage.shot.path
        path = replace(footage.shot.path, soft=fragment.fstop is not None)
        written = tuple(name for name in footage.shot.subjects if name in fragment.cast)
        shot = replace(footage.shot, path=path, subjects=written or footage.shot.subjects)
        takes.append((replace(candidate, written=True), replace(footage, shot=shot)))
    return takes
