"""Chooses the cuts: a semi-Markov Viterbi search, with beams, over the whole timeline."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array, ramp
from ...maths.filters import smooth
from ...model.settings import Settings
from ..events.event_tree import SPEECH_KINDS
from ..events.idiom_facts import Situations
from ..shots.candidates import ShotCandidate
from ..shots.idioms import idiom_tempo
from .continuity import Continuity

RHYTHM = 2.2  # the cost of a shot e times longer or shorter than is typical
# The share of that for a shot of the action: long and still, long and following, or short.
MASTER_RHYTHM, FOLLOWING_RHYTHM, INSERT_RHYTHM = 0.3, 1.0, 0.7
BAD_LENGTH, LOCKED_OUT = 400.0, 1e5  # outside the user's limits; in place of a fixed shot
OFF_BEAT = 20.0  # less than a jump cut
UNMOTIVATED_CUT, CUE_S = 0.4, (0.5, 0.1)  # away from where someone starts to speak or move
CUT_ON_MOMENT, BEFORE_PEAK_S, AFTER_PEAK_S = 1.2, (-1.1, -0.5), (0.7, 0.35)
PACE_SHARE, PACE_SMOOTH_STEPS = 0.25, 4  # shots are this much shorter in action, longer in calm
OUT_BEAM, IN_BEAM = 48, 320  # the best candidates to cut from and to, at each cut point


@dataclass(frozen=True)
class EditSegment:
    """The part of a candidate that is used, from one cut point up to another."""

    candidate: ShotCandidate
    start: int
    stop: int

    @property
    def steps(self) -> range:
        return range(self.start, self.stop)

    @property
    def costs(self) -> Array:
        """[step]: a writable view of its candidate's costs."""
        first = self.candidate.first
        return self.candidate.costs[self.start - first : self.stop - first]


def search_cuts(
    candidates: list[ShotCandidate], situations: Situations, settings: Settings, span: range
) -> Work[list[EditSegment]]:
    """The cheapest edit of the steps in `span`, each of which some candidate must cover.

    Its cost sums the candidates' pictures, each shot's length against the typical length, the
    continuity of each cut, and where each cut falls.
    """
    seconds = situations.cut_frames / situations.world.rate
    firsts, lasts = np.array([(candidate.first, candidate.last) for candidate in candidates]).T
    offsets = np.r_[0, np.cumsum(lasts - firsts + 1)[:-1]] - firsts  # plus a cut point: a row
    fixed = np.array([candidate.fixed for candidate in candidates])
    whole = np.array([candidate.rail is not None for candidate in candidates])
    follows = np.array([bool(each.rail and each.rail.follows) for each in candidates])
    shares = np.where(follows, FOLLOWING_RHYTHM, MASTER_RHYTHM)
    patience = np.minimum(shares * idiom_tempo(settings) ** 2, 1)
    locked = np.zeros(len(seconds) - 1)
    for first, last in zip(firsts[fixed], lasts[fixed], strict=True):
        locked[first:last] = LOCKED_OUT
    steps = np.diff(seconds)
    rates = (c.costs + locked[c.first : c.last] * (not c.fixed) for c in candidates)
    per_step = (row * steps[c.first : c.last] for row, c in zip(rates, candidates, strict=True))
    cumulative = np.concatenate([np.r_[0, np.cumsum(row)] for row in per_step])
    continuity = Continuity(candidates, situations, idiom_tempo(settings))
    typical, cut_costs = _typical_lengths(situations, settings), _cut_costs(situations)
    longest = int(np.searchsorted(seconds, settings.max_shot_s)) + 2 * int(fixed.sum()) + 2
    shortest = max(int(settings.min_shot_s / steps.max()), 1)
    # The cheapest film up to a cut into each row, and up to a cut out of it.
    entering = np.full(len(cumulative), np.inf)
    came_from, began = np.full(len(cumulative), -1), np.zeros(len(cumulative), int)
    for cut in range(span.start, span.stop + 1):
        if cut % 8 == 0:
            yield Progress("Cutting", cut / len(seconds))
        ins = np.flatnonzero((firsts <= cut) & (cut < lasts) & (~fixed | (firsts == cut)))
        if cut == span.start:
            entering[offsets[ins] + cut] = 0
            continue
        outs = np.flatnonzero((firsts < cut) & (cut <= lasts) & (~fixed | (lasts == cut)))
        if not len(outs):  # in the middle of a fixed shot
            continue
        starts = np.maximum(cut - np.arange(1, longest + 1), firsts[outs, None])
        starts[fixed[outs]] = firsts[outs[fixed[outs]], None]
        lengths = seconds[cut] - seconds[starts]
        usual = typical[(starts + cut) // 2]
        # Each cut costs something, so a quickened rhythm has to be pressed harder.
        urgency = np.maximum(settings.typical_shot_s / usual, 1)
        rhythm = RHYTHM * urgency * np.log(lengths / usual) ** 2
        rhythm *= np.where(
            whole[outs, None], np.where(lengths > usual, patience[outs, None], INSERT_RHYTHM), 1
        )
        too_long = lengths > settings.max_shot_s + 1e-6
        rhythm += BAD_LENGTH * ((lengths < settings.min_shot_s - 1e-6) | too_long)
        rows, out_rows = offsets[outs, None] + starts, offsets[outs] + cut
        totals = entering[rows] - cumulative[rows] + rhythm * ~fixed[outs, None]
        best = np.arange(len(outs)), totals.argmin(axis=1)
        began[out_rows], leaving = starts[best], totals[best] + cumulative[out_rows]
        if cut == span.stop:
            break
        beam = np.argsort(leaving, kind="stable")[:OUT_BEAM]
        if len(ins) > IN_BEAM:
            ahead = np.minimum(lasts[ins], cut + shortest)
            opening = cumulative[offsets[ins] + ahead] - cumulative[offsets[ins] + cut]
            too_short = ahead < min(cut + shortest, span.stop)
            ranks = opening / (seconds[ahead] - seconds[cut]) + BAD_LENGTH * too_short
            ins = np.sort(ins[np.argsort(ranks - LOCKED_OUT * fixed[ins], kind="stable")[:IN_BEAM]])
        in_rows = offsets[ins] + cut
        judged = continuity.judge(cut, outs[beam], out_rows[beam], ins, in_rows)
        cuts = leaving[beam, None] + judged[0]
        entering[in_rows] = cuts.min(axis=0) + cut_costs[cut]
        came_from[in_rows] = outs[beam[cuts.argmin(axis=0)]]
    segments, candidate = [], int(outs[leaving.argmin()])
    while cut > span.start:
        start = int(began[offsets[candidate] + cut])
        segments.append(EditSegment(candidates[candidate], start, cut))
        candidate, cut = int(came_from[offsets[candidate] + start]), start
    return segments[::-1]


def _typical_lengths(situations: Situations, settings: Settings) -> Array:
    """[cut point]: seconds, by the action's meaning, or else by its pace."""
    lead = np.arange(len(situations.frames)), situations.interest.argmax(axis=1)
    fast, moment, quiet = (situations.facts[fact][lead] for fact in ("fast", "moment", "quiet"))
    meant = situations.length_factors[lead]
    factors = np.where(meant != 1, meant, 1 - PACE_SHARE * (fast | moment) + PACE_SHARE * quiet)
    result: Array = settings.typical_shot_s * smooth(factors, PACE_SMOOTH_STEPS)
    return result


def _cut_costs(situations: Situations) -> Array:
    """[cut point]: the cost of cutting there: low on a cue or a beat, high on a key moment."""
    tree, fps = situations.tree, situations.world.rate
    seconds = situations.frames / fps
    most = situations.interest.max(axis=1, keepdims=True)
    prominence = situations.interest / np.maximum(most, 1e-6)
    motivated = np.zeros(len(seconds))
    for actor, leaves in enumerate(tree.leaves):
        for leaf in leaves:
            event = leaf.event
            if event.actors[0] == actor and event.kind in (*SPEECH_KINDS, "start", "turn"):
                cue = (event.start if event.kind in SPEECH_KINDS else event.peak) / fps
                near = slice(*seconds.searchsorted((cue - CUE_S[0], cue + CUE_S[0])))
                worth = ramp(np.abs(seconds[near] - cue), *CUE_S) * prominence[near, actor]
                motivated[near] = np.maximum(motivated[near], worth)
    costs = UNMOTIVATED_CUT * (1 - motivated)
    for leaf in tree.moments:
        window = leaf.event.peak / fps + np.array((BEFORE_PEAK_S[0], AFTER_PEAK_S[0]))
        near = slice(*seconds.searchsorted(window))
        after = seconds[near] - leaf.event.peak / fps
        across = np.minimum(ramp(after, *BEFORE_PEAK_S), ramp(after, *AFTER_PEAK_S))
        costs[near] += CUT_ON_MOMENT * leaf.score * across
    if music := situations.world.music:
        started = situations.frames >= music.frames.start
        playing = started & (situations.frames < music.frames.stop)
        costs += OFF_BEAT * playing * ~np.isin(situations.frames, music.beats)
    return costs
