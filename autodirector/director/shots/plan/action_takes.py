"""Shoots a written shot of the action as a whole, with whatever else the plan fixes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....core.progress import Work
from ....maths.projection import half_view
from ....model.plan import TILTS_DEG, TimedShot
from ...camera.bake import with_roll
from ...camera.directed_moves import DirectedMove
from ...events.idiom_facts import Situations
from ...scoring.evaluator import CameraEvaluator
from ...scoring.review import Footage
from ..action_footage import shoot_action
from ..action_search import MASTER, ActionSearch
from ..candidates import ShotCandidate
from ..rail_sampler import Bearings
from .constraints import PlanTargets, bearings_of

SIDE_DIRECTIONS = ("three_quarter", "profile")  # tried for a shot that gives only its side
MOVE_SHARES = (1, 0.5, 0.25)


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
    move = DirectedMove.of(fragment, frames, evaluator.situations.world.rate)
    if move:
        setup = replace(setup, moves=("hold",))
    elif fragment.move:  # a straight track is fitted as a dolly is
        setup = replace(
            setup, moves=("track", "dolly") if fragment.move == "track" else (fragment.move,)
        )
    tilt = TILTS_DEG[fragment.angle] or 0 if isinstance(fragment.angle, str) else fragment.angle
    pitch, yaws = None if tilt is None else -float(np.radians(tilt)), [None]
    if fragment.direction is not None or fragment.side:
        directions = SIDE_DIRECTIONS if fragment.direction is None else [fragment.direction]
        turns = np.concatenate(
            [bearings_of(replace(fragment, direction=each)) for each in directions]
        )
        name, lead = (
            fragment.direction_of or next(iter(fragment.cast), ""),
            int(evaluator.brief.action.shares[middle].argmax()),
        )
        actor = (targets.actors[name] if name else targets.motions[lead]).actor
        yaws = (actor.facing[middle] + turns + np.pi).tolist()
    found: list[ShotCandidate] = []
    for yaw in yaws:
        found += yield from ActionSearch(evaluator).find_for(
            cuts, setup, "plan", Bearings(yaw, pitch)
        )
    takes = []
    for candidate, footage in (
        pair for each in found for pair in _shoot(evaluator, each, frames, move)
    ):
        assert footage.shot.path
        path = with_roll(replace(footage.shot.path, soft=fragment.fstop is not None), fragment.roll)
        written = tuple(name for name in footage.shot.subjects if name in fragment.cast)
        shot = replace(footage.shot, path=path, subjects=written or footage.shot.subjects)
        takes.append((replace(candidate, written=True), replace(footage, shot=shot)))
    return takes


def _shoot(
    evaluator: CameraEvaluator, held: ShotCandidate, frames: range, move: DirectedMove | None
) -> Iterator[tuple[ShotCandidate, Footage]]:
    """The camera making the move; and less of it, for as long as that runs into something."""
    if not move:
        yield held, shoot_action(evaluator, held, frames)
        return
    assert held.rail
    assert evaluator.brief
    centre = evaluator.brief.action.on(np.array(frames), with_context=False).centres.mean(axis=0)
    view = half_view(held.lens_mm, evaluator.settings.sensor_mm, evaluator.situations.world.aspect)
    for share in MOVE_SHARES:
        candidate = replace(held, rail=move.on_rail(held.rail, centre, view, share))
        footage = shoot_action(evaluator, candidate, frames)
        yield candidate, replace(footage, shot=replace(footage.shot, move=move.kind))
        if move.turns or not footage.collides.any():
            return
