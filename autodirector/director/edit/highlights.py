"""Cuts an edit down to its best moments, at an exact length."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, ramp, runs
from ...maths.filters import smooth
from ...model.settings import Settings
from ...model.shots import Screening
from ..events.event_tree import EventTree

BEFORE_S, AFTER_S = 1.3, 1.0  # that a moment needs
REPLAY_FACTOR = 0.8  # on a replay's interest, against the moment itself
SMOOTH_S, MOMENT_BONUS, MOMENT_REACH_S = 0.3, 2, 0.7
MIN_PIECE_SHARE = 0.75  # of 'min_shot_s'


def select_highlights(
    order: list[Screening], timeline: int, tree: EventTree, settings: Settings, warnings: list[str]
) -> list[Screening]:
    """Trim `order`. Shots numbered from `timeline` on are replays, used whole or not at all."""
    world = tree.world
    lengths = [each.length for each in order]
    wanted = world.count(settings.highlights_s)
    if wanted >= sum(lengths):
        warnings.append(
            f"The whole edit is {sum(lengths) / world.rate:.1f} s, so the highlights are all of it."
        )
        return order
    owner = np.repeat(np.arange(len(order)), lengths)
    story = np.concatenate([e.story_start + np.arange(e.length) * e.speed for e in order])
    frames = np.clip(story.astype(int) - world.frames.start, 0, len(world.frames) - 1)
    replayed = np.array([each.shot >= timeline for each in order])[owner]
    interest = _interest_by_frame(tree)[frames] * np.where(replayed, REPLAY_FACTOR, 1)
    used = _choose_frames(interest, owner, replayed, wanted, world.rate, settings)
    if spare := len(set(owner[replayed]) - set(owner[used])):
        warnings.append(
            f"The highlights have no room for {spare} of the replays. Raise 'highlights_s' "
            "or 'replay_speed'."
        )
    cut = []
    for number, each in enumerate(order):
        for run in runs(used & (owner == number)):
            start = int(story[run.start])
            end = min(start + max(round(len(run) * each.speed), 1) - 1, each.story_end)
            whole = len(run) == each.length
            speed = each.speed if whole or each.speed == 1 else (end - start + 1) / len(run)
            cut.append(
                each if whole else replace(each, story_start=start, story_end=end, speed=speed)
            )
    return cut


def _interest_by_frame(tree: EventTree) -> Array:
    """[frame]: the highest interest, with a bonus round each key moment."""
    fps, frames = tree.world.rate, np.arange(len(tree.world.frames))
    interest = smooth(tree.interest.max(axis=1), SMOOTH_S * fps)
    for leaf in tree.moments:
        near = ramp(np.abs(frames - leaf.event.peak), MOMENT_REACH_S * fps, 0)
        interest += MOMENT_BONUS * leaf.score * near
    return interest


def _choose_frames(
    interest: Array, owner: Array, replayed: Array, wanted: int, fps: float, settings: Settings
) -> Array:
    """[screen frame]: `wanted` frames, picked greedily round peaks, in pieces that do not flash."""
    used, tried = np.zeros(len(interest), bool), np.zeros(len(interest), bool)
    least, before, after = (
        max(round(s * fps), 1) for s in (MIN_PIECE_SHARE * settings.min_shot_s, BEFORE_S, AFTER_S)
    )
    while not tried.all() and (left := wanted - int(used.sum())) > 0:
        peak = int(np.where(tried, -np.inf, interest).argmax())
        shrink = min(1, left / (before + after))
        piece = np.zeros(len(interest), bool)
        piece[max(peak - round(before * shrink), 0) : peak + max(int(after * shrink), 1)] = True
        piece = owner == owner[peak] if replayed[peak] else piece & ~replayed
        tried |= piece
        for number in np.unique(owner[piece]).tolist():
            own = owner == number
            for run in runs((used | piece) & own, bridge=least):  # a short gap would be a jump cut
                piece[run.start : run.stop] = len(run) >= min(least, own.sum(), wanted)
        if (piece & ~used).sum() <= left:
            used |= piece
    while used.sum() < wanted:  # lengthen a piece by its best next frame, within its shot if it can
        beside = (np.r_[False, used[:-1]] & np.r_[False, owner[1:] == owner[:-1]]) | (
            np.r_[used[1:], False] & np.r_[owner[1:] == owner[:-1], False]
        )
        touches = np.r_[False, used[:-1]] | np.r_[used[1:], False]
        used[np.where(used, -np.inf, interest + 1e3 * beside + 1e2 * touches).argmax()] = True
    return used
