"""How much each actor matters to the action on each frame: by what it does, causes and meets."""

from __future__ import annotations

from itertools import combinations, permutations

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...maths.filters import linger, smooth
from ..actors.subjects import MIN_HEAP, count_alike
from ..events.event_tree import EventTree

# A thing matters before it acts and after: seconds to fall by e, at first and then in a long tail.
ANTICIPATION_S, AFTERMATH_S, TAIL_SHARE, TAILS_S = 1.0, 1.2, 0.12, (3.5, 6.0)
RESULT_SHARE, RESULT_S = 0.5, 4.0  # what a subject did as a whole stays with each of its parts
ONSET_SHARE, MIN_ONSET_S, NOVELTY_GAIN, NOVELTY_S = 0.3, 0.5, 0.8, 4.0
SPENT_SHARE, SPENT_S = 0.35, (1.0, 3.0)  # what is left to a prop, so long after its last key moment
SCATTERED_S = (-0.2, 0.5)  # the same, from its hit on a heap
OPENING_SHARE, OPENING_S = 0.25, (3.0, 1.5)
IDLE, ABSENT = 0.01, 0.01  # what is left to one that never stirs, and to one that is not there
EVENT_GAIN, MAX_EVENT_SCORE = 0.3, 3.5  # an event adds this share for each unit of its score
HEADED_SHARE, HEADED_BLUR_S = 1.2, 0.25  # of its interest: a walker equals a thing in full action
STRAGGLER_RADII, HEAP_STEP_S = 2.2, 0.25  # a piece this far from the rest counts half
# Likewise from where they mostly are; and the nearness that counts as there.
GATHERING_RADII, GATHERED = 2.0, 0.8
STIRRED_SHARE, AWAITING_SHARE = 0.2, 0.6  # until the first share move, the rest keep the second
# Powers: of the number of its kind, of its parts in action, and of its size against the largest.
KIND_EXPONENT, PARTS_EXPONENT, SIZE_EXPONENT, MIN_SIZE_FACTOR = 0.6, 0.1, 0.5, 0.5
GOING_SOMEWHERE = (0.4, 2), (0.55, 1)  # its range in its sizes, and the share that it keeps
DOOR_SIZES, DOOR_SHARE = 1.0, 0.3  # a large panel that goes no further opens for someone else
SPRAY_SHARE = 0.35  # exhaust and dust are effects of something else
AMONG_PEOPLE = (1.2, 3), (0.4, 1)  # a thing's size against theirs, and the share that it keeps
# Lengths below are in the geometric mean of two subjects' sizes.
LEADS, LEAD_SHARE = 4, 0.2  # the second is of the weight of the first of them
MEETING_SIZES, MEETING_GROWTH, MEETING_GAIN, MEETING_S = 5.0, 2.0, 1.2, 0.6
APART_SIZES, TURN_FACTOR, TURN_S, MIN_TURNS = (4, 9), 2.6, 3.0, 3  # too far to share a frame
CHASE_SHARE, CHASE_FADE_S, CHASE_SIZES = 0.7, 1.0, (12.0, 7.0)  # the first is of the greater weight
# One that mattered, or will, keeps this share of that weight while it is near those who do now.
CAST, CAST_SHARE, CAST_MEMORY_S, CAST_SIZES = 6, 0.55, (4.0, 8.0), (7.0, 3.0)
# One waits in the wings if it keeps within a share of the way that it later comes, and is so many
# of the others' sizes from them. It then has this share of its weight.
WAITING_WAY, WINGS_SIZES, WINGS_SHARE = (0.6, 0.25), (1.0, 2.2), 0.02
HOST_WAY = 0.5  # the other goes less than this share of that way to meet it
STIRRING_WAY, MIN_WAIT_S, ACTING = 0.1, 1.5, 0.25  # until it stirs, the other is this busy
THROWN_SHARE, THROWN_FADE_S, MAX_FLIGHT_S = 0.9, 1.0, 4.0
MAX_LOOPS_SHARE = 0.25  # of the weight of all else
BACKGROUND = 0.3  # a subject that is never further in the foreground than this is a loop


class ActionWeights:
    """`weights` and `importance` are [frame, actor]. The weights of a subject's parts sum to its
    own, whereas each part has the importance of the whole when it is the one that acts."""

    def __init__(self, tree: EventTree) -> None:
        self.tree, self.world = tree, tree.world
        actors, self.groups = self.world.actors, [list(each.parts) for each in tree.subjects]
        urgency = np.stack([self._urgency(index) for index in range(len(actors))], axis=1) + 1e-9
        self.weights, self.importance = np.empty_like(urgency), np.empty_like(urgency)
        self.sizes, places = np.zeros(len(self.groups)), []
        for number, parts in enumerate(self.groups):
            own, sizes = urgency[:, parts], np.array([actors[part].size for part in parts])
            cores = np.stack([actors[part].core for part in parts], axis=1)
            counts = np.array([actors[part].stands_for for part in parts], np.float32)
            if len(parts) >= MIN_HEAP:
                result = linger(own.mean(axis=1), 1, RESULT_S * self.world.rate)[:, None]
                own += RESULT_SHARE * result * np.stack([self._there(part) for part in parts], 1)
                own *= self._without_stragglers(parts, cores)
            own *= self._size_factors(sizes, sizes[0])
            self.importance[:, parts], most = own, own.max(axis=1, keepdims=True)
            own *= counts
            total = own.sum(axis=1, keepdims=True)
            self.weights[:, parts] = own * (most / total) ** (1 - PARTS_EXPONENT)
            places.append(np.einsum("fp,fpx->fx", own / total, cores))
            spread = np.median(length(np.ptp(cores, axis=1)))
            self.sizes[number] = min(length(sizes * np.sqrt(counts)), sizes[0] + spread)
        self.places = np.stack(places, axis=1)  # [frame, subject, 3]
        foreground = tree.salience.foreground.max(axis=0)
        self.loops = np.array([foreground[parts].max() <= BACKGROUND for parts in self.groups])
        self._scale(self._standing())
        self._scale(self._company())
        self._scale(self._chased())
        self._scale(self._remembered())
        self._scale(self._in_the_wings())
        self._scale(self._thrown())
        self._scale(self._kept_behind())

    def totals(self) -> Array:
        """[frame, subject]"""
        return np.stack([self.weights[:, parts].sum(axis=1) for parts in self.groups], axis=1)

    def _scale(self, factors: Array) -> None:
        for parts, column in zip(self.groups, factors.T, strict=True):
            self.weights[:, parts] *= column[:, None]
            self.importance[:, parts] *= column[:, None]

    def _urgency(self, index: int) -> Array:
        """[frame]: how much an actor is doing now, has just done, or is about to do."""
        tree, actor, fps = self.tree, self.world.actors[index], self.world.rate
        frames = np.arange(len(self.world.frames))
        if actor.head or actor.extra:
            interest = smooth(tree.interest[:, index], HEADED_BLUR_S * fps)
            return (HEADED_SHARE * interest).astype(np.float32)
        events = np.zeros(len(frames))
        for leaf in tree.leaves[index]:
            near = leaf.span(fps)
            events[near] = np.maximum(events[near], leaf.over(frames[near], fps))
        now = tree.salience.activity[:, index] * tree.salience.foreground[:, index] + IDLE
        soon = linger(now, ANTICIPATION_S * fps, AFTERMATH_S * fps)
        held = np.maximum(soon, TAIL_SHARE * linger(now, *np.multiply(TAILS_S, fps)))
        held *= 1 + EVENT_GAIN * np.minimum(events, MAX_EVENT_SCORE)
        since = (frames - (now > ONSET_SHARE * now.max()).argmax()) / fps
        if since[0] < -MIN_ONSET_S:
            # An effect takes over from its cause, and the film opens on all who will take part.
            held *= 1 + NOVELTY_GAIN * ramp(since, -MIN_ONSET_S, 0) * np.exp(
                -since.clip(0) / NOVELTY_S
            )
            held = np.maximum(held, OPENING_SHARE * now.max() * ramp(frames / fps, *OPENING_S))
        if actor.is_prop and [index] in self.groups:
            held *= self._spent(index)
        held *= self._there(index)
        result: Array = (held * actor.weight_at(frames)).astype(np.float32)
        return result

    def _spent(self, index: int) -> Array:
        """A factor [frame] that falls after its last key moment, if others are still to come, and
        at once if it has scattered a heap."""
        events, frames = [e.event for e in self.tree.moments], np.arange(len(self.world.frames))
        own = [event for event in events if index in event.actors]
        if hits := [event.peak for event in own if self.tree.heap_of.keys() & event.actors]:
            last, fade_s = min(hits), SCATTERED_S
        else:
            last, fade_s = max((event.peak for event in own), default=len(frames)), SPENT_S
            if not any(event.peak > last for event in events):
                return np.ones(len(frames))
        result: Array = np.interp((frames - last) / self.world.rate, fade_s, (1, SPENT_SHARE))
        return result

    def _there(self, index: int) -> Array:
        """[frame]: 1 while it is in the render and on stage, and next to nothing otherwise."""
        present = self.world.actors[index].present
        result: Array = self.tree.salience.on_stage[:, index] * np.where(present, 1, ABSENT)
        return result

    def _without_stragglers(self, parts: list[int], cores: Array) -> Array:
        """A factor [frame, part] that discounts the pieces which fly off from the rest, or have
        far to come to where they gather. One that moves before the rest do is their cause."""
        step, size = self.world.count(HEAP_STEP_S), self.world.actors[parts[0]].size
        places, busy = cores[::step], self.tree.salience.activity[::step, parts] > ACTING

        def nearness(radii: float, axis: int | tuple[int, int]) -> Array:
            away = length(places - np.median(places, axis=axis, keepdims=True))
            radius = np.median(away, axis=axis, keepdims=True) + size / 2
            result: Array = 1 / (1 + (away / (radii * radius)) ** 4)
            return result

        kept, near = nearness(STRAGGLER_RADII, 1), nearness(GATHERING_RADII, (0, 1))
        stirred = np.maximum.accumulate(busy.mean(axis=1) > STIRRED_SHARE)
        if not busy[-1].mean() > STIRRED_SHARE or near[-1].mean() > GATHERED:
            arriving = np.maximum(near, np.maximum.accumulate(near) > GATHERED)
            kept = np.where(arriving < kept, arriving / arriving.max(axis=1, keepdims=True), kept)
        if (causes := busy[~stirred].any(axis=0)).any() and stirred.any():
            kept[~stirred] = np.where(causes, 1, AWAITING_SHARE * kept[~stirred])
        return kept.repeat(step, axis=0)[: len(cores)]

    @staticmethod
    def _size_factors(sizes: Array, largest: float) -> Array:
        result: Array = np.clip((sizes / largest) ** SIZE_EXPONENT, MIN_SIZE_FACTOR, 1)
        return result

    def _standing(self) -> Array:
        """A factor [1, subject], low for what is small, stays put or is one of many. One that
        breaks away from its idle or looping fellows, or faces a group of them, stands out."""
        leads = [self.world.actors[parts[0]] for parts in self.groups]
        peaks, kinds = self.totals().max(axis=0), count_alike(leads)[0]
        fellows = np.minimum(np.bincount(kinds, peaks)[kinds] / peaks, np.bincount(kinds)[kinds])
        sizes = np.sqrt(self.sizes * [lead.size for lead in leads])  # of the whole and of a piece
        sprays = np.array([lead.grain > 0 for lead in leads])
        claims = peaks * np.where(sprays, SPRAY_SHARE, 1)
        factors = self._size_factors(sizes, sizes[claims >= claims.max() / 2].max())
        counts = np.array([len(parts) for parts in self.groups])
        has_loner = np.bincount(kinds, (counts == 1) & (peaks >= peaks.max() / 2))[kinds] > 0
        struck = np.array([lead.is_prop for lead in leads])  # a rack of balls is the event itself
        factors /= (fellows * np.where(has_loner & ~struck, counts, 1)) ** KIND_EXPONENT
        ranges = length(np.ptp(self.places, axis=0)) / self.sizes
        factors *= np.interp(ranges, *GOING_SOMEWHERE)
        cards = np.array([bool(lead.flat_face and lead.flat_face.two_sided) for lead in leads])
        factors[cards & (ranges < DOOR_SIZES) & (sizes >= sizes.max())] *= DOOR_SHARE
        factors[sprays] *= SPRAY_SHARE
        alive = np.array([bool(lead.head or lead.extra) for lead in leads])
        if (alive & (peaks > IDLE)).any():
            largest = self.sizes[alive].max()
            factors *= np.interp(self.sizes / largest, *AMONG_PEOPLE)
        return np.where(alive, 1, factors)[None]

    def _company(self) -> Array:
        """A factor [frame, subject]. Leads matter more as they meet, and take turns while apart."""
        totals, fps = self.totals(), self.world.rate
        means, factors = totals.mean(axis=0), np.ones(totals.shape)
        order = np.argsort(-means, kind="stable")[:LEADS]
        if self.loops[order[0]]:  # nothing happens but the working of the whole
            return factors
        leads = order[(means[order] >= LEAD_SHARE * means.max()) & ~self.loops[order]].tolist()
        for pair in map(list, combinations(leads, 2)):
            apart = self._apart(*pair)
            nearest = int(apart.argmin())
            if apart[nearest] < MEETING_SIZES and apart.max() > MEETING_GROWTH * apart[nearest] + 1:
                seconds = (np.arange(len(apart)) - nearest) / fps
                gain = 1 + MEETING_GAIN * np.exp(-0.5 * (seconds / MEETING_S) ** 2)
                factors[:, pair] = np.maximum(factors[:, pair], gain[:, None])
        if len(leads) > 1:
            period = min(TURN_S * fps, len(totals) / MIN_TURNS)
            swing = np.tanh(3 * np.sin(np.pi * (np.arange(len(totals)) + 0.5) / period))
            turn = TURN_FACTOR ** (swing * ramp(self._apart(*leads[:2]), *APART_SIZES) / 2)
            given = (self.world.actors[self.groups[each][0]].weight_at for each in leads[:2])
            turn **= np.equal(*(each(np.arange(len(turn))) for each in given))  # or the artist says
            factors[:, leads[:2]] *= np.c_[turn, 1 / turn]
        return factors

    def _chased(self) -> Array:
        """A factor [frame, subject] that keeps both sides of a chase, however small one is."""
        totals = self.totals()
        subject_of = {part: number for number, parts in enumerate(self.groups) for part in parts}
        factors = np.ones(totals.shape)
        for event in self.tree.events:
            pair = list({subject_of[actor] for actor in event.actors})
            if event.kind == "follow" and len(pair) == 2 and not self.loops[pair].any():
                during = self._during(event.start, event.end, CHASE_FADE_S)
                near = during * ramp(self._apart(*pair), *CHASE_SIZES)
                least = CHASE_SHARE * (near * totals[:, pair].max(axis=1))[:, None]
                factors[:, pair] = np.maximum(factors[:, pair], least / totals[:, pair])
        return factors

    def _remembered(self) -> Array:
        """A factor [frame, subject] that keeps the rest of the cast in the picture: a target
        before the blow, and what was knocked over after it."""
        totals = self.totals()
        cast = np.argsort(-totals.mean(axis=0), kind="stable")[:CAST]
        cast, factors = cast[~self.loops[cast]].tolist(), np.ones(totals.shape)
        leading = totals / totals.max(axis=1, keepdims=True)
        for number in cast:
            near = [leading[:, n] * ramp(self._apart(number, n), *CAST_SIZES) for n in cast]
            there = np.max([self._there(part) for part in self.groups[number]], axis=0)
            memory = linger(totals[:, number], *np.multiply(CAST_MEMORY_S, self.world.rate))
            kept = CAST_SHARE * memory * there * np.max(near, axis=0)
            factors[:, number] = np.maximum(kept / totals[:, number], 1)
        return factors

    def _in_the_wings(self) -> Array:
        """A factor [frame, subject], low for one that waits far off while another acts, and then
        comes to where that one is. It makes an entrance, whereas a target is shown beforehand."""
        totals, salience = self.totals(), self.tree.salience
        cast = np.argsort(-totals.mean(axis=0), kind="stable")[:LEADS]
        cast, factors = cast[~self.loops[cast]].tolist(), np.ones(totals.shape)
        for comer, host in permutations(cast, 2):
            met, places = int(self._apart(comer, host).argmin()), self.places[:, [comer, host]]
            gone = length(places[: met + 1, 0] - places[0, 0])
            way, sizes = gone[-1], self.sizes[[comer, host]]
            if way < sizes.max() or any(self.world.actors[p].head for p in self.groups[comer]):
                continue
            waits = ramp(np.maximum.accumulate(gone) / way, *WAITING_WAY)
            doing = (salience.activity * salience.foreground)[: met + 1, self.groups[host]]
            sets_out = int((gone > STIRRING_WAY * way).argmax())
            if sets_out < self.world.count(MIN_WAIT_S) or doing[:sets_out].max(1).mean() < ACTING:
                continue
            gaps = length(places[: met + 1, 0] - places[: met + 1, 1]) - sizes.sum() / 2
            far = ramp(gaps / sizes[1], *WINGS_SIZES)
            comes = length(places[met, 1] - places[0, 1]) < HOST_WAY * way
            off = waits * np.minimum(far, far[sets_out]) * comes * (gaps[-1] < gaps[sets_out] / 2)
            factors[: met + 1, comer] = np.minimum(factors[: met + 1, comer], WINGS_SHARE**off)
        return factors

    def _thrown(self) -> Array:
        """A factor [frame, subject] that makes a thing the equal of any, from the key moment of its
        launch to that of its hit, however small it is."""
        totals, fps = self.totals(), self.world.rate
        factors = np.ones(totals.shape)
        events = sorted((moment.event for moment in self.tree.moments), key=lambda e: e.peak)
        for launch in (e for e in events if e.kind == "launch" and [e.actors[0]] in self.groups):
            own = (e for e in events if e.actors[0] == launch.actors[0] and e.peak > launch.peak)
            if (hit := next(own, None)) and hit.peak - launch.peak < MAX_FLIGHT_S * fps:
                during = self._during(launch.peak, hit.peak, THROWN_FADE_S)
                number, there = self.groups.index([hit.actors[0]]), self._there(hit.actors[0])
                least = THROWN_SHARE * during * there * totals.max(axis=1)
                factors[:, number] = np.maximum(factors[:, number], least / totals[:, number])
        return factors

    def _kept_behind(self) -> Array:
        """A factor [frame, subject] that stops many loops from adding up to more than the rest."""
        totals = self.totals()
        if self.loops[totals.mean(axis=0).argmax()]:  # nothing happens but the working of the whole
            return np.ones((1, len(self.groups)))
        behind, before = (totals[:, each].sum(axis=1) + 1e-12 for each in (self.loops, ~self.loops))
        return np.where(self.loops, np.minimum(MAX_LOOPS_SHARE * before / behind, 1)[:, None], 1)

    def _during(self, first: int, last: int, fade_s: float) -> Array:
        """[frame]: 1 from one frame to another, fading to 0 before and after."""
        frames = np.arange(len(self.world.frames))
        return ramp(np.maximum(first - frames, frames - last) / self.world.rate, fade_s, 0)

    def _apart(self, one: int, other: int) -> Array:
        """[frame]: the distance between two subjects, in the mean of their sizes."""
        return length(
            (self.places[:, one] - self.places[:, other])
            / np.sqrt(self.sizes[one] * self.sizes[other])
        )
