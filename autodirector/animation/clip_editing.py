"""Cutting, repeating and resampling clips, and moving between their spaces."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, runs, unit
from ..maths.filters import smooth
from ..model.clips import Clip, Skeleton
from .kinematics import sole_points, world_pose
from .rig.bone_tree import BoneTree

_TABLES = ("root", "yaw", "hips", "rotations", "contacts", "labels")
MARGIN_S = 1.5  # more than any filter reaches


def about_z(radians: Array | float) -> Array:
    return quaternions.from_axis_angle(UP, radians)


def to_local_rotations(skeleton: Skeleton, turns: Array) -> Array:
    """Whole turns [frame, bone, 4], each made relative to its parent."""
    rotations = quaternions.multiply(quaternions.inverse(turns[:, skeleton.parents, :]), turns)
    rotations[:, 0] = turns[:, 0]
    return rotations


def slice_clip(clip: Clip, frames: slice | Array) -> Clip:
    return replace(clip, **{name: getattr(clip, name)[frames].copy() for name in _TABLES})


def pruned(skeleton: Skeleton, clip: Clip, roles: Iterable[str]) -> tuple[Skeleton, Clip]:
    """Only the legs and the way to these roles, as each bone costs time to pose."""
    wanted = {role: skeleton.roles[role] for role in roles if role in skeleton.roles}
    tree = BoneTree(dict(enumerate(skeleton.parents)))
    ends = [0, *wanted.values(), *(leg.ankle for leg in skeleton.legs)]
    kept = sorted({bone for end in ends for bone in tree.line(end)})
    at = {bone: place for place, bone in enumerate(kept)}
    fewer = Skeleton(
        tuple(skeleton.names[bone] for bone in kept),
        tuple(at.get(skeleton.parents[bone], -1) for bone in kept),
        skeleton.rest[kept],
        tuple(
            replace(leg, hip=at[leg.hip], knee=at[leg.knee], ankle=at[leg.ankle], toe=-1)
            for leg in skeleton.legs
        ),
        skeleton.height,
        {role: at[bone] for role, bone in wanted.items()},
    )
    return fewer, replace(clip, rotations=clip.rotations[:, kept])


def rerooted(skeleton: Skeleton, clip: Clip, root: Array, yaw: Array) -> Clip:
    """The same motion, described from another root."""
    pelvis = clip.root + quaternions.rotate(about_z(clip.yaw), skeleton.rest[0] + clip.hips)
    rotations = clip.rotations.copy()
    rotations[:, 0] = quaternions.multiply(about_z(clip.yaw - yaw), rotations[:, 0])
    hips = quaternions.rotate(about_z(-yaw), pelvis - root) - skeleton.rest[0]
    return replace(clip, root=root, yaw=yaw, hips=hips, rotations=rotations)


def repeat_loop(clip: Clip, times: int) -> Clip:
    """A loop played that often, each time from where the last ended."""
    period = len(clip) - 1
    whole = slice_clip(clip, np.arange(period * times + 1) % period)
    turn = clip.yaw[-1] - clip.yaw[0]
    for lap in range(1, times + 1):
        start = lap * period
        step = quaternions.rotate(about_z(turn * (lap - 1)), clip.root[-1] - clip.root[0])
        origin = whole.root[start - period] + step
        span = slice(start, start + period)
        whole.root[span] = origin + quaternions.rotate(
            about_z(turn * lap), whole.root[span] - clip.root[0]
        )
        whole.yaw[span] += turn * lap
    return replace(whole, loops=False)


def seamlessly(clip: Clip, change: Callable[[Clip], Clip]) -> Clip:
    """Apply a change that looks at neighbouring frames, so that a loop stays closed."""
    if not clip.loops:
        return change(clip)
    period = len(clip) - 1
    laps = int(np.ceil(MARGIN_S * clip.fps / period))
    long = repeat_loop(clip, 2 * laps + 1)
    start = laps * period
    back = about_z(clip.yaw[0] - long.yaw[start])
    long = replace(
        long,
        root=clip.root[0] + quaternions.rotate(back, long.root - long.root[start]),
        yaw=long.yaw + clip.yaw[0] - long.yaw[start],
    )
    return closed(slice_clip(change(long), slice(start, start + period + 1)))


def closed(clip: Clip) -> Clip:
    """A loop, with what its ends differ by spread over its length."""
    share = np.linspace(0, 1, len(clip))
    gap = quaternions.multiply(quaternions.inverse(clip.rotations[-1]), clip.rotations[0])
    mend = quaternions.slerp(quaternions.IDENTITY, gap, share[:, None])
    wrapped = np.arange(len(clip)) % (len(clip) - 1)
    return replace(
        clip,
        hips=clip.hips + np.outer(share, clip.hips[0] - clip.hips[-1]),
        rotations=quaternions.continuous(quaternions.multiply(clip.rotations, mend)),
        contacts=clip.contacts[wrapped],
        labels=clip.labels[wrapped],
        loops=True,
    )


def resampled(clip: Clip, fps: float) -> Clip:
    """As long as before, but a loop is stretched by up to half a frame so that it closes."""
    last, ratio = len(clip) - 1, clip.fps / fps
    if clip.loops:
        at = np.linspace(0, last, max(2, round(last / ratio)) + 1)
    else:
        at = np.minimum(np.arange(max(1, int(last / ratio + 0.25)) + 1) * ratio, last)
    if ratio > 1.4:  # or jitter between the new frames would come back as a wobble
        clip = seamlessly(clip, lambda long: _blurred(long, 0.35 * ratio))
    nearest = np.rint(at).astype(int)
    contacts = clip.contacts[nearest]
    for leg, planted in enumerate(clip.contacts.T):
        for down in (False, True):  # a quick step or stance can fall between two frames
            for run in runs(planted == down, shortest=1 if down else 2):
                contacts[np.abs(at - (run.start + run.stop - 1) / 2).argmin(), leg] = down
    result = Clip(
        clip.name,
        fps,
        _cubic(clip.root, at),
        _cubic(clip.yaw, at),
        _cubic(clip.hips, at),
        unit(_cubic(quaternions.continuous(clip.rotations), at)),
        contacts,
        clip.labels[nearest],
    )
    if not clip.loops:
        return result
    contacts[0] |= contacts[-1]
    return closed(result)


def _blurred(clip: Clip, sigma: float) -> Clip:
    root, yaw, hips, rotations = (
        smooth(table, sigma, keep_slope=True)
        for table in (clip.root, clip.yaw, clip.hips, quaternions.continuous(clip.rotations))
    )
    return replace(clip, root=root, yaw=yaw, hips=hips, rotations=unit(rotations))


def _cubic(values: Array, at: Array) -> Array:
    """Catmull-Rom: straight lines between keys would show as kinks at a higher rate."""
    width = [(1, 2)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, width, "reflect", reflect_type="odd")
    whole = np.floor(at).astype(int)
    t = (at - whole).reshape(-1, *[1] * (values.ndim - 1))
    a, b, c, d = (padded[whole + step] for step in range(4))
    result: Array = b + t / 2 * (
        c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))
    )
    return result


def sole_tracks(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame, leg, 2, 3]"""
    skeleton, clip = pruned(skeleton, clip, ())
    return sole_points(skeleton, *world_pose(skeleton, clip))
