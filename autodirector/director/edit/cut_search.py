"""Chooses the cuts: a semi-Markov Viterbi search, with beams, over the whole timeline."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array, degrees_between, ramp
from ...model.settings import Settings
from ...model.shots import SIZES
from ..events.idiom_facts import Situations
from ..shots.candidate_search import LONG_FILM_S
from ..shots.candidates import ShotCandidate
from ..shots.idioms import idiom_tempo
from .continuity import Continuity
from .shot_lengths import BAD_LENGTH, ShotLengths

LOCKED_OUT = 1e5  # in place of a fixed shot
OFF_BEAT = 20.0  # less than a jump cut
UNMOTIVATED_CUT, OPENS_CLOSE = 0.5, 4.0  # with no cue; and for a film that starts with no place
CUT_ON_MOMENT, BEFORE_PEAK_S, AFTER_PEAK_S = 1.2, (-0.75, -0.35), (0.7, 0.35)
SAME_SET_UP_DEG, RETURN_COST = 12, 0.6  # the second is the most that a second of it may lose
# The best candidates to cut from and to, at each cut point.
BEAMS, LONG_FILM_BEAMS = (48, 320), (20, 64)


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
    candidates: list[ShotCandidate],
    situations: Situations,
    settings: Settings,
    span: range,
    allowed: Array | None = None,
) -> Work[list[EditSegment]]:
    """The cheapest edit of the steps in `span`, each of which some candidate must cover.

    Its cost sums the candidates' pictures, each shot's length against the typical length, the
    continuity of each cut, and where each cut falls, which is on an `allowed` [cut point].
    """
    seconds = situations.cut_frames / situations.world.rate
    firsts, lasts = np.array([(candidate.first, candidate.last) for candidate in candidates]).T
    offsets = np.r_[0, np.cumsum(lasts - firsts + 1)[:-1]] - firsts  # plus a cut point: a row
    fixed = np.array([candidate.fixed for candidate in candidates])
    whole = np.array([candidate.rail is not None for candidate in candidates])
    locked = np.zeros(len(seconds) - 1)
    for first, last in zip(firsts[fixed], lasts[fixed], strict=True):
        locked[first:last] = LOCKED_OUT
    steps = np.diff(seconds)
    rates = (c.costs + locked[c.first : c.last] * (not c.fixed) for c in candidates)
    per_step = (row * steps[c.first : c.last] for row, c in zip(rates, candidates, strict=True))
    cumulative = np.concatenate([np.r_[0, np.cumsum(row)] for row in per_step])
    continuity = Continuity(candidates, situations, idiom_tempo(settings))
    rhythm, cut_costs = ShotLengths(candidates, situations, settings), _cut_costs(situations)
    within = np.searchsorted(seconds, seconds + settings.max_shot_s, "right") - np.arange(
        len(seconds)
    )
    longest = min(int(within.max()), int((lasts - firsts).max()))
    out_beam, in_beam = BEAMS if seconds[-1] < LONG_FILM_S else LONG_FILM_BEAMS
    shortest = max(int(settings.min_shot_s / steps.max()), 1)
    # The cheapest film up to a cut into each row, and up to a cut out of it.
    entering = np.full(len(cumulative), np.inf)
    came_from, began = np.full(len(cumulative), -1), np.zeros(len(cumulative), int)
    for cut in range(span.start, span.stop + 1):
        if cut % 8 == 0:
            yield Progress("Cutting", cut / len(seconds))
        if allowed is not None and not allowed[cut]:
            continue
        ins = np.flatnonzero((firsts <= cut) & (cut < lasts) & (~fixed | (firsts == cut)))
        if cut == span.start:
            close = np.array([SIZES.index(candidates[i].setup.size) for i in ins]) > SIZES.index(
                "full"
            )
            entering[offsets[ins] + cut] = OPENS_CLOSE * (close & ~whole[ins] & (cut == 0))
            continue
        outs = np.flatnonzero((firsts < cut) & (cut <= lasts) & (~fixed | (lasts == cut)))
        if not len(outs):  # in the middle of a fixed shot
            continue
        starts = np.maximum(cut - np.arange(1, longest + 1), firsts[outs, None])
        starts[fixed[outs]] = firsts[outs[fixed[outs]], None]
        rows, out_rows = offsets[outs, None] + starts, offsets[outs] + cut
        totals = entering[rows] - cumulative[rows] + rhythm.costs(outs, starts, cut)
        best = np.arange(len(outs)), totals.argmin(axis=1)
        began[out_rows], leaving = starts[best], totals[best] + cumulative[out_rows]
        if cut == span.stop:
            break
        beam = np.argsort(leaving, kind="stable")[:out_beam]
        if len(ins) > in_beam:
            ahead = np.minimum(lasts[ins], cut + shortest)
            opening = cumulative[offsets[ins] + ahead] - cumulative[offsets[ins] + cut]
            too_short = ahead < min(cut + shortest, span.stop)
            ranks = opening / (seconds[ahead] - seconds[cut]) + BAD_LENGTH * too_short
            ins = np.sort(ins[np.argsort(ranks - LOCKED_OUT * fixed[ins], kind="stable")[:in_beam]])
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
    return _returning_to_set_ups(segments[::-1])


def _returning_to_set_ups(segments: list[EditSegment]) -> list[EditSegment]:
    """Of nearly alike cameras for one set-up, only the most used. The search cannot see to that,
    since it remembers no further back than the last shot."""
    rivals = defaultdict[tuple[object, ...], Counter[ShotCandidate]](Counter)
    for segment in segments:
        if (each := segment.candidate).mount and not each.fixed:
            rivals[each.setup.name, each.cast, each.first][each] += len(segment.steps)

    def usual(segment: EditSegment) -> EditSegment:
        own, row = segment.candidate, segment.start - segment.candidate.first
        for other, _ in rivals[own.setup.name, own.cast, own.first].most_common():
            if (other.last, other.move) != (own.last, own.move) or own.fixed:
                continue
            swapped = replace(segment, candidate=other)
            turn = degrees_between(own.screen.forwards[row], other.screen.forwards[row])
            if turn < SAME_SET_UP_DEG and (swapped.costs - segment.costs).max() < RETURN_COST:
                return swapped
        return segment

    return [usual(segment) for segment in segments]


def _cut_costs(situations: Situations) -> Array:
    """[cut point]: the cost of cutting there: low on a cue or a beat, high on a key moment."""
    tree, fps = situations.tree, situations.world.rate
    seconds = situations.frames / fps
    costs = UNMOTIVATED_CUT * (1 - situations.cues)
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
