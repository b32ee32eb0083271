"""Labels each frame of a clip (idle, walk, jump, ...) by rules on its motion at an adult's size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...maths import quaternions
from ...maths.arrays import UP, Array, degrees_between, length, runs
from ...maths.filters import derivative, dilate, smooth
from ...model.clips import LABELS, Clip, Skeleton
from ..kinematics import forward_kinematics
from ..rig.body_space import HIP_HEIGHT_M, arm_joints
from ..rig.bone_names import name_words

MIN_CLIP_S = 0.2  # a shorter one is a pose
GAP_S = 0.15  # a label carries on across a shorter gap
MIN_LABEL_S = {"idle": 0.3, "walk": 0.4, "run": 0.25, "gallop": 0.3, "gesture": 0.3, "talk": 2.0}
WIND_UP_S = 0.25  # before and after a strike or a jump
# Posture is the hips' height, over that when standing, and the trunk's lean in degrees.
UPRIGHT_HEIGHT, SETTLED_HEIGHT, FALLING_HEIGHT, LYING_HEIGHT = 0.72, 0.85, 0.6, 0.45
SETTLED_DEG, WALK_DEG, STUMBLE_DEG, UPRIGHT_DEG, SEATED_DEG, LYING_DEG = 22, 32, 45, 50, 55, 60
POSTURE_BLUR_S, RISE_BLUR_S, MIN_POSTURE_S = 0.15, 0.1, 0.08
RISING_PER_S, SEATED_PER_S = 0.06, 0.3  # change of that height
SEAT_THIGH_DEG, SEAT_BEHIND_M, SEATED_M_S = 55, 0.12, 0.4
# Travel covers a distance (less if the clip's end cuts it off), or has a long enough track.
MOVING_M_S, PAUSE_S, TRAVEL_M, CUT_TRAVEL_M, TRACK_M = 0.22, 0.3, 0.7, 0.45, 1.5
FORWARD_COSINE, FEET_PASS_M = 0.7, 0.05
# Support is the mean number of feet that are down. A run has less of it than a walk.
JOG_M_S, JOG_SUPPORT, RUNNING_M_S, RUN_SUPPORT, WALK_SUPPORT = 1.4, 0.92, 2.4, 1.15, 0.65
SUPPORT_BLUR_S, CREATURE_BLUR_S, GALLOP_SHARE = 0.25, 0.3, 0.4  # a gallop has this share down
TURNING_RAD_S, MIN_CORNER_RAD, MAX_CORNER_RAD = 0.5, np.radians(50), 1.3 * np.pi
KICK_M, KICK_M_S, KICKER_M_S = 0.6, 3, 1.2
MIN_FLIGHT_S, LEAP_S, TAKE_OFF_S = 0.12, 0.5, 0.08
# Motion alone cannot tell these apart in one who stands and moves the arms.
NAME_HINTS = {
    "cheer": ("cheer", "clap", "applau", "victory", "celebrat"),
    "wave": ("wave", "waving", "hello", "greet"),
    "talk": ("talk", "speak", "chat"),
    "strike": ("punch", "attack", "slash", "strike", "kick", "boxing"),
}

# For arm gestures, with distances in arm lengths from the shoulder:
HANGING, LIFTED, RAISED, OVERHEAD = -0.55, -0.2, 0.05, 0.3  # the hand's height
BUSY_SPEED, IDLE_SPEED, TALK_SPEED, TALK_SPEED_RANGE = 0.25, 0.7, 0.9, 0.6
PUNCH_EXTENDING, PUNCH_SPEED, PUNCH_HEIGHT, PUNCH_REACH = 2.2, 4.5, 0.45, 0.7
WAVE_SPEED, WAVE_REVERSALS, WAVE_GAP_S = 0.4, 2, 0.2
SPEED_BLUR_S, HEIGHT_BLUR_S, WAVE_BLUR_S = 0.3, 0.08, 0.03


def find_labels(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame]: indices into `LABELS`. A later rule overrides an earlier one."""
    fps = clip.fps
    labels = np.full(len(clip), LABELS.index("other"), np.int8)
    if len(clip) < MIN_CLIP_S * fps:
        return labels

    def mark(label: str, frames: Array, shortest_s: float = 0.0) -> None:
        for run in runs(frames, round(GAP_S * fps), round(shortest_s * fps)):
            labels[run.start : run.stop] = LABELS.index(label)

    positions, turns = forward_kinematics(skeleton, clip.hips, clip.rotations)
    velocity = quaternions.rotate(quaternions.about_z(-clip.yaw), derivative(clip.root, fps))
    speed = length(velocity)
    airborne = ~clip.contacts.any(axis=1)
    moving = _travelling(clip, speed)
    forwards = moving & (-velocity[:, 1] > FORWARD_COSINE * speed)
    if not skeleton.roles:
        mark("idle", ~moving & clip.contacts.all(axis=1), MIN_LABEL_S["idle"])
        mark("walk", forwards)
        down = smooth(clip.contacts.mean(axis=1), CREATURE_BLUR_S * fps) if skeleton.legs else 1.0
        mark("run", forwards & (down < GALLOP_SHARE) & (speed > RUNNING_M_S), MIN_LABEL_S["gallop"])
        return labels

    hips, knees, ankles = np.moveaxis(positions[:, [leg.chain for leg in skeleton.legs]], 2, 0)
    shoulders = positions[:, [skeleton.roles[f"upper_arm.{side}"] for side in "LR"]]
    height = hips[..., 2].mean(axis=1) / HIP_HEIGHT_M
    lean = degrees_between((shoulders - hips).mean(axis=1), UP)
    steady_lean = smooth(lean, POSTURE_BLUR_S * fps)
    upright = (smooth(height, POSTURE_BLUR_S * fps) > UPRIGHT_HEIGHT) & (steady_lean < UPRIGHT_DEG)

    standing = upright & ~moving
    arms = _arm_gestures(skeleton, positions, turns, fps)
    settled = clip.contacts.all(axis=1) & (height > SETTLED_HEIGHT) & (lean < SETTLED_DEG)
    for label in ("idle", "talk"):
        mark(label, standing & settled & arms[label], MIN_LABEL_S[label])
    for label in ("wave", "cheer"):
        mark(label, standing & arms[label], MIN_LABEL_S["gesture"])
    if hint := _label_in_name(clip.name):
        mark(hint, standing & arms["raised" if hint == "wave" else "busy"], MIN_LABEL_S["gesture"])

    support = smooth(clip.contacts.sum(axis=1), SUPPORT_BLUR_S * fps)
    running = (support < JOG_SUPPORT) & (speed > JOG_M_S)
    running |= (support < RUN_SUPPORT) & (speed > RUNNING_M_S)
    if "walk" in clip.name.lower() and support.mean() > WALK_SUPPORT:  # it may be a bouncy walk
        running &= speed > RUNNING_M_S
    forwards &= _striding(forwards, ankles[:, 0, 1] - ankles[:, 1, 1]) & (hint != "strike")
    mark("walk", forwards & upright & (steady_lean < WALK_DEG), MIN_LABEL_S["walk"])
    mark("run", forwards & upright & running, MIN_LABEL_S["run"])
    turning = np.abs(derivative(clip.yaw, fps)) > TURNING_RAD_S
    stepping = (labels == LABELS.index("walk")) | standing & arms["hanging"]
    for run in runs(turning & stepping):
        if MIN_CORNER_RAD < abs(clip.yaw[run.stop - 1] - clip.yaw[run.start]) < MAX_CORNER_RAD:
            labels[run.start : run.stop] = LABELS.index("turn")
    kicking = (ankles[..., 2].max(axis=1) > KICK_M) & ~airborne & (speed < KICKER_M_S)
    kicking &= (length(derivative(ankles, fps)).max(axis=1) > KICK_M_S) & (height > UPRIGHT_HEIGHT)
    punching = arms["strike"] & standing & (hint in (None, "strike"))
    mark("strike", dilate(punching | kicking, round(WIND_UP_S * fps)))
    mark("jump", dilate(_jumps(clip, height), round(WIND_UP_S * fps)) & (hint != "cheer"))

    # A seat is behind the feet; a crouch is over them.
    seated = (hips - ankles)[..., 1].min(axis=1) > SEAT_BEHIND_M
    seated &= degrees_between(knees - hips, -UP).min(axis=1) > SEAT_THIGH_DEG
    rise = derivative(height, fps)
    seated &= (lean < SEATED_DEG) & (speed < SEATED_M_S) & (np.abs(rise) < SEATED_PER_S)
    changing = np.abs(smooth(rise, RISE_BLUR_S * fps)) > RISING_PER_S
    mark("sit", _hysteresis(seated, changing & ~forwards, MIN_POSTURE_S * fps))
    lying = (height < LYING_HEIGHT) & (lean > LYING_DEG)
    falling = (changing | (height < FALLING_HEIGHT)) & ~(forwards & upright & (lean < STUMBLE_DEG))
    mark("fall", _hysteresis(lying, falling, MIN_POSTURE_S * fps))
    return labels


def override_labels(
    clips: dict[str, Clip], labels: Mapping[str, str], warnings: list[str]
) -> list[Clip]:
    """Apply the user's {clip name: label} to every frame of those clips. Returns all the clips."""
    if faults := [
        f"The clip '{name}' cannot be labelled '{label}'. {suggestion(label, LABELS)}"
        for name, label in labels.items()
        if label not in LABELS
    ]:
        raise UserError("\n".join(faults))
    for written, label in labels.items():
        if (name := NameMatcher(clips).find(written)) in clips:
            given = np.full_like(clips[name].labels, LABELS.index(label))
            clips[name] = replace(clips[name], labels=given)
        else:
            warnings.append(f"There is no clip '{name}' to label. {suggestion(name, clips)}")
    return list(clips.values())


def _label_in_name(name: str) -> str | None:
    words = name_words(name)
    fitting = (k for k, starts in NAME_HINTS.items() if any(w.startswith(starts) for w in words))
    return next(fitting, None)


def _travelling(clip: Clip, speed: Array) -> Array:
    """[frame]: the body is going somewhere, and not merely swaying or shifting its feet."""
    moving = np.zeros(len(clip), bool)
    for run in runs(speed > MOVING_M_S, round(PAUSE_S * clip.fps)):
        covered = length(clip.root[run.stop - 1] - clip.root[run.start])
        cut = run.start == 0 or run.stop == len(clip)  # and so perhaps longer than it looks
        track = speed[run.start : run.stop].sum() / clip.fps
        far = covered > (CUT_TRAVEL_M if cut else TRAVEL_M) or track > TRACK_M
        steps = clip.contacts[run.start : run.stop]
        moving[run.start : run.stop] = far and (steps.any() or not steps.size)
    return moving


def _striding(forwards: Array, lead: Array) -> Array:
    """[frame]: each foot comes past the other, as it does not in a lunge or a shuffle."""
    striding = np.zeros(len(lead), bool)
    for run in runs(forwards):
        part = lead[run.start : run.stop]
        striding[run.start : run.stop] = min(part.max(), -part.min()) > FEET_PASS_M
    return striding


def _jumps(clip: Clip, height: Array) -> Array:
    """[frame]: in the air, but not in a runner's flight from one foot to the other."""
    jumps = np.zeros(len(clip), bool)
    near = round(TAKE_OFF_S * clip.fps)
    for run in runs(~clip.contacts.any(axis=1), shortest=round(MIN_FLIGHT_S * clip.fps)):
        before = clip.contacts[max(run.start - near, 0) : run.start].any(axis=0)
        after = clip.contacts[run.stop : run.stop + near].any(axis=0)
        top = height[run.start : run.stop].max()
        hop = (before & after).any() or before.all() or after.all()
        jumps[run.start : run.stop] = top > 1 and (hop or len(run) > LEAP_S * clip.fps)
    return jumps


def _hysteresis(sure: Array, likely: Array, shortest: float) -> Array:
    """[frame]: the runs of sure or likely frames that hold at least `shortest` sure ones."""
    result = np.zeros(len(sure), bool)
    for run in runs(sure | likely, bridge=round(shortest)):
        result[run.start : run.stop] = sure[run.start : run.stop].sum() >= shortest
    return result


def _arm_gestures(
    skeleton: Skeleton, positions: Array, turns: Array, fps: float
) -> dict[str, Array]:
    """Flags [frame] for each gesture's label, and for "hanging", "raised" and "busy" arms."""
    shoulders, hands, arm = arm_joints(skeleton)
    reach = (positions[:, hands] - positions[:, shoulders]) / arm[:, None]
    chest = quaternions.inverse(turns[:, skeleton.roles["chest"], None])
    speeds = length(derivative(quaternions.rotate(chest, reach), fps))
    speed = smooth(speeds, SPEED_BLUR_S * fps).max(axis=1)
    height = smooth(reach[..., 2], HEIGHT_BLUR_S * fps)
    hanging, raised = (height < HANGING).all(axis=1), height > RAISED
    punch = derivative(length(reach), fps) > PUNCH_EXTENDING
    punch &= length(derivative(reach, fps)) > PUNCH_SPEED
    punch &= (np.abs(reach[..., 2]) < PUNCH_HEIGHT) & (length(reach) > PUNCH_REACH)
    return {
        "hanging": hanging,
        "raised": (height > LIFTED).any(axis=1),
        "busy": speed > BUSY_SPEED,
        "idle": hanging & (speed < IDLE_SPEED),
        "talk": ~hanging & ~raised.any(axis=1) & (np.abs(speed - TALK_SPEED) < TALK_SPEED_RANGE),
        "wave": _waving(reach, raised & ~raised[:, ::-1], fps),
        "cheer": (height > OVERHEAD).all(axis=1),
        "strike": punch.any(axis=1),
    }


def _waving(reach: Array, raised: Array, fps: float) -> Array:
    """[frame]: one hand is up, and goes from side to side."""
    waving = np.zeros(len(reach), bool)
    for side in (0, 1):
        swing = derivative(smooth(reach[:, side, 0], WAVE_BLUR_S * fps), fps)
        for run in runs(raised[:, side], round(WAVE_GAP_S * fps)):
            part = swing[run.start : run.stop]
            reversals = np.count_nonzero(np.diff(np.sign(part[np.abs(part) > WAVE_SPEED])))
            waving[run.start : run.stop] |= reversals >= WAVE_REVERSALS
    return waving
