"""Joins an actor's clips, walks and waits into one clip, with transitions between them."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace

import numpy as np

from ...animation.motion_graph.library import ClipLibrary, Playback
from ...animation.motion_graph.transitions import MAX_BLEND_S, Transitions, choose_blend_lengths
from ...maths import quaternions
from ...maths.arrays import Array, flat, length, runs
from ...maths.filters import smooth, smoothstep
from ...model.clips import Clip
from ..blocking.timeline import ClipStrip, RoleTimeline, RootMove
from ..cast import IDLE, Performer
from .pose_layers import add_to_stance, sample_poses

MIN_WAIT_S = 0.25  # in a shorter gap the last clip plays on
BLEND_OVERLAP_S = 0.13  # how far a blend from or to a wait reaches into the action
INERTIALISE_S = 0.3
# Walking with a character's own clips
TURN_RADIUS_SHARE = 0.1  # of its height: how far the feet travel for each radian turned
FULL_GAIT_HEIGHTS_S = 0.3  # below this speed the gait fades to idle
SPEED_BLUR_S, GAIT_BLEND_S = 0.08, 0.12
MIN_STRIDE_M = 0.05
CONTACT_SHARE = 0.3  # in a blend, the second clip's foot contacts count from here


@dataclass(frozen=True, eq=False)
class _Segment:
    frames: range
    clip: Clip  # with a margin at each end
    waits: bool = False
    sudden: bool = False


def sequence_clips(
    name: str, performer: Performer, timeline: RoleTimeline, count: int, fps: float
) -> Clip:
    """The base animation along the timeline's root motion, for `count` frames, before foot lock."""
    margin = round(MAX_BLEND_S * fps) + 2
    root, yaw, _ = timeline.track(np.arange(count))
    plays: list[RootMove | ClipStrip] = [move for move in timeline.moves if move.steps]
    plays += [strip for strip in timeline.strips if strip.label]
    owners = np.full(count, -1)
    for number, play in enumerate(plays):
        owners[play.first : play.last + (play.last == count - 1)] = number
    for gap in runs(owners < 0):
        if gap.start and len(gap) < MIN_WAIT_S * fps:
            owners[gap.start : gap.stop] = owners[gap.start - 1]
    starts = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist()]
    # An offset into the idle, so that no two actors breathe in unison.
    clock = zlib.crc32(name.encode()) % 97 * 0.37 * fps
    stepped: dict[RootMove, Clip] = {}
    segments: list[_Segment] = []
    for start, stop in zip(starts, [*starts[1:], count], strict=True):
        frames = np.arange(start - margin, stop + margin)
        before = next((strip for strip in reversed(timeline.strips) if strip.first <= start), None)
        if owners[start] < 0:
            clip = _waiting_poses(performer, before, frames + clock)
            segments.append(_Segment(range(start, stop), clip, waits=True))
        elif isinstance(play := plays[owners[start]], RootMove):
            if play not in stepped:
                stepped[play] = _walking_poses(performer, play, fps)
            clip = sample_poses(stepped[play], frames - play.first)
            if before and before.label is None and before.then != IDLE:
                stance = _waiting_poses(performer, before, frames + clock)
                clip = add_to_stance(performer, clip, stance)
            segments.append(_Segment(range(start, stop), clip))
        else:
            clip = sample_poses(performer.clips[str(play.label)], (frames - play.first) * play.rate)
            segments.append(_Segment(range(start, stop), clip, sudden=play.sudden))
    clip = replace(_crossfade(performer, segments, margin), name=name, root=root, yaw=yaw)
    return replace(clip, contacts=clip.contacts & _grounded(timeline, count)[:, None])


def _waiting_poses(performer: Performer, before: ClipStrip | None, times: Array) -> Clip:
    """The poses in which an actor waits after a strip: idle, guard, seated or lying."""
    label = before.then if before else IDLE
    # The figure's lying or seated pose would not match the end of a character's own clip.
    if before and before.label in performer.own and label not in performer.own and label != IDLE:
        if any(clip.follows == label for clip in performer.labels.values()):
            last = performer.clips[before.label]
            return sample_poses(last, np.full(len(times), len(last) - 1))
        label = IDLE if IDLE in performer.own else label
    return sample_poses(performer.clips.get(label, performer.clips[IDLE]), times)


def _walking_poses(performer: Performer, move: RootMove, fps: float) -> Clip:
    """Poses for a move on foot: generated steps, or the actor's own gaits, phased by distance."""
    gaits = [section.gait if section.steers else None for section in move.sections]
    if performer.stepper and not performer.own.intersection(gaits):
        return performer.stepper(move.root, move.yaw)
    usual = next(filter(None, gaits), "walk")
    idle = sample_poses(performer.clips[IDLE], np.arange(len(move.root)))
    if usual not in performer.clips:
        return idle
    labels = np.full(len(move.root), usual, object)
    if move.sections:
        labels[1:] = np.repeat([g or usual for g in gaits], [j.frames for j in move.sections])
    moved = np.r_[0, length(flat(np.diff(move.root, axis=0)))]
    moved += np.r_[0, np.abs(np.diff(move.yaw))] * TURN_RADIUS_SHARE * performer.skeleton.height
    speed = smooth(moved, SPEED_BLUR_S * fps)
    shares, lengths = {}, {}
    for label in dict.fromkeys(labels.tolist()):
        clip = performer.clips[label]
        shares[label] = smooth(labels == label, GAIT_BLEND_S * fps)
        lengths[label] = max(float(length(clip.root[-1] - clip.root[0])), MIN_STRIDE_M)
    cycle = sum(shares[label] * lengths[label] for label in shares)
    phase = np.cumsum(moved / cycle)
    mixed, total = idle, np.zeros(len(phase))
    for label, share in shares.items():
        clip = performer.clips[label]
        footfalls = [run.start for run in runs(clip.contacts[:, :1].any(axis=1)) if run.start]
        times = phase * (len(clip) - 1) + sum(footfalls[:1])
        played = sample_poses(replace(clip, loops=True), times)
        total = total + share
        mixed = _blend(mixed, played, share / np.maximum(total, 1e-9))
    full_speed = FULL_GAIT_HEIGHTS_S * performer.skeleton.height
    return _blend(idle, mixed, smoothstep(speed * fps / full_speed))


def _blend(a: Clip, b: Clip, share: Array) -> Clip:
    return replace(
        a,
        hips=a.hips + (b.hips - a.hips) * share[:, None],
        rotations=quaternions.slerp(a.rotations, b.rotations, share[:, None]),
        contacts=np.where(share[:, None] > CONTACT_SHARE, b.contacts, a.contacts),
    )


def _crossfade(performer: Performer, segments: list[_Segment], margin: int) -> Clip:
    """Join the segments, with the motion graph's blend length at each boundary."""
    fps = segments[0].clip.fps
    for number, segment in enumerate(segments[1:], 1):
        if segment.sudden:
            segments[number] = _inertialise(segments[number - 1], segment, margin)
    library = ClipLibrary(performer.skeleton, [segment.clip for segment in segments])
    offsets = library.firsts + margin - [segment.frames.start for segment in segments]
    frames = np.arange(segments[-1].frames.stop)
    leaving = frames + np.repeat(offsets, [len(segment.frames) for segment in segments])
    entering, share = leaving.copy(), np.zeros(len(frames))
    cuts = np.array([segment.frames.start for segment in segments[1:]], int)
    nothing = np.zeros(len(cuts), int)
    found = Transitions(cuts + offsets[:-1], cuts + offsets[1:], nothing, nothing)
    halves = choose_blend_lengths(library, found).halves if len(cuts) else nothing
    for number, (cut, half) in enumerate(zip(cuts.tolist(), halves.tolist(), strict=True)):
        before, after = segments[number : number + 2]
        if after.sudden:
            continue
        near = min(half, round(BLEND_OVERLAP_S * fps))
        early = 2 * half - near if before.waits else near if after.waits else half
        late = min(2 * half - early, len(after.frames) // 2)
        early = min(early, len(before.frames) // 2)
        window = frames[cut - early : cut + late]
        leaving[window], entering[window] = window + offsets[number], window + offsets[number + 1]
        share[window] = smoothstep((np.arange(len(window)) + 1) / (len(window) + 1))
    played = library.play("", Playback(leaving.astype(float), entering.astype(float), share))
    rotations = quaternions.continuous(played.rotations.astype(float))
    return replace(played, hips=played.hips.astype(float), rotations=rotations)


def _inertialise(before: _Segment, segment: _Segment, margin: int) -> _Segment:
    """Inertialisation: start from the interrupted pose, and decay the offset from it.

    Unlike a crossfade, it shows nothing of a reaction before the blow lands.
    """
    old, new = before.clip, segment.clip
    left = 1 - smoothstep((np.arange(len(new)) - margin) / (INERTIALISE_S * new.fps))
    gap = quaternions.multiply(old.rotations[-margin], quaternions.inverse(new.rotations[margin]))
    fading = quaternions.slerp(np.tile(quaternions.IDENTITY, (len(gap), 1)), gap, left[:, None])
    hips = new.hips + np.outer(left, old.hips[-margin] - new.hips[margin])
    rotations = quaternions.multiply(fading, new.rotations)
    return replace(segment, clip=replace(new, hips=hips, rotations=rotations))


def _grounded(timeline: RoleTimeline, count: int) -> Array:
    """[frame]: whether feet may be locked, as they may not while flying, sliding or spinning."""
    grounded = timeline.present(np.arange(count))
    for move in timeline.moves:
        if move.slides:
            grounded[move.first + bool(move.sections) : max(move.last, move.first + 1)] = False
        first = move.first
        for section in move.sections:
            grounded[first + 1 : first + section.frames] &= not section.flies
            first += section.frames
    for spin in timeline.spins:
        grounded[spin.first + 1 : spin.first + len(spin.angles) - 1] = False
    return grounded
