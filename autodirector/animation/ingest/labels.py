"""What a humanoid's arms are doing, measured in arm lengths.

What a body is doing on each frame, judged from its motion at an adult's size.
"""

from __future__ import annotations

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, degrees_between, length, runs
from ...maths.filters import derivative, smooth
from ...model.clips import LABELS, Clip, Skeleton
from ..clip_editing import about_z
from ..kinematics import forward_kinematics
from ..rig.body_space import HIP_HEIGHT_M
from ..rig.bone_names import name_words


def gestures(skeleton: Skeleton, positions: Array, turns: Array, fps: float) -> dict[str, Array]:
    """The frames of each gesture, and of arms that are "hanging", "raised" or "busy"."""
    shoulders, elbows, hands = (
        [skeleton.roles[f"{part}.{side}"] for side in "LR"]
        for part in ("upper_arm", "forearm", "hand")
    )
    rest = skeleton.rest
    arm = length(rest[elbows] - rest[shoulders]) + length(rest[hands] - rest[elbows])
    reach = (positions[:, hands] - positions[:, shoulders]) / arm[:, None]
    chest = quaternions.inverse(turns[:, skeleton.roles["chest"], None])
    speed = length(derivative(quaternions.rotate(chest, reach), fps))
    activity = smooth(speed, 0.3 * fps)
    rise = smooth(reach[..., 2], 0.08 * fps)
    hanging = (rise < -0.55).all(axis=1)
    raised = rise > 0.05
    thrust = (derivative(length(reach), fps) > 2.2) & (length(derivative(reach, fps)) > 4.5)
    return {
        "hanging": hanging,
        "raised": (rise > -0.2).any(axis=1),
        "busy": activity.max(axis=1) > 0.25,
        "idle": hanging & (activity.max(axis=1) < 0.7),
        "talk": ~hanging & ~raised.any(axis=1) & (np.abs(activity.max(axis=1) - 0.9) < 0.6),
        "wave": _waving(reach, raised & ~raised[:, ::-1], fps),
        "cheer": (rise > 0.3).all(axis=1),
        "strike": (thrust & (np.abs(reach[..., 2]) < 0.45) & (length(reach) > 0.7)).any(axis=1),
    }


def _waving(reach: Array, raised: Array, fps: float) -> Array:
    """One hand is up, and goes to and fro."""
    waving = np.zeros(len(reach), bool)
    for side in (0, 1):
        swing = derivative(smooth(reach[:, side, 0], 0.03 * fps), fps)
        for run in runs(raised[:, side], round(0.2 * fps)):
            part = swing[run.start : run.stop]
            if np.count_nonzero(np.diff(np.sign(part[np.abs(part) > 0.4]))) >= 2:
                waving[run.start : run.stop] = True
    return waving


MOVING_M_S = 0.22
RUNNING_M_S = 2.4
CORNER_RADIANS = np.radians(50)
# Motion alone cannot tell these apart in one who stands and moves the arms.
HINTS = {
    "cheer": ("cheer", "clap", "applau", "victory", "celebrat"),
    "wave": ("wave", "waving", "hello", "greet"),
    "talk": ("talk", "speak", "chat"),
    "strike": ("punch", "attack", "slash", "strike", "kick", "boxing"),
}


def find_labels(skeleton: Skeleton, clip: Clip) -> Array:
    fps = clip.fps
    labels = np.full(len(clip), LABELS.index("other"), np.int8)
    if len(clip) < 0.2 * fps:  # a pose
        return labels

    def mark(label: str, frames: Array, shortest_s: float = 0.0) -> None:
        for run in runs(frames, round(0.15 * fps), round(shortest_s * fps)):
            labels[run.start : run.stop] = LABELS.index(label)

    positions, turns = forward_kinematics(skeleton, clip.hips, clip.rotations)
    velocity = quaternions.rotate(about_z(-clip.yaw), derivative(clip.root, fps))
    speed = length(velocity)
    airborne = ~clip.contacts.any(axis=1)
    moving = _travelling(clip, speed)
    forwards = moving & (-velocity[:, 1] > 0.7 * speed)
    if not skeleton.roles:
        mark("idle", ~moving & (clip.contacts.all(axis=1)), 0.3)
        mark("walk", forwards)
        stance = smooth(clip.contacts.mean(axis=1), 0.3 * fps) if skeleton.legs else 1.0
        mark("run", forwards & (stance < 0.4) & (speed > RUNNING_M_S), 0.3)
        return labels

    hips, knees, ankles = (
        positions[:, [getattr(leg, joint) for leg in skeleton.legs]]
        for joint in ("hip", "knee", "ankle")
    )
    shoulders = positions[:, [skeleton.roles[f"upper_arm.{side}"] for side in "LR"]]
    height = hips[..., 2].mean(axis=1) / HIP_HEIGHT_M
    lean = degrees_between((shoulders - hips).mean(axis=1), UP)
    upright = (smooth(height, 0.15 * fps) > 0.72) & (smooth(lean, 0.15 * fps) < 50)

    standing = upright & ~moving
    found = gestures(skeleton, positions, turns, fps)
    settled = clip.contacts.all(axis=1) & (height > 0.85) & (lean < 22)
    mark("idle", standing & settled & found["idle"], 0.3)
    for label in ("talk", "wave", "cheer"):
        talk = label == "talk"
        mark(label, standing & found[label] & (settled | (not talk)), 2.0 if talk else 0.3)
    if hint := _hint(clip.name):
        mark(hint, standing & found["raised" if hint == "wave" else "busy"], 0.3)

    support = smooth(clip.contacts.sum(axis=1), 0.25 * fps)
    running = (support < 0.92) & (speed > 1.4) | (speed > RUNNING_M_S) & (support < 1.15)
    if "walk" in clip.name.lower() and support.mean() > 0.65:  # a bouncy walk, or a slow jog
        running &= speed > RUNNING_M_S
    forwards &= _striding(forwards, ankles[:, 0, 1] - ankles[:, 1, 1]) & (hint != "strike")
    mark("walk", forwards & upright & (smooth(lean, 0.15 * fps) < 32), 0.4)
    mark("run", forwards & upright & running, 0.25)
    turning = np.abs(derivative(clip.yaw, fps)) > 0.5
    stepping = (labels == LABELS.index("walk")) | standing & found["hanging"]
    for run in runs(turning & stepping):
        if CORNER_RADIANS < abs(clip.yaw[run.stop - 1] - clip.yaw[run.start]) < 1.3 * np.pi:
            labels[run.start : run.stop] = LABELS.index("turn")
    kicking = (ankles[..., 2].max(axis=1) > 0.6) & ~airborne & (speed < 1.2)
    kicking &= length(derivative(ankles, fps)).max(axis=1) > 3
    blows = found["strike"] & standing & (hint in (None, "strike")) | kicking & (height > 0.72)
    mark("strike", _widened(blows, 0.25 * fps))
    mark("jump", _widened(_jumps(clip, height), 0.25 * fps) & (hint != "cheer"))

    # A seat is behind the feet; a crouch is over them.
    level = degrees_between(knees - hips, -UP).min(axis=1) > 55
    behind = (hips - ankles)[..., 1].min(axis=1) > 0.12
    seated = level & behind & (lean < 55) & (speed < 0.4) & (np.abs(derivative(height, fps)) < 0.3)
    changing = np.abs(smooth(derivative(height, fps), 0.1 * fps)) > 0.06
    mark("sit", _spread(seated, changing & ~forwards, 0.08 * fps))
    lying = (height < 0.45) & (lean > 60)
    falling = (changing | (height < 0.6)) & ~(forwards & upright & (lean < 45))
    mark("fall", _spread(lying, falling, 0.08 * fps))
    return labels


def _hint(name: str) -> str | None:
    said = name_words(name)
    return next((k for k, starts in HINTS.items() if any(w.startswith(starts) for w in said)), None)


def _travelling(clip: Clip, speed: Array) -> Array:
    """Not merely swaying or shifting the feet."""
    moving = np.zeros(len(clip), bool)
    for run in runs(speed > MOVING_M_S, round(0.3 * clip.fps)):
        covered = length(clip.root[run.stop - 1] - clip.root[run.start])
        cut = run.start == 0 or run.stop == len(clip)  # and so perhaps longer than it looks
        far = covered > (0.45 if cut else 0.7) or speed[run.start : run.stop].sum() / clip.fps > 1.5
        steps = clip.contacts[run.start : run.stop]
        moving[run.start : run.stop] = far and (steps.any() or not steps.size)
    return moving


def _striding(forwards: Array, lead: Array) -> Array:
    """Each foot comes past the other, as it does not in a lunge, a stagger or a shuffle."""
    striding = np.zeros(len(lead), bool)
    for run in runs(forwards):
        part = lead[run.start : run.stop]
        striding[run.start : run.stop] = min(part.max(), -part.min()) > 0.05
    return striding


def _jumps(clip: Clip, height: Array) -> Array:
    """Flights that are not a runner's, which go from one foot to the other."""
    jumps = np.zeros(len(clip), bool)
    near = round(0.08 * clip.fps)
    for run in runs(~clip.contacts.any(axis=1), shortest=round(0.12 * clip.fps)):
        before = clip.contacts[max(run.start - near, 0) : run.start].any(axis=0)
        after = clip.contacts[run.stop : run.stop + near].any(axis=0)
        top = height[run.start : run.stop].max()
        hop = (before & after).any() or before.all() or after.all()
        jumps[run.start : run.stop] = top > 1 and (hop or len(run) > 0.5 * clip.fps)
    return jumps


def _widened(flags: Array, frames: float) -> Array:
    reach = round(frames)
    result: Array = np.convolve(flags, np.ones(2 * reach + 1))[reach : reach + len(flags)] > 0
    return result


def _spread(sure: Array, likely: Array, shortest: float) -> Array:
    """Each sure stretch, with the likely frames that lead into it and out of it."""
    result = np.zeros(len(sure), bool)
    for run in runs(sure | likely, bridge=round(shortest)):
        result[run.start : run.stop] = sure[run.start : run.stop].sum() >= shortest
    return result
