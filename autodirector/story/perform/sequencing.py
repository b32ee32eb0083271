"""Joins an actor's clips, steps and waits into one performance along its track."""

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
from ..block.timeline import ClipStrip, RoleTimeline, RootMove
from ..cast import IDLE, Performer
from .pose_layers import in_stance, sample_poses

BRIEFEST_WAIT_S = 0.25  # a shorter one is not worth going to the idle for
INTRUSION_S = 0.13  # how far a blend from or to a wait reaches into the action
JOLT_S = 0.3


@dataclass(frozen=True, eq=False)
class _Piece:
    frames: range
    clip: Clip  # with a margin at each end
    waits: bool = False
    sudden: bool = False


def sequence_clips(
    name: str, player: Performer, track: RoleTimeline, count: int, fps: float
) -> Clip:
    """Its feet are not locked yet."""
    margin = round(MAX_BLEND_S * fps) + 2
    root, yaw, _ = track.path(np.arange(count))
    plays: list[RootMove | ClipStrip] = [move for move in track.moves if move.steps]
    plays += [stint for stint in track.stints if stint.label]
    owners = np.full(count, -1)
    for number, play in enumerate(plays):
        owners[play.first : play.last + (play.last == count - 1)] = number
    for gap in runs(owners < 0):
        if gap.start and len(gap) < BRIEFEST_WAIT_S * fps:
            owners[gap.start : gap.stop] = owners[gap.start - 1]
    starts = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist()]
    # So that no two actors breathe in unison.
    clock = zlib.crc32(name.encode()) % 97 * 0.37 * fps
    stepped: dict[RootMove, Clip] = {}
    pieces: list[_Piece] = []
    for start, stop in zip(starts, [*starts[1:], count], strict=True):
        frames = np.arange(start - margin, stop + margin)
        before = next((stint for stint in reversed(track.stints) if stint.first <= start), None)
        if owners[start] < 0:
            clip = _waiting(player, before, frames + clock)
            pieces.append(_Piece(range(start, stop), clip, waits=True))
        elif isinstance(play := plays[owners[start]], RootMove):
            if play not in stepped:
                stepped[play] = _stepping(player, play, fps)
            clip = sample_poses(stepped[play], frames - play.first)
            if before and before.label is None and before.then != IDLE:
                clip = in_stance(player, clip, _waiting(player, before, frames + clock))
            pieces.append(_Piece(range(start, stop), clip))
        else:
            clip = sample_poses(player.clips[str(play.label)], (frames - play.first) * play.rate)
            pieces.append(_Piece(range(start, stop), clip, sudden=play.sudden))
    clip = replace(_joined(player, pieces, margin), name=name, root=root, yaw=yaw)
    return replace(clip, contacts=clip.contacts & _grounded(track, count)[:, None])


def _waiting(player: Performer, before: ClipStrip | None, times: Array) -> Clip:
    label = before.then if before else IDLE
    # The figure's way of lying or sitting would not follow from another's way of getting there.
    if before and before.label in player.own and label not in player.own and label != IDLE:
        if any(clip.follows == label for clip in player.labels.values()):
            last = player.clips[before.label]
            return sample_poses(last, np.full(len(times), len(last) - 1))
        label = IDLE if IDLE in player.own else label
    return sample_poses(player.clips.get(label, player.clips[IDLE]), times)


def _stepping(player: Performer, move: RootMove, fps: float) -> Clip:
    """With the actor's own gaits if it has them, and else with steps made for this very route."""
    gaits = [journey.gait if journey.steers else None for journey in move.chain]
    if player.stepper and not player.own.intersection(gaits):
        return player.stepper(move.root, move.yaw)
    usual = next(filter(None, gaits), "walk")
    idle = sample_poses(player.clips[IDLE], np.arange(len(move.root)))
    if usual not in player.clips:
        return idle
    labels = np.full(len(move.root), usual, object)
    if move.chain:
        labels[1:] = np.repeat([g or usual for g in gaits], [j.frames for j in move.chain])
    moved = np.r_[0, length(flat(np.diff(move.root, axis=0)))]
    moved += np.r_[0, np.abs(np.diff(move.yaw))] * 0.1 * player.skeleton.height
    speed = smooth(moved, 0.08 * fps)
    shares, lengths = {}, {}
    for label in dict.fromkeys(labels.tolist()):
        clip = player.clips[label]
        shares[label] = smooth(labels == label, 0.12 * fps)
        lengths[label] = max(float(length(clip.root[-1] - clip.root[0])), 0.05)
    cycle = sum(shares[label] * lengths[label] for label in shares)
    phase = np.cumsum(moved / cycle)
    mixed, total = idle, np.zeros(len(phase))
    for label, share in shares.items():
        clip = player.clips[label]
        footfalls = [run.start for run in runs(clip.contacts[:, :1].any(axis=1)) if run.start]
        played = sample_poses(
            replace(clip, loops=True), phase * (len(clip) - 1) + sum(footfalls[:1])
        )
        total = total + share
        mixed = _mix(mixed, played, share / np.maximum(total, 1e-9))
    return _mix(idle, mixed, smoothstep(speed * fps / (0.3 * player.skeleton.height)))


def _mix(a: Clip, b: Clip, share: Array) -> Clip:
    return replace(
        a,
        hips=a.hips + (b.hips - a.hips) * share[:, None],
        rotations=quaternions.slerp(a.rotations, b.rotations, share[:, None]),
        contacts=np.where(share[:, None] > 0.3, b.contacts, a.contacts),
    )


def _joined(player: Performer, pieces: list[_Piece], margin: int) -> Clip:
    fps = pieces[0].clip.fps
    for number, piece in enumerate(pieces[1:], 1):
        if piece.sudden:
            pieces[number] = _jolted(pieces[number - 1], piece, margin)
    library = ClipLibrary(player.skeleton, [piece.clip for piece in pieces])
    offsets = library.firsts + margin - [piece.frames.start for piece in pieces]
    frames = np.arange(pieces[-1].frames.stop)
    leaving = frames + np.repeat(offsets, [len(piece.frames) for piece in pieces])
    entering, share = leaving.copy(), np.zeros(len(frames))
    cuts = np.array([piece.frames.start for piece in pieces[1:]], int)
    nothing = np.zeros(len(cuts), int)
    found = Transitions(cuts + offsets[:-1], cuts + offsets[1:], nothing, nothing)
    halves = choose_blend_lengths(library, found).halves if len(cuts) else nothing
    for number, (cut, half) in enumerate(zip(cuts.tolist(), halves.tolist(), strict=True)):
        before, after = pieces[number : number + 2]
        if after.sudden:
            continue
        near = min(half, round(INTRUSION_S * fps))
        early = 2 * half - near if before.waits else near if after.waits else half
        early, late = (
            min(wanted, len(piece.frames) // 2)
            for wanted, piece in ((early, before), (2 * half - early, after))
        )
        window = frames[cut - early : cut + late]
        leaving[window], entering[window] = window + offsets[number], window + offsets[number + 1]
        share[window] = smoothstep((np.arange(len(window)) + 1) / (len(window) + 1))
    played = library.play("", Playback(leaving.astype(float), entering.astype(float), share))
    rotations = quaternions.continuous(played.rotations.astype(float))
    return replace(played, hips=played.hips.astype(float), rotations=rotations)


def _jolted(before: _Piece, piece: _Piece, margin: int) -> _Piece:
    """It starts from the pose that it breaks into, so a blow is neither foreseen nor softened."""
    old, new = before.clip, piece.clip
    left = 1 - smoothstep((np.arange(len(new)) - margin) / (JOLT_S * new.fps))
    gap = quaternions.multiply(old.rotations[-margin], quaternions.inverse(new.rotations[margin]))
    fading = quaternions.slerp(np.tile(quaternions.IDENTITY, (len(gap), 1)), gap, left[:, None])
    hips = new.hips + np.outer(left, old.hips[-margin] - new.hips[margin])
    rotations = quaternions.multiply(fading, new.rotations)
    return replace(piece, clip=replace(new, hips=hips, rotations=rotations))


def _grounded(track: RoleTimeline, count: int) -> Array:
    grounded = track.present(np.arange(count))
    for move in track.moves:
        if move.slides:
            grounded[move.first + bool(move.chain) : max(move.last, move.first + 1)] = False
        first = move.first
        for journey in move.chain:
            grounded[first + 1 : first + journey.frames] &= not journey.flies
            first += journey.frames
    for spin in track.spins:
        grounded[spin.first + 1 : spin.first + len(spin.angles) - 1] = False
    return grounded
