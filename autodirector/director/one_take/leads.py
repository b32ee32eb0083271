"""Chooses whom a travelling shot follows when, and times each handover."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...maths.arrays import Array, length
from ..action.brief import ActionBrief
from ..events.idiom_facts import Situations
from ..hiding.attention import REVEAL_S
from ..hiding.spans import reveals

NOBODY = -1
# Costs are in seconds spent on the wrong subject.
HANDOVER_COST, TRAVEL_COST = 0.45, 0.55  # the second is for each second of the way
MOMENT_WORTH, MOMENT_S = 2.5, (-0.7, 0.5)  # for each unit of its score, over this time round it
SPEAKER_WORTH = 0.5  # where cuts would go to a wide or to a listener, a take stays with the line
ABSENT_COST, NOBODY_COST = 1e4, 1e3  # a second
TRAVEL_SIZES_PER_S, BESIDE_SIZES = 0.9, 1.5  # an operator's walk; so near, a pan will do
MIN_HANDOVER_S, MOMENT_ROOM_S = 1.8, 0.55
REVEAL_PAN_S, REVEAL_WORTH = 0.5, 5.0


@dataclass(frozen=True)
class LeadTurn:
    """The frames on which one subject of the action map is followed, or NOBODY."""

    subject: int
    frames: range
    arrival: int  # frames to either side of its first, over which the camera comes to it


def choose_turns(situations: Situations, brief: ActionBrief, frames: range) -> list[LeadTurn]:
    """The subjects that matter most, less the time that it takes to get from one to the next."""
    cuts = np.flatnonzero((situations.frames >= frames.start) & (situations.frames < frames.stop))
    cuts = cuts if len(cuts) else situations.frames.searchsorted([frames.start], "right") - 1
    starts = np.r_[frames.start, situations.frames[cuts[1:]]]
    seconds = np.diff(np.r_[starts, frames.stop]) / situations.world.rate
    worth = _worth(situations, brief, cuts)
    subjects = np.unique(worth.argmax(axis=1))
    costs = np.c_[-worth[:, subjects], np.full(len(cuts), NOBODY_COST)] * seconds[:, None]
    places, sizes = _whereabouts(situations, brief, cuts, subjects)

    def travel_s(step: int) -> Array:
        """[from, to], with a last row and column for nobody."""
        gaps = length(places[step, :, None] - places[step]) / np.maximum(sizes[:, None], sizes)
        return np.pad(np.maximum(gaps - BESIDE_SIZES, 0) / TRAVEL_SIZES_PER_S, (0, 1))

    totals, came_from = costs[0], np.zeros(costs.shape, int)
    for step in range(1, len(cuts)):
        handovers = HANDOVER_COST + TRAVEL_COST * travel_s(step)
        ways = totals[:, None] + handovers * ~np.eye(len(totals), dtype=bool)
        totals, came_from[step] = ways.min(axis=0) + costs[step], ways.argmin(axis=0)
    chosen = np.full(len(cuts), totals.argmin())
    for step in range(len(cuts) - 1, 0, -1):
        chosen[step - 1] = came_from[step, chosen[step]]
    firsts = np.flatnonzero(np.r_[True, np.diff(chosen) != 0])
    ways_s = [travel_s(step)[chosen[step - 1], chosen[step]] for step in firsts[1:]]
    followed = np.r_[subjects, NOBODY][chosen[firsts]].tolist()
    return _timed(situations, brief, followed, [*starts[firsts].tolist(), frames.stop], ways_s)


def _worth(situations: Situations, brief: ActionBrief, cuts: Array) -> Array:
    """[cut point, subject]: up to 1 for the one that matters most, and more in a key moment."""
    action, frames, world = brief.action, situations.frames[cuts], situations.world

    def by_subject(table: Array, join: np.ufunc) -> Array:
        return np.stack([join.reduce(table[:, parts], axis=1) for parts in action.members], axis=1)

    def relative(table: Array) -> Array:
        result: Array = table / np.maximum(table.max(axis=1, keepdims=True), 1e-9)
        return result

    filmed = np.stack([a.present[frames] & (a.weight_at(frames) > 0) for a in world.actors], axis=1)
    for index, actor in enumerate(world.actors if world.hiding else ()):
        for lag in (-1, 1):  # the pan that reveals it starts when its span ends
            filmed[:, index] &= ~world.hidden(actor, frames + lag * world.count(REVEAL_PAN_S))
    if not all(actor.extra for actor in world.actors):  # there is no cutting away to a crowd
        filmed &= np.array([not actor.extra for actor in world.actors])
    whole = brief.asked[cuts, None]
    worth = whole * relative(by_subject(action.shares[frames] * filmed, np.add))
    worth += (1 - whole) * relative(by_subject(situations.interest[cuts] * filmed, np.maximum))
    worth += SPEAKER_WORTH * by_subject(situations.facts["gesturing"][cuts] & filmed, np.maximum)
    moments = np.zeros(worth.shape)
    for moment in situations.tree.moments:
        first, last = frames.searchsorted(moment.event.peak + np.multiply(MOMENT_S, world.rate))
        own = moments[first:last, action.subject_of[moment.event.actors[0]]]
        np.maximum(own, MOMENT_WORTH * moment.score, out=own)
    for index, frame in reveals(world):
        first, last = frames.searchsorted((frame, frame + world.count(REVEAL_S)))
        moments[first:last, action.subject_of[index]] += REVEAL_WORTH
    return np.where(by_subject(filmed, np.maximum), worth + moments, -ABSENT_COST)


def _whereabouts(
    situations: Situations, brief: ActionBrief, cuts: Array, subjects: Array
) -> tuple[Array, Array]:
    """The places [cut point, subject, 3] of these subjects, and the size of the largest part."""
    actors, places, sizes = situations.world.actors, [], []
    for parts in (list(brief.action.members[subject]) for subject in subjects):
        shares = brief.action.shares[situations.frames[cuts]][:, parts, None] + 1e-9
        places.append((situations.places[cuts][:, parts] * shares).sum(axis=1) / shares.sum(axis=1))
        sizes.append(max(actors[part].size for part in parts))
    return np.stack(places, axis=1), np.array(sizes)


def _timed(
    situations: Situations,
    brief: ActionBrief,
    subjects: list[int],
    edges: list[int],
    ways_s: list[float],
) -> list[LeadTurn]:
    """Each handover gets the time that its way needs, if the moments to either side leave that."""
    world, subject_of = situations.world, brief.action.subject_of
    room, peaks = world.count(MOMENT_ROOM_S), dict[int, list[int]]()
    for event in (moment.event for moment in situations.tree.moments):
        peaks.setdefault(int(subject_of[event.actors[0]]), []).append(event.peak)
    held = []  # of each turn: the first and last frames on which the camera has to be there
    for subject, (start, stop) in zip(subjects, pairwise(edges), strict=True):
        own = [peak for peak in peaks.get(subject, ()) if start <= peak < stop]
        middle = (start + stop) // 2
        held.append(
            (max(min(own) - room, start), min(max(own) + room, stop)) if own else (middle,) * 2
        )
    starts, arrivals = [edges[0]], [0]
    for number, way_s in enumerate(ways_s, 1):
        earliest, latest = held[number - 1][1], held[number][0]
        half = min(world.count(MIN_HANDOVER_S + way_s), latest - earliest) // 2
        start = int(np.clip(edges[number], earliest + half, latest - half))
        earlier, later = (
            world.actors[brief.action.members[s][0]] for s in subjects[number - 1 : number + 1]
        )
        if world.hidden(later, np.arange(start - half, edges[number])).any():
            start = max(start, edges[number])
        if world.hidden(earlier, np.arange(edges[number], start + half)).any():
            start = min(start, edges[number])
        starts.append(max(start, starts[-1] + 1))
        arrivals.append(half)
    spans = (range(*each) for each in pairwise([*starts, edges[-1]]))
    return [LeadTurn(*each) for each in zip(subjects, spans, arrivals, strict=True) if each[1]]
