"""Bakes a camera that was fitted to the action, reviews it, and says what it shows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...maths.arrays import Array, ramp, wrap_angle
from ...maths.projection import half_view
from ..action.action_map import AFTERMATH_S, IMPACT_REACH_S, IMPACTS
from ..camera.bake import bake_rail
from ..camera.poses import CameraPoses
from ..camera.shot_sizes import fstop_of, measured_size
from ..camera.stepping import step_with
from ..hiding.exposure import exposure
from ..scoring.action_views import ActionViews
from ..scoring.camera_collisions import find_collisions
from ..scoring.evaluator import CameraEvaluator
from ..scoring.review import MAX_FRAME_WIDTHS_PER_S2, Footage, actual_move, picture_acceleration
from ..scoring.term_costs import spread_rows
from ..scoring.visibility import SightLines
from .action_reasons import explain_action
from .candidates import ShotCandidate

REVIEW_RAYS, MAX_HIDDEN_SHARE, MAX_HIDDEN_TIME = 6, 0.9, 0.7  # of what is in frame, and of the shot
NAMED_SUBJECTS, TRIED_ACTORS, MIN_NAMED_SHARE = 3, 8, 0.15  # of the greatest share that is shown
NAMING_FRAMES, ALWAYS_SEEN, READABLE_EXTENTS = 240, 0.995, (0.03, 0.1)
SEEN_EXPONENT = 8  # to be named first, staying in sight counts for more than its share
DEEP_FSTOP = 8.0  # the action is spread in depth, so all of it is kept sharp


def shoot_action(evaluator: CameraEvaluator, candidate: ShotCandidate, frames: range) -> Footage:
    assert candidate.rail
    assert evaluator.brief
    world, settings, occlusion = evaluator.situations.world, evaluator.settings, evaluator.occlusion
    rows, rail, action_map = np.array(frames), candidate.rail, evaluator.brief.action
    action = action_map.on(rows, with_context=False)
    fstop = candidate.setup.fstop or max(fstop_of(candidate.setup), DEEP_FSTOP)
    path = bake_rail(rail, rows, action.centres, world, fstop, settings)
    positions, angles = (keys.at(rows + world.frames.start) for keys in (path.location, path.aim))
    view = half_view(rail.lens_mm, settings.sensor_mm, world.aspect)
    poses = CameraPoses.aimed(positions, angles, view)
    views = ActionViews.of_one(poses, action, occlusion)
    held = (views.masses * views.inside)[0]
    gaps = partial(occlusion.clearance, rows)
    collides = find_collisions(world.solid, gaps, positions, settings.clearance_m, lenient=False)
    jolts = picture_acceleration(poses, action.centres, world.rate) > MAX_FRAME_WIDTHS_PER_S2

    shares = np.bincount(action.owners, held.sum(axis=0), len(world.actors))
    cast = _named_cast(evaluator, shares, rows, poses)
    lead, middle = action_map.tree.motions[cast[0]], len(rows) // 2
    swing = wrap_angle(angles[middle, 0] + np.pi - lead.actor.facing[rows[middle]])
    direction, angle = np.degrees([swing, -angles[middle, 1]]).round(1).tolist()
    shot = replace(
        replace(candidate, cast=cast).as_shot(world, frames, step_with(path, lead.actor, world)),
        size=measured_size([lead], rows, poses),
        move=actual_move(_travel_name(poses), positions, angles, view),
        direction_deg=direction,
        angle_deg=angle,
        action=not lead.actor.head
        or len(action_map.members[action_map.subject_of[lead.index]]) > 1,
    )
    sight = SightLines(occlusion, lead, rows, poses)
    if lead.actor.head:  # held to the standard of any shot of a character
        hidden = ~sight.visible() & lead.actor.present[rows]
    else:  # things go into boxes and behind doors, and the shot stays
        lost = views.hidden_shares(REVIEW_RAYS)[0] > MAX_HIDDEN_SHARE * held.sum(axis=1)
        hidden = lost & (lost.mean() > MAX_HIDDEN_TIME)
    hidden |= _missed_impacts(evaluator, lead.index, rows, poses)
    shot, blocker = explain_action(shot, action_map, shares, frames), ""
    if (bad := hidden | collides).any():
        row = int(np.flatnonzero(bad)[bad.sum() // 2])
        place = rows[row], positions[row], positions[row], lead.index
        blocker = occlusion.blocker(*place) if collides[row] else sight.occluder(row)
    exposes = exposure(occlusion, poses, rows) > 0
    return Footage(shot, hidden, collides, jolts, lead.actor.name, blocker, exposes)


def _missed_impacts(
    evaluator: CameraEvaluator, lead: int, frames: Array, poses: CameraPoses
) -> Array:
    """[frame]: a lone thing hits something out of the frame, as the lead or in a key moment. A
    smoothed camera overshoots just there, and between the samples on which it was scored."""
    assert evaluator.brief
    action, tree = evaluator.brief.action, evaluator.situations.tree
    missed = np.zeros(len(frames), bool)
    own = [leaf for leaf in tree.leaves[lead] if leaf.event.actors[0] == lead]
    for event in (leaf.event for leaf in (*own, *tree.moments) if leaf.event.kind in IMPACTS):
        motion = tree.motions[event.actors[0]]
        is_key = any(event is moment.event for moment in tree.moments)
        since = (frames - event.peak) / tree.world.rate
        stays = AFTERMATH_S if is_key and motion.index == lead else IMPACT_REACH_S
        near = (since >= -IMPACT_REACH_S) & (since <= stays) & motion.actor.present[frames]
        if near.any() and (motion.index,) in action.members:
            lines = SightLines(evaluator.occlusion, motion, frames[near], poses[near])
            missed[near] |= ~lines.in_frame[:, 0]
    return missed


def _travel_name(poses: CameraPoses) -> str:
    """A camera that goes mostly along its axis dollies, and any other tracks."""
    way = poses.axes[0] @ (poses.positions[-1] - poses.positions[0])
    return "dolly" if abs(way[2]) > np.hypot(*way[:2]) else "track"


def _named_cast(
    evaluator: CameraEvaluator, shares: Array, frames: Array, poses: CameraPoses
) -> tuple[int, ...]:
    """The actors with the most of what is shown. The first stays in sight, if any of them does."""
    assert evaluator.brief
    subject_of = evaluator.brief.action.subject_of
    wholes = np.bincount(subject_of, shares)[subject_of]
    ranked = np.argsort(-shares, kind="stable")[:TRIED_ACTORS].tolist()
    ranked = [a for a in ranked if shares[a] > 0 and wholes[a] >= MIN_NAMED_SHARE * wholes.max()]
    rows, motions = spread_rows(len(frames), NAMING_FRAMES), evaluator.situations.tree.motions
    seen = {}
    for actor in ranked:
        lines = SightLines(evaluator.occlusion, motions[actor], frames[rows], poses[rows])
        extents = lines.poses.extent(lines.motion.actor, lines.frames)
        seen[actor] = (lines.visible() * ramp(extents, *READABLE_EXTENTS)).mean()
    first = max(
        ranked,
        key=lambda actor: (
            seen[actor] >= ALWAYS_SEEN,
            seen[actor] ** SEEN_EXPONENT * shares[actor],
        ),
    )
    return tuple(dict.fromkeys((first, *ranked)))[:NAMED_SUBJECTS]
