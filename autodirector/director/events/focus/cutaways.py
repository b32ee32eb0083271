"""Plans what interrupts the lines: entrances, exits, and the reaction to a shock."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import length
from ....model.events import Event
from ..conversations import Conversation
from .spans import COMPANY_SIZES, Focus, Pacing

# One who comes or goes is shown this long: in the midst of the talk, and before it begins.
PASSING_S, ARRIVING_S = 2.5, 7.0
JOURNEY_SIZES, LEAVES_WITHIN_S = 1.2, 6.0  # the least way to count; and how near the talk in time
SHOCK_KINDS, SHOCK_SCORE, SAME_SHOCK_S = ("strike", "kick", "fall", "collision", "mark"), 3.0, 2.0
WITNESS_SIZES, REACTION_S = 4.0, (0.8, 2.4)  # one so near is shown between these times after it
RESULT_S = 1.5  # with less time left than this, the two together are the better end


class CutawayPlanner(Pacing):
    def comings_and_goings(self, talk: Conversation, opens: int) -> Iterator[Focus]:
        """Those who walk up to a conversation, as it begins or later, and those who walk away.
        Its first wide `opens` on that frame."""
        hold, motions = self.paced(PASSING_S), self.tree.motions
        margin = self.world.count(LEAVES_WITHIN_S)
        first, last = talk.start - margin, talk.end + margin
        for actor in sorted(talk.members):
            motion, party = motions[actor], tuple(sorted(talk.members))
            others = [motions[each].place for each in party if each != actor]
            gaps = np.min([length(motion.place - each) for each in others] or np.inf, axis=0)
            for journey in motion.journeys if others else ():
                before, after = gaps[[journey[0], journey[-1]]] / motion.actor.size
                if after - before > JOURNEY_SIZES and talk.start < journey.start < last:
                    if before < COMPANY_SIZES:
                        yield self._exit(actor, journey, party)
                elif before - after > JOURNEY_SIZES and first < journey.stop < talk.end:
                    stop, frames = journey.stop, hold
                    if journey.stop < talk.start + hold:  # there is no line to miss
                        stop, frames = min(stop, opens), self.paced(ARRIVING_S)
                    if stop - (start := max(journey.start, stop - frames)) >= self.min_hold:
                        yield Focus("entrance", actor, start, stop, party)

    def _exit(self, actor: int, journey: range, party: tuple[int, ...]) -> Focus:
        stop = min(journey.stop, journey.start + self.paced(PASSING_S))
        return Focus("exit", actor, journey.start, stop, party)

    def reactions(self) -> Iterator[Focus]:
        """After each shock, the one who reacts to it, or else the nearest who stands by."""
        count, motions = self.world.count, self.tree.motions
        shocks = sorted(
            (m.event for m in self.tree.moments if m.score >= SHOCK_SCORE), key=lambda e: e.peak
        )
        shocks = [each for each in shocks if each.kind in SHOCK_KINDS]
        peaks = np.array([moment.event.peak for moment in self.tree.moments])
        for shock in shocks:
            start, stop = (shock.peak + count(seconds) for seconds in REACTION_S)
            run = [each for each in shocks if 0 <= shock.peak - each.peak < count(SAME_SHOCK_S)]
            involved = {actor for each in run for actor in each.actors}
            witness = self._witness(shock, involved)
            room = stop + self.paced(RESULT_S) <= len(self.world.frames)
            if witness < 0 and shock.kind == "fall" and room:  # the one who is left standing
                witness = self._witness(
                    shock, set(range(len(motions))) - involved | {*shock.actors}
                )
            if witness < 0 or ((peaks > shock.peak) & (peaks < stop)).any():
                continue
            for event in (leaf.event for leaf in self.tree.leaves[witness]):
                if event.kind == "react" and 0 <= event.start - shock.peak < count(SAME_SHOCK_S):
                    start, stop = max(start, event.start), max(stop, event.end)
            if stop <= len(self.world.frames) and not motions[witness].moving[start]:
                party = tuple(sorted({witness, *involved}))
                yield Focus("reaction", witness, start, stop, party, build=1)

    def _witness(self, shock: Event, involved: set[int]) -> int:
        """Someone near who has a face and stands still, or -1."""
        place, frame = self.tree.motions[shock.actors[0]].place[shock.peak], shock.peak
        gaps = {
            each.index: float(length(each.place[frame] - place)) / each.actor.size
            for each in self.tree.motions
            if each.actor.head and not (each.index in involved or each.actor.extra)
            if self.tree.interest[frame, each.index] > 0 and not each.moving[frame]
        }
        near = [actor for actor, gap in gaps.items() if gap < WITNESS_SIZES]
        return min(near, key=lambda actor: gaps[actor], default=-1)

    def exit_after(self, reaction: Focus) -> Iterator[Focus]:
        """A witness who then walks out."""
        for journey in self.tree.motions[reaction.actor].journeys:
            if 0 < journey.start - reaction.start < self.world.count(LEAVES_WITHIN_S):
                yield self._exit(reaction.actor, journey, reaction.party)
