"""Foot locking: the splines that spread a correction, leg IK, and whole walks."""

from dataclasses import replace

import numpy as np
import pytest
from clip_rigs import drift, generated
from gait_measures import jerk
from motions import take

from autodirector.animation.foot_lock import MAX_CROUCH, lock_clip
from autodirector.animation.ik import MAX_ANKLE_RAD, MAX_EXTENSION, MIN_EXTENSION, solve_limb
from autodirector.animation.kinematics import forward_kinematics, sole_points, world_pose
from autodirector.maths import quaternions
from autodirector.maths.arrays import UP, degrees_between, length, runs
from autodirector.maths.bsplines import fit_multilevel
from autodirector.procedural.figure.source_clips import FIGURE_SKELETON

LEG = FIGURE_SKELETON.legs[0]
HIP, KNEE, ANKLE = FIGURE_SKELETON.rest[LEG.chain]
LEG_LENGTH = length(KNEE - HIP) + length(ANKLE - KNEE)


def test_a_lone_correction_falls_away_smoothly_on_both_sides():
    known = np.arange(97) == 48
    curve = fit_multilevel(known[:, None] * 1.0, known, 8)[:, 0]
    assert curve[48] == 1
    assert curve == pytest.approx(curve[::-1])
    assert (np.diff(curve[:49]) >= 0).all() and not curve[:24].any()
    assert curve[42] > 0.5 and np.abs(np.diff(curve, 2)).max() < 0.03


def test_close_corrections_are_met_with_no_kink_where_they_end():
    frames = np.arange(80)
    values, known = np.sin(frames / 3)[:, None], (frames >= 30) & (frames < 50)
    curve = fit_multilevel(values, known, 8)
    assert (curve[known] == values[known]).all()
    assert np.abs(np.diff(curve, axis=0)).max() < 1.05 * np.abs(np.diff(values, axis=0)).max()
    assert np.abs(np.diff(curve, 2, axis=0)).max() < 0.3


def solved_leg(target, foot=quaternions.IDENTITY):
    """The knee, the ankle, and the turns of shin and foot, from a leg that is a little bent."""
    rotations = np.tile(quaternions.IDENTITY, (len(FIGURE_SKELETON.names), 1))
    rotations[LEG.chain] = quaternions.from_axis_angle((1, 0, 0), np.array((-0.2, 0.4, -0.2)))
    start = forward_kinematics(FIGURE_SKELETON, np.zeros(3), rotations)
    thigh, shin, foot = solve_limb(FIGURE_SKELETON, LEG.chain, *start, target, foot)
    knee = HIP + quaternions.rotate(thigh, KNEE - HIP)
    return knee, knee + quaternions.rotate(shin, ANKLE - KNEE), shin, foot


@pytest.mark.parametrize("move", [(0, 0, 0.1), (0.15, -0.3, 0.2), (0, 0.3, 0.25)])
def test_a_target_in_reach_is_met_with_the_knee_forwards(move):
    knee, ankle, *_ = solved_leg(ANKLE + move)
    assert ankle == pytest.approx(ANKLE + move, abs=1e-4)
    assert np.cross(knee - HIP, ankle - knee)[0] > 0


def test_a_target_out_of_reach_is_pointed_at_with_no_stretch():
    target = ANKLE + np.array((0, -1, -1))
    _, ankle, *_ = solved_leg(target)
    assert degrees_between(ankle - HIP, target - HIP) < 0.1
    assert length(ankle - HIP) == pytest.approx(MAX_EXTENSION * LEG_LENGTH, abs=1e-4)


def test_the_knee_and_the_ankle_stop_at_their_limits():
    _, ankle, *_ = solved_leg(HIP - 0.02 * UP)
    assert length(ankle - HIP) == pytest.approx(MIN_EXTENSION * LEG_LENGTH, abs=1e-3)
    *_, shin, foot = solved_leg(ANKLE, quaternions.from_axis_angle((1, 0, 0), 2.0))
    assert 2 * np.arccos(abs(shin @ foot)) == pytest.approx(MAX_ANKLE_RAD - 0.2, abs=0.01)


@pytest.mark.parametrize("pace", [0.8, 1.2])
def test_feet_hold_under_a_root_at_the_wrong_speed(pace):
    walk = take("walk")
    sliding = replace(walk, root=walk.root * pace)
    locked = lock_clip(FIGURE_SKELETON, sliding)
    assert drift(FIGURE_SKELETON, sliding) > 0.1
    assert drift(FIGURE_SKELETON, locked) < 0.01
    assert jerk(FIGURE_SKELETON, locked).max() < 1.5 * jerk(FIGURE_SKELETON, walk).max()


def test_a_locked_loop_still_closes():
    walk = generated("walk")
    locked = lock_clip(FIGURE_SKELETON, replace(walk, root=walk.root * 1.1))
    assert (locked.rotations[0] == locked.rotations[-1]).all()
    assert drift(FIGURE_SKELETON, locked) < 0.01


def test_a_stander_who_is_turned_round_takes_steps():
    idle = take("idle", "idle", frames=120)
    locked = lock_clip(FIGURE_SKELETON, replace(idle, yaw=np.linspace(0, np.pi / 2, 120)))
    assert all(len(runs(~down)) >= 2 for down in locked.contacts.T)
    assert locked.contacts.any(axis=1).all()
    assert drift(FIGURE_SKELETON, locked) < 0.01


@pytest.mark.parametrize("rise", [0.2, -0.2])
@pytest.mark.parametrize("tread", [None, 0.7], ids=["slope", "steps"])
def test_feet_stand_on_the_ground_under_them(rise, tread):
    def ground(points, _=None):
        along = -points[..., 1]
        return rise * (np.round(along / tread) * tread if tread else along)

    walk = take("walk")
    locked = lock_clip(
        FIGURE_SKELETON, replace(walk, root=walk.root - rise * walk.root[:, 1:2] * UP), ground
    )
    points = sole_points(FIGURE_SKELETON, *world_pose(FIGURE_SKELETON, locked))
    heights = (points[..., 2] - ground(points)).min(axis=2)
    assert np.percentile(np.abs(heights[locked.contacts]), 90) < 0.01
    assert heights.min() > -0.02
    assert drift(FIGURE_SKELETON, locked) < 0.03


def test_a_foot_over_a_pit_does_not_drag_the_body_down():
    idle = take("idle", "idle")
    locked = lock_clip(FIGURE_SKELETON, idle, lambda points, _: np.where(points[:, 0] > 0, -2.0, 0))
    assert np.isfinite(locked.rotations).all()
    assert (idle.hips - locked.hips)[:, 2].max() < MAX_CROUCH * FIGURE_SKELETON.height + 1e-4
    assert (
        np.abs(sole_points(FIGURE_SKELETON, *world_pose(FIGURE_SKELETON, locked))[:, 1, :, 2]).max()
        < 0.01
    )
