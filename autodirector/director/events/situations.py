"""Who is with whom at each possible cut, as the facts that idioms ask about."""

from __future__ import annotations

import math

import numpy as np

from ...maths.arrays import Array, dot, flat, length
from ...model.events import KINDS, Event
from ..actors.motion import FAST_GAIT
from ..actors.piles import find_piles
from .event_tree import SPEECH_KINDS, EventTree

PAIRINGS = ("meet", "follow", "face", *SPEECH_KINDS)  # from the least telling
APPROACH_S = 3.0
MOMENT_BEFORE_S, MOMENT_AFTER_S = 1.3, 0.8
LINE_LINGERS_S = 2.0
MAX_IN_GROUP = 5
WORTH_WAITING = 0.9
LONGEST_FLIGHT_S = 6.0
BYSTANDER_RANGE = 1.5  # body heights


def is_worth_waiting_for(event: Event, tree: EventTree) -> bool:
    return bool(event.forecast and event.forecast.path and tree.score(event) >= WORTH_WAITING)


class Situations:
    """Every table is [beat, actor]; `beats` holds the frame of each beat."""

    def __init__(self, tree: EventTree, beats: Array) -> None:
        self.tree, self.take = tree, tree.take
        self.beats = np.minimum(beats, len(self.take.frames) - 1)
        motions, shape = tree.motions, (len(beats), len(tree.motions))
        self.places = self._table([motion.place for motion in motions])
        self.centres = self._table([(m.actor.low + m.actor.high) / 2 for m in motions])
        self.interest = tree.interest[self.beats]
        self.partner = np.full(shape, -1)
        self.party = np.tile(np.arange(shape[1]), (shape[0], 1))
        # Whom the 180-degree line runs to, and whether they are face to face.
        self.across, self.engaged = np.full(shape, -1), np.zeros(shape, bool)
        flags = ("approaching", "facing", "gesturing", "following", "leading", "moment")
        self.facts: dict[str, Array] = {flag: np.zeros(shape, bool) for flag in flags}
        self.meaning = np.full(shape, "", object)
        self.lengths = np.ones(shape)  # of shots, as the meaning has them
        self.arrival = np.full(shape, -1)  # the beat at which it is predicted to land or hit
        self.piles = find_piles(self.take)
        self._read_pairs(tree.events)
        self._add_bystanders()
        self._read_patterns()
        self._read_targets()
        self._read_forecasts()
        self._read_moments()
        self._read_play()
        self._read_motion()
        self._read_crowd()

    def _table(self, columns: list[Array]) -> Array:
        return np.stack([column[self.beats] for column in columns], axis=1)

    def _during(self, start: float, end: float, before_s: float = 0, after_s: float = 0) -> Array:
        """The numbers of the beats."""
        first = self.beats.searchsorted(math.ceil(start - before_s * self.take.rate))
        stop = self.beats.searchsorted(math.floor(end + after_s * self.take.rate), "right")
        return np.arange(first, stop)

    def _read_pairs(self, events: list[Event]) -> None:
        """Where an actor has several partners, the more telling kind wins, then the nearer."""
        claim = np.full(self.partner.shape, -np.inf)
        line_claim = claim.copy()
        for event in events:
            now = self._during(event.start, event.end, APPROACH_S * (event.kind == "meet"))
            if event.kind in SPEECH_KINDS:
                self.facts["gesturing"][now, event.actors[0]] = True
            if event.kind not in PAIRINGS or len(event.actors) != 2:
                continue
            a, b = event.actors
            rank = PAIRINGS.index(event.kind)
            around = self._during(event.start, event.end, LINE_LINGERS_S, LINE_LINGERS_S)
            closeness, line_closeness = (
                rank - np.tanh(length(self.places[beats, a] - self.places[beats, b]) / 50)
                for beats in (now, around)
            )
            line_closeness += (around >= now[0]) & (around <= now[-1]) if len(now) else 0
            for one, other in ((a, b), (b, a)):
                wins = now[closer := closeness > claim[now, one]]
                claim[wins, one], self.partner[wins, one] = closeness[closer], other
                if event.kind == "follow":
                    self.facts["leading"][wins, one] = one == b
                wins = around[closer := line_closeness > line_claim[around, one]]
                line_claim[wins, one], self.across[wins, one] = line_closeness[closer], other
                self.engaged[wins, one] = event.kind != "follow"
            if event.kind == "meet":
                self.facts["approaching"][now[self.beats[now] < event.peak, None], [a, b]] = True
            elif event.kind not in SPEECH_KINDS:
                fact = "facing" if event.kind == "face" else "following"
                self.facts[fact][now[:, None], [a, b]] = True
                self._join(now, a, b)
        # A pair who are still closing in are not yet in conversation.
        apart = length(
            self.places - np.take_along_axis(self.places, self.partner[..., None], axis=1)
        )
        sizes = np.array([actor.size for actor in self.take.actors])
        self.facts["facing"] &= ~(self.facts["approaching"] & (apart > 1.2 * sizes))

    def _join(self, when: Array, a: int, b: int) -> None:
        party = self.party[when]
        self.party[when] = np.where(party == party[:, b, None], party[:, a, None], party)

    def _add_bystanders(self) -> None:
        """Someone who stands close by and watches a conversation is part of it."""
        talkers = np.flatnonzero(self.facts["facing"].any(axis=0)).tolist()
        for motion in self.tree.motions:
            if motion.actor.head is None:
                continue
            waits = (motion.gait < 0.2) & motion.actor.present & (motion.stature > 0.45)
            toward = self.places[:, talkers] - self.places[:, motion.index, None]
            watches = dot(flat(toward), motion.forward[self.beats, None]) > 0.3 * length(
                flat(toward)
            )
            near = length(toward) < BYSTANDER_RANGE * motion.actor.size
            joins = near & watches & waits[self.beats, None] & self.facts["facing"][:, talkers]
            for column in np.flatnonzero(joins.any(axis=0)):
                self._join(joins[:, column], talkers[column], motion.index)

    def _read_patterns(self) -> None:
        """Where several hold, the meaning is that of the one with most interest."""
        style = self.tree.style
        for name in (*style.meanings, *(pattern.name for pattern in style.patterns)):
            self.facts[name] = np.zeros(self.partner.shape, bool)
        for event in sorted(self.tree.events, key=self.tree.score):
            if event.kind not in KINDS:
                cells = np.ix_(self._during(event.start, event.end), np.array(event.actors))
                self.facts[event.kind][cells] = True
                if event.meaning:
                    self.facts[event.meaning][cells] = True
                    self.meaning[cells] = event.meaning
                    self.lengths[cells] = style.meanings[event.meaning].length
                if event.actors[1:]:
                    alone = self.partner[cells] < 0
                    self.partner[cells] = np.where(alone, event.actors[::-1], self.partner[cells])

    def _read_targets(self) -> None:
        """Until it is thrown, a prop is shown with what it will hit."""
        events, flight = self.tree.events, self.take.count(LONGEST_FLIGHT_S)
        for launch in (event for event in events if event.kind == "launch"):
            thrown = launch.actors[0]
            for hit in events:
                follows = hit.kind == "collision" and 0 < hit.peak - launch.peak < flight
                if follows and hit.actors[0] == thrown and hit.actors[1:]:
                    free = (self.beats <= hit.peak) & (self.partner[:, thrown] < 0)
                    self.partner[free, thrown] = hit.actors[1]

    def _read_forecasts(self) -> None:
        for event in self.tree.events:
            if event.forecast and is_worth_waiting_for(event, self.tree):
                now = self._during(event.forecast.made, event.peak, 0, MOMENT_AFTER_S)
                self.arrival[now, event.actors[0]] = np.abs(self.beats - event.peak).argmin()
                if event.actors[1:]:
                    self.partner[now, event.actors[0]] = event.actors[1]
        self.facts["expected"] = self.arrival >= 0

    def _read_play(self) -> None:
        play = self.tree.play
        self.facts["ball"], partner = play.is_ball[self.beats], play.partner[self.beats]
        self.facts["in_play"] = self.facts["ball"] | (partner >= 0)
        self.partner = np.where(self.facts["in_play"], partner, self.partner)
        # One more column, for having no partner.
        piled = np.isin(np.arange(len(self.take.actors) + 1), list(self.piles))
        self.facts["piled"] = piled[:-1] | piled[self.partner]

    def _read_moments(self) -> None:
        for leaf in sorted(self.tree.moments, key=lambda leaf: leaf.score):
            event = leaf.event
            now = self._during(event.start, event.end, MOMENT_BEFORE_S, MOMENT_AFTER_S)
            if event.kind == "meet":  # the conversation's own idiom covers what follows
                now = now[self.beats[now] <= event.end]
            for actor, other in zip(event.actors[:2], event.actors[1::-1], strict=True):
                self.facts["moment"][now, actor] = True
                if other != actor:
                    self.partner[now, actor] = other

    def _read_motion(self) -> None:
        motions, facts = self.tree.motions, self.facts
        seconds = self.beats[:, None] / self.take.rate + 0 * self.partner
        facts["time"], facts["time_left"] = seconds, seconds[-1] - seconds
        facts["present"] = self._table([motion.actor.present for motion in motions])
        for kind in ("figure", "vehicle"):
            facts[kind] = np.tile([m.actor.kind == kind for m in motions], (len(self.beats), 1))
        facts["speed"] = self._table([motion.speed for motion in motions])
        facts["moving"] = self._table([motion.moving for motion in motions])
        facts["fast"] = self._table([motion.gait > FAST_GAIT for motion in motions])
        facts["has_partner"] = self.partner >= 0
        facts["cast"] = np.array([np.bincount(row)[row] for row in self.party])
        busy = self._table([motion.blur(motion.liveliness, 0.7) > 0.12 for motion in motions])
        facts["idle"] = ~(busy | facts["moving"] | facts["has_partner"] | facts["moment"])
        quiet = (facts["idle"] | (self.interest == 0)).all(axis=1)
        facts["quiet"] = np.repeat(quiet[:, None], len(motions), axis=1)

    def _read_crowd(self) -> None:
        actors, facts = self.take.actors, self.facts
        for fact, part in (("extra", "face"), ("mass", "mass")):
            facts[fact] = np.tile([actor.extra == part for actor in actors], (len(self.beats), 1))
        facts["reacting"] = self.tree.reacting[self.beats]
        facts["in_crowd"] = np.zeros(self.partner.shape, bool)
        if extras := self.take.extras:
            step = max(len(extras.radii) // 5000, 1)
            for beat in range(0, len(self.beats), 4):
                gaps = length(extras.places[self.beats[beat], ::step] - self.places[beat, :, None])
                near = gaps < 3 * np.array([actor.size for actor in actors])[:, None]
                facts["in_crowd"][beat : beat + 4] = near.sum(axis=1) * step >= 6

    def company(self, beat: int, actor: int) -> tuple[int, ...]:
        """An actor and its pile or its party, or else those near enough to share its frame."""
        if pile := self.piles.get(actor) or self.piles.get(int(self.partner[beat, actor])):
            return tuple(dict.fromkeys((actor, *pile)))
        gaps = length(self.places[beat] - self.places[beat, actor])
        others = self.party[beat] == self.party[beat, actor]
        if others.sum() < 2:
            reach = 4 * max(self.take.actors[actor].size, self.facts["ball"][beat, actor])
            others = (gaps < reach) & (self.interest[beat] > 0.15)
        others[actor] = False
        nearest = np.flatnonzero(others)[np.argsort(gaps[others], kind="stable")]
        return (actor, *sorted(nearest[: MAX_IN_GROUP - 1].tolist()))
