"""What plays over an actor's performance: gestures, looks, spins and the height of a seat."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...animation.ik import place_limb
from ...animation.kinematics import forward_kinematics
from ...maths import quaternions
from ...maths.arrays import UP, Array, dot, flat, length, ramp, unit, wrap_angle
from ...maths.filters import smooth, smoothstep
from ...maths.yaw import yaw_of
from ...model.clips import Clip, Skeleton
from ...model.story import Target
from ..block.timeline import RoleTimeline, Spin
from ..cast import IDLE, Performer

FADE_S = 0.4
QUIET_ARM = 0.25  # radians: an arm that a gesture moves less is left to what it was doing
MAX_TURN, MAX_BOW = np.radians(75), np.radians(35)
LOOK_SHARES = {"chest": 0.2, "neck": 0.3, "head": 0.5}
ABOVE_SEAT_M = 0.11  # an adult's pelvis
GIVE_M = 0.06


def sample_poses(clip: Clip, times: Array) -> Clip:
    """Its poses at any frames: round again in a loop, and else held at its ends."""
    span = len(clip) - 1
    times = times % max(span, 1) if clip.loops else np.clip(times, 0, span)
    early = times.astype(int)
    late, share = np.minimum(early + 1, span), (times - early)[:, None]
    nearest = np.where(share[:, 0] > 0.5, late, early)
    return Clip(
        clip.name,
        clip.fps,
        np.zeros((len(times), 3)),
        np.zeros(len(times)),
        clip.hips[early] + (clip.hips[late] - clip.hips[early]) * share,
        quaternions.slerp(clip.rotations[early], clip.rotations[late], share),
        clip.contacts[nearest],
        clip.labels[nearest],
    )


def _arm(skeleton: Skeleton, side: str) -> list[int]:
    roles = skeleton.roles
    bones = [roles.get(f"shoulder.{side}", roles[f"upper_arm.{side}"])]
    for bone, parent in enumerate(skeleton.parents):
        if parent in bones:
            bones.append(bone)
    return bones


def with_arms(skeleton: Skeleton, clip: Clip, other: Clip, shares: Array) -> Clip:
    """`shares` is [frame, side]."""
    rotations = clip.rotations.copy()
    for side, share in zip("LR" if skeleton.roles else "", shares.T, strict=False):
        bones = _arm(skeleton, side)
        rotations[:, bones] = quaternions.slerp(
            rotations[:, bones], other.rotations[:, bones], share[:, None]
        )
    return replace(clip, rotations=rotations)


def in_stance(player: Performer, steps: Clip, stance: Clip) -> Clip:
    """The steps as they differ from standing, added to a stance such as a boxer's."""
    skeleton, idle = player.skeleton, sample_poses(player.clips[IDLE], np.zeros(1))
    change = quaternions.multiply(quaternions.inverse(idle.rotations), steps.rotations)
    rotations = quaternions.multiply(stance.rotations, change)
    hips: Array = stance.hips + steps.hips - idle.hips
    posed = [
        forward_kinematics(skeleton, each.hips, each.rotations) for each in (steps, stance, idle)
    ]
    for leg in skeleton.legs if skeleton.roles else ():  # added angles would scuff the ground
        (foot, turn), (wide, toed), (plain, square) = (
            (positions[:, leg.ankle], turns[:, leg.ankle]) for positions, turns in posed
        )
        turn = quaternions.multiply(quaternions.multiply(toed, quaternions.inverse(square)), turn)
        chain = [leg.hip, leg.knee, leg.ankle]
        rotations = place_limb(skeleton, hips, rotations, chain, foot + wide - plain, turn)
    added = replace(steps, hips=hips, rotations=rotations)
    return with_arms(skeleton, added, stance, np.ones((len(steps), 2)))


def with_gestures(player: Performer, track: RoleTimeline, clip: Clip) -> Clip:
    """A gesture takes over the arms that it uses, and adds its sway to the spine and head."""
    skeleton, rotations = player.skeleton, clip.rotations.copy()
    if not skeleton.roles:
        return clip
    trunk = [skeleton.roles.get("head", skeleton.roles["chest"])]
    while skeleton.parents[trunk[-1]] > 0:
        trunk.append(skeleton.parents[trunk[-1]])
    rest = player.clips[IDLE].rotations[0]
    for number, stint in enumerate(track.gestures):
        source = player.clips[str(stint.label)]
        fade = FADE_S * clip.fps
        frames = np.arange(stint.first, min(stint.last + round(fade / 2), len(clip)))
        if not len(frames):
            continue
        # A long loop is taken up somewhere new each time, or every speech would look the same.
        skip = number * 1.6 * clip.fps * (source.loops and len(source) > 5 * clip.fps)
        played = sample_poses(source, (frames - stint.first) * stint.rate + skip)
        share = smoothstep((frames - stint.first) / fade) * smoothstep(
            (stint.last + fade / 2 - frames) / fade / 1.3
        )
        moved = 2 * np.arccos(np.minimum(np.abs(dot(source.rotations, rest)).min(axis=0), 1))
        used = [moved[_arm(skeleton, side)[:3]].max() > QUIET_ARM for side in "LR"]
        under = replace(played, rotations=rotations[frames])
        rotations[frames] = with_arms(skeleton, under, played, np.outer(share, used)).rotations
        sway = quaternions.multiply(played.rotations[:, trunk], quaternions.inverse(rest[trunk]))
        sway = quaternions.slerp(0 * sway + quaternions.IDENTITY, sway, share[:, None])
        rows = frames[:, None], trunk
        rotations[rows] = quaternions.multiply(sway, rotations[rows])
    return replace(clip, rotations=rotations)


def with_looks(
    player: Performer,
    track: RoleTimeline,
    clip: Clip,
    eyes: Array,
    sight_of: Callable[[Target], Array],
) -> Clip:
    """`eyes` and `sight_of` give a point for every frame."""
    bow, turn = np.zeros((2, len(clip)))
    for look in sorted(track.looks, key=lambda look: look.first):
        frames = slice(look.first, look.last)
        sight = (sight_of(look.of) - eyes)[frames]
        aside = wrap_angle(yaw_of(sight) - clip.yaw[frames])
        # It gives up on what is behind, or the head would whip from one shoulder to the other.
        seen = smoothstep(ramp(np.abs(aside), 2.8, 1.9))
        down = np.arctan2(-sight[:, 2], length(flat(sight)))
        turn[frames] = seen * np.clip(aside, -MAX_TURN, MAX_TURN)
        bow[frames] = seen * np.clip(down, -MAX_BOW, MAX_BOW)
    upright = ramp(eyes[:, 2] - clip.root[:, 2], 0.3 * player.scale, 0.9 * player.scale)
    bow, turn = (smooth(angle * upright, 0.16 * clip.fps) for angle in (bow, turn))
    rotations = clip.rotations.copy()
    for role, share in LOOK_SHARES.items():
        if (bone := player.skeleton.roles.get(role)) is not None:
            offset = quaternions.from_euler(share * np.c_[bow, 0 * bow, turn])
            rotations[:, bone] = quaternions.multiply(offset, rotations[:, bone])
    return replace(clip, rotations=rotations)


def spin_rotations(spins: Sequence[Spin], count: int) -> Array:
    """[frame, 4]: about the body's own axes."""
    angles = np.zeros((count, 3))
    for spin in spins:
        rows = np.clip(np.arange(count) - spin.first, 0, len(spin.angles) - 1)
        angles[:, spin.axis] += spin.angles[rows]
    return quaternions.from_euler(angles)


def with_spins(track: RoleTimeline, clip: Clip) -> Clip:
    rotations = clip.rotations.copy()
    rotations[:, 0] = quaternions.multiply(spin_rotations(track.spins, len(clip)), rotations[:, 0])
    return replace(clip, rotations=unit(rotations))


def with_landing_give(track: RoleTimeline, clip: Clip) -> Clip:
    """The knees give at each take-off and landing, where the path itself has a corner."""
    corners = np.zeros(len(clip))
    for move in track.moves:
        ends = move.first + np.cumsum([0, *(journey.frames for journey in move.chain)])
        for journey, first, last in zip(move.chain, ends, ends[1:], strict=False):
            corners[[frame for frame in (first, last) if frame < len(clip)]] += journey.flies
    if not corners.any():
        return clip
    near = smooth(corners, 0.1 * clip.fps)
    near = np.minimum(near * 0.25 * clip.fps, 1)
    heights, hips = clip.root[:, 2] + clip.hips[:, 2], clip.hips.copy()
    hips[:, 2] += near * (smooth(heights, 0.05 * clip.fps) - heights - GIVE_M)
    return replace(clip, hips=hips)


def on_seat(player: Performer, clip: Clip, frames: range, landed: int, top: float) -> Clip:
    """The pelvis comes down on the seat's top, however high that is, and stays for `frames`."""
    rows = slice(frames.start, frames.stop)
    drop = clip.hips[frames.start, 2] - clip.hips[rows, 2]
    seated = clip.root[landed, 2] + player.skeleton.rest[0, 2] + clip.hips[landed, 2]
    lift = np.clip(top + ABOVE_SEAT_M * player.scale - seated, -0.2, 0.3)
    hips = clip.hips.copy()
    hips[rows] += np.outer(ramp(drop, 0, max(drop[landed - frames.start], 0.05)), lift * UP)
    return replace(clip, hips=hips)
