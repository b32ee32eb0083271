"""Plans a conversation by its lines: wides, each speaker in turn, and listeners."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....maths.arrays import ramp
from ....model.events import Event
from ..conversations import Conversation, Turn
from .spans import BEFORE_MOMENT_S, Focus, Pacing

# Seconds are at the default pace.
# A cut comes this far ahead of a line: a share of the pause, and a share of the turn before it.
LEAD_S, PAUSE_LEAD, TURN_LEAD = (0.2, 1.05), 0.65, 0.18
SHORT_TURN_S = 1.2  # one that would have less of the screen gets no shot
INTERJECTION_S, CONTAINED_S, ANSWERED_S = 0.85, 2.0, 0.8  # the second is within another's turn
PATIENCE = (0.5, -0.7)  # natural logarithms, at the start of a passage and at its end
TAIL_S, LAST_LINE_S = 1.0, 2.0  # after the last word; and the least on a line before a climax
# In a long speech: the time on the speaker before a listener, on the listener, and left after.
SPEAKER_S, LISTENER_S, RETURN_S = 3.2, (1.1, 3.0), 1.2
SPEECH_PER_LISTENER_S, LISTENER_SHARE = 9.0, 0.18  # the count is rounded, so half of that has one
SNAP_S = 1.2  # how far a cut moves to a pause, or to a word from the listener
LULL_S, LULL_HOLD_S = 4.0, 1.0  # a longer silence is played wide, after a moment on the speaker
# The opening wide: before the first word, and after it, for at most this share of the conversation.
BEFORE_OPENING_S, OPENING_S, OPENING_SHARE, OPENING_SNAP_S = 2.5, 6.0, 0.15, 1.8
PASSAGE_S = 50.0  # a longer conversation starts wide again about this often
CLIMAX_SCORE, CLIMAX_S = 2.5, (9.0, 3.0)  # it has built fully by the second, before such a moment


class LinePlanner(Pacing):
    def plan(self, talk: Conversation) -> list[Focus]:
        turns = self._floor_holders(talk)
        plan = self._handovers(talk, turns)
        for wide in self._wides(talk, turns, plan):
            plan = self.laid_over(plan, wide)
        for line in [focus for focus in plan if focus.why == "line" and focus.partner >= 0]:
            for listener in self._listeners(line, talk):
                plan = self.laid_over(plan, listener)
        for look in list(self._last_looks(plan, talk)):
            plan = self.laid_over(plan, look)
        plan = [self._with_company(each, talk) for each in sorted(plan, key=lambda f: f.start)]
        return self._with_build(plan, talk)

    def _with_company(self, focus: Focus, talk: Conversation) -> Focus:
        """Nobody is a partner from another place, as on the telephone."""
        company = self.company(talk, focus.actor, (focus.start + focus.stop) // 2)
        partner = focus.partner if focus.partner in company else (*company, -1)[1]
        return replace(focus, company=company, partner=partner)

    def _patience(self, talk: Conversation, frame: int) -> float:
        """A factor on how long shots are held, which falls as each passage goes on."""
        passages = max(round((talk.end - talk.start) / self.paced(PASSAGE_S)), 1)
        progress = float(ramp(frame, talk.start, talk.end + 1)) * passages
        return float(np.exp(np.interp(min(progress, passages - 1e-6) % 1, (0, 1), PATIENCE)))

    def _floor_holders(self, talk: Conversation) -> list[Turn]:
        """Without interjections: a word or two that another talks over, or answers at once."""
        starts, ends = np.array([(turn.start, turn.end) for turn in talk.turns]).T
        speakers, slack = np.array([t.speaker for t in talk.turns]), self.world.count(ANSWERED_S)

        def passes(turn: Turn) -> bool:
            others, frames = speakers != turn.speaker, turn.end - turn.start
            within = others & (starts < turn.start) & (ends > turn.end)
            near = others & (starts < turn.end + slack) & (ends > turn.start)
            patience = self._patience(talk, turn.start)
            brief = frames < self.paced(INTERJECTION_S * patience)
            talked_over = within.any() and frames < self.paced(CONTAINED_S * patience)
            return bool(talked_over or (brief and (near & (ends - starts > frames)).any()))

        holders = list[Turn]()
        for turn in (turn for turn in talk.turns if not passes(turn)):
            last = holders[-1] if holders else None
            holders.append(turn)
            if last and last.end - turn.end >= self.min_hold:  # it goes on after the other
                holders.append(replace(last, start=turn.end + self.world.count(LEAD_S[0])))
        return sorted(holders, key=lambda turn: turn.start)

    def _handovers(self, talk: Conversation, turns: list[Turn]) -> list[Focus]:
        """Each speaker in turn, from just ahead of their first word."""
        party = tuple(sorted(talk.members))
        plan, leads = list[Focus](), np.multiply(LEAD_S, self.world.rate)
        stop = min(max(t.end for t in turns) + self.world.count(TAIL_S), len(self.world.frames))
        for before, turn in zip([None, *turns], turns, strict=False):
            lead = leads[1]
            if before:
                pause = max(turn.start - before.end, 0)
                lead = PAUSE_LEAD * pause + TURN_LEAD * (before.end - before.start)
            start = max(turn.start - round(float(np.clip(lead, *leads))), 0)
            hold = max(self.paced(SHORT_TURN_S * self._patience(talk, start)), self.min_hold)
            if plan and start - plan[-1].start < hold:
                late = plan[-1].start + hold
                if late <= turn.start:
                    start = late
                else:  # too short a turn for a shot of its own
                    start = max(start, plan.pop().start) if plan[1:] else plan.pop().start
            if plan and plan[-1].actor == turn.speaker and turn.listener in (-1, plan[-1].partner):
                plan[-1] = replace(plan[-1], stop=stop)
                continue
            if plan:
                plan[-1] = replace(plan[-1], stop=start)
            plan.append(Focus("line", turn.speaker, start, stop, party, turn.listener))
        # With nobody named, a line answers the last speaker, or is for the next.
        for number, focus in enumerate(plan):
            around = (*plan[max(number - 1, 0) : number], *plan[number + 1 : number + 2])
            there = self.company(talk, focus.actor, (focus.start + focus.stop) // 2)
            others = [focus.partner, *(each.actor for each in around), *there]
            others.sort(key=lambda each: each not in there)
            partner = next((each for each in others if each not in (-1, focus.actor)), -1)
            plan[number] = replace(focus, partner=partner)
        return plan

    def _wides(self, talk: Conversation, turns: list[Turn], plan: list[Focus]) -> Iterator[Focus]:
        """To open on, in each long silence, and now and then for air."""
        count, first, party = self.world.count, turns[0], plan[0].party

        def wide(turn: Turn, start: int, stop: int) -> Focus:
            stop = min(stop, len(self.world.frames))
            return Focus("wide", turn.speaker, max(start, 0), stop, party, turn.listener)

        def opening(turn: Turn, start: int) -> Focus:
            """It ends on a change of speaker near its time, or else in a pause."""
            due = turn.start + min(
                self.paced(OPENING_S), round(OPENING_SHARE * (talk.end - talk.start))
            )
            changes = [focus.start for focus in plan if focus.start > start + self.min_hold]
            pauses = [pause for each in turns for pause in each.pauses]
            if talk.remote:  # no wide holds both
                due = min([due, *changes])
            for frames, reach_s in ((changes, OPENING_SNAP_S), (pauses, SNAP_S)):
                if near := [frame for frame in frames if abs(frame - due) < count(reach_s)]:
                    return wide(turn, start, min(near, key=lambda frame: abs(frame - due)))
            return wide(turn, start, due)

        yield opening(first, self._assembled(talk))
        since, heard = talk.start, talk.start
        holders = {(turn.speaker, turn.start) for turn in turns}
        for turn in talk.turns:
            if turn.start - heard > self.paced(LULL_S):
                yield wide(turn, heard + count(LULL_HOLD_S), turn.start - count(LEAD_S[1]))
                since = turn.start
            elif (
                (turn.speaker, turn.start) in holders
                and turn.start - since > self.paced(PASSAGE_S)
                and talk.end - turn.start > self.paced(PASSAGE_S) / 2
            ):
                yield opening(turn, turn.start - count(LEAD_S[0]))
                since = turn.start
            heard = max(heard, turn.end)

    def _assembled(self, talk: Conversation) -> int:
        """The frame on which the scene opens: just before the first word, once all are there."""
        start, latest = (talk.start - self.paced(s) for s in (BEFORE_OPENING_S, LEAD_S[1]))
        for actor in talk.members:
            journeys = self.tree.motions[actor].journeys
            arrivals = (each.stop for each in journeys if each.start < start < each.stop < talk.end)
            start = min(next(arrivals, start), latest)
        return max(start, 0)

    def _listeners(self, line: Focus, talk: Conversation) -> Iterator[Focus]:
        """Spread through a long speech, and moved to where a listener puts in a word, or else to a
        pause."""
        during = [turn for turn in talk.turns if turn.end > line.start and turn.start < line.stop]
        spoken = min(max((t.end for t in during if t.speaker == line.actor), default=0), line.stop)
        patience, free = self._patience(talk, (line.start + spoken) // 2), line.start
        count = round((spoken - line.start) / self.paced(SPEECH_PER_LISTENER_S * patience**0.5))
        hold = round(LISTENER_SHARE * (spoken - line.start) / max(count, 1))
        hold = max(min(hold, self.paced(LISTENER_S[1])), self.paced(LISTENER_S[0]), self.min_hold)
        lead, snap = self.world.count(LEAD_S[1]), self.world.count(SNAP_S)
        words = [(t.start - lead, t.speaker) for t in during if t.speaker != line.actor]
        pauses = [(p, line.partner) for t in during if t.speaker == line.actor for p in t.pauses]
        there = self.company(talk, line.actor, (line.start + line.stop) // 2)
        others = list(dict.fromkeys((line.partner, *there[1:])))
        for number in range(count):
            earliest = free + max(self.paced(RETURN_S if number else SPEAKER_S), self.min_hold)
            latest = spoken - hold - max(self.paced(RETURN_S), self.min_hold)
            due = (
                line.start
                + (spoken - line.start) * (number + 1) // count
                - self.paced(RETURN_S)
                - hold
            )
            if earliest > latest:
                return
            due, listener = min(max(due, earliest), latest), others[number % len(others)]
            cues = [*words, *((frame, listener) for frame, _ in pauses), (due, listener)]
            start, listener = next(
                cue for cue in cues if abs(cue[0] - due) <= snap and earliest <= cue[0] <= latest
            )
            free = start + hold
            yield Focus("listener", listener, start, free, line.party, line.actor)

    def _climaxes(self, talk: Conversation) -> list[Event]:
        high = (moment.event for moment in self.tree.moments if moment.score >= CLIMAX_SCORE)
        return [event for event in high if talk.members & set(event.actors)]

    def _last_looks(self, plan: list[Focus], talk: Conversation) -> Iterator[Focus]:
        """A glimpse of the other's face, just before a line ends in a blow or the like."""
        for climax in self._climaxes(talk):
            stop = climax.peak - self.world.count(BEFORE_MOMENT_S)
            start = stop - self.min_hold
            for line in (each for each in plan if each.why == "line" and each.partner >= 0):
                if line.start + self.paced(LAST_LINE_S) <= start and start < line.stop:
                    yield Focus("listener", line.partner, start, stop, line.party, line.actor)

    def _with_build(self, plan: list[Focus], talk: Conversation) -> list[Focus]:
        """It builds through each passage and through the whole, and toward a climax."""
        rate, bounds = self.world.rate, [focus.start for focus in plan if focus.why == "wide"]
        bounds = [talk.start, *bounds[1:], talk.end + 1]
        peaks, built = [climax.peak for climax in self._climaxes(talk)], []
        for focus in plan:
            middle = (focus.start + focus.stop) / 2
            passage = float(np.interp(middle, bounds, np.arange(len(bounds)) - 1e-9)) % 1
            whole = float(ramp(middle, talk.start, talk.end + 1))
            ahead = [float(ramp((p - middle) / rate, *CLIMAX_S)) for p in peaks if p > middle]
            build = max(
                [(passage * (middle > talk.start) + whole) / 2, *(a * whole for a in ahead)]
            )
            built.append(replace(focus, build=float(build)))
        return built
