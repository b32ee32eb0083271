"""One search over the whole timeline for the cheapest run of shots (semi-Markov Viterbi)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array, ramp
from ...maths.filters import smooth
from ...model.settings import Settings
from ..events.event_tree import SPEECH_KINDS
from ..events.situations import Situations
from ..shots.candidates import ShotCandidate
from .continuity import Continuity

RHYTHM = 2.2  # the cost of a shot e times longer or shorter than is typical
OUT_OF_BOUNDS, LOCKED_OUT = 400.0, 1e5
OFF_BEAT = 20.0  # less than a jump cut
BEAM, IN_BEAM = 48, 320  # the best shots to cut away from and to cut to, at each beat


@dataclass(frozen=True)
class EditSegment:
    """The part of a rush that is used, from one beat up to another."""

    rush: ShotCandidate
    start: int
    stop: int


def search_cuts(
    rushes: list[ShotCandidate],
    beats: Array,
    situations: Situations,
    settings: Settings,
    span: range,
) -> Work[list[EditSegment]]:
    """The best edit of the steps in `span`, each of which some rush must cover."""
    seconds = beats / situations.take.rate
    firsts, lasts = np.array([(rush.first, rush.last) for rush in rushes]).T
    offsets = np.r_[0, np.cumsum(lasts - firsts + 1)[:-1]] - firsts  # plus a beat: a table row
    fixed = np.array([rush.fixed for rush in rushes])
    locked = np.zeros(len(beats) - 1)
    for first, last in zip(firsts[fixed], lasts[fixed], strict=True):
        locked[first:last] = LOCKED_OUT
    steps = np.diff(seconds)
    running = np.concatenate(
        [
            np.r_[
                0,
                np.cumsum(
                    (r.costs + locked[r.first : r.last] * (not r.fixed)) * steps[r.first : r.last]
                ),
            ]
            for r in rushes
        ]
    )
    continuity = Continuity(rushes, situations)
    typical, cut_costs = _typical_lengths(situations, settings), _cut_costs(situations)
    longest = int(np.searchsorted(seconds, settings.max_shot_s)) + 2 * int(fixed.sum()) + 2
    shortest = max(int(settings.min_shot_s / steps.max()), 1)
    # The cheapest film up to a cut into each row, and up to a cut out of it.
    entering = np.full(len(running), np.inf)
    came_from, began = np.full(len(running), -1), np.zeros(len(running), int)
    for beat in range(span.start, span.stop + 1):
        if beat % 8 == 0:
            yield Progress("Cutting", beat / len(beats))
        ins = np.flatnonzero((firsts <= beat) & (beat < lasts) & (~fixed | (firsts == beat)))
        if beat == span.start:
            entering[offsets[ins] + beat] = 0
            continue
        outs = np.flatnonzero((firsts < beat) & (beat <= lasts) & (~fixed | (lasts == beat)))
        if not len(outs):  # in the middle of a fixed shot
            continue
        starts = np.maximum(beat - np.arange(1, longest + 1), firsts[outs, None])
        starts[fixed[outs]] = firsts[outs[fixed[outs]], None]
        lengths = seconds[beat] - seconds[starts]
        usual = typical[(starts + beat) // 2]
        # Each cut costs something, so a quickened rhythm has to be pressed harder.
        rhythm = (
            RHYTHM * np.maximum(settings.typical_shot_s / usual, 1) * np.log(lengths / usual) ** 2
        )
        rhythm += OUT_OF_BOUNDS * (
            (lengths < settings.min_shot_s - 1e-6) | (lengths > settings.max_shot_s + 1e-6)
        )
        rows, out_rows = offsets[outs, None] + starts, offsets[outs] + beat
        totals = entering[rows] - running[rows] + rhythm * ~fixed[outs, None]
        best = np.arange(len(outs)), totals.argmin(axis=1)
        began[out_rows], leaving = starts[best], totals[best] + running[out_rows]
        if beat == span.stop:
            break
        beam = np.argsort(leaving, kind="stable")[:BEAM]
        if len(ins) > IN_BEAM:
            ahead = np.minimum(lasts[ins], beat + shortest)
            opening = running[offsets[ins] + ahead] - running[offsets[ins] + beat]
            too_short = ahead < min(beat + shortest, span.stop)
            ranks = opening / (seconds[ahead] - seconds[beat]) + OUT_OF_BOUNDS * too_short
            ins = np.sort(ins[np.argsort(ranks - LOCKED_OUT * fixed[ins], kind="stable")[:IN_BEAM]])
        in_rows = offsets[ins] + beat
        cuts = leaving[beam, None] + continuity.costs(
            beat, outs[beam], out_rows[beam], ins, in_rows
        )
        entering[in_rows] = cuts.min(axis=0) + cut_costs[beat]
        came_from[in_rows] = outs[beam[cuts.argmin(axis=0)]]
    clips, rush = [], int(outs[leaving.argmin()])
    while beat > span.start:
        start = int(began[offsets[rush] + beat])
        clips.append(EditSegment(rushes[rush], start, beat))
        rush, beat = int(came_from[offsets[rush] + start]), start
    return clips[::-1]


def _typical_lengths(situations: Situations, settings: Settings) -> Array:
    """[beat]: as the action's meaning has it, or else shorter when fast and longer when quiet."""
    lead = situations.interest.argmax(axis=1)[:, None]
    fast, moment, quiet = (
        np.take_along_axis(situations.facts[fact], lead, axis=1)[:, 0]
        for fact in ("fast", "moment", "quiet")
    )
    meant = np.take_along_axis(situations.lengths, lead, axis=1)[:, 0]
    factors = np.where(meant != 1, meant, 1 - 0.25 * (fast | moment) + 0.25 * quiet)
    result: Array = settings.typical_shot_s * smooth(factors, 4)
    return result


def _cut_costs(situations: Situations) -> Array:
    """[beat]: cut as someone starts to speak or move, and never across a key moment."""
    tree, fps = situations.tree, situations.take.rate
    seconds = situations.beats / fps
    standing = situations.interest / np.maximum(
        situations.interest.max(axis=1, keepdims=True), 1e-6
    )
    invited = np.zeros(len(seconds))
    for actor, leaves in enumerate(tree.leaves):
        for leaf in leaves:
            event = leaf.event
            if event.actors[0] == actor and event.kind in (*SPEECH_KINDS, "start", "turn"):
                cue = (event.start if event.kind in SPEECH_KINDS else event.peak) / fps
                near = slice(*seconds.searchsorted((cue - 0.5, cue + 0.5)))
                worth = ramp(np.abs(seconds[near] - cue), 0.5, 0.1) * standing[near, actor]
                invited[near] = np.maximum(invited[near], worth)
    costs = 0.4 * (1 - invited)
    for leaf in tree.moments:
        near = slice(*seconds.searchsorted(leaf.event.peak / fps + np.array((-1.1, 0.7))))
        after = seconds[near] - leaf.event.peak / fps
        costs[near] += (
            1.2 * leaf.score * np.minimum(ramp(after, -1.1, -0.5), ramp(after, 0.7, 0.35))
        )
    if music := situations.take.music:
        playing = (situations.beats >= music.frames.start) & (situations.beats < music.frames.stop)
        costs += OFF_BEAT * playing * ~np.isin(situations.beats, music.beats)
    return costs
