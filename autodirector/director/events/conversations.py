"""Groups spoken lines into turns and conversations, and finds whom each line is said to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...maths.arrays import degrees_between, flat, from_bearing, length
from ...model.events import SPEECH_KINDS, Event
from ..actors.motion import ActorMotion
from .detectors.context import DetectionContext

SAME_TURN_S, SAME_CONVERSATION_S = 1.0, 12.0  # the longest silence within each
EARSHOT_SIZES, COMPANY_SIZES = 5.0, 1.5  # to answer someone; and to be taken for a silent listener
MIN_SPOKEN_S, MIN_GESTURED_S = 1.5, 4.0  # less than these is a cry, or a handshake
LOOKS_AT_DEG, SINGLED_OUT_DEG = 30, 20  # the second is the margin over anyone else


@dataclass(frozen=True)
class Turn:
    """One speaker's lines, joined over short pauses. Frames are inclusive."""

    speaker: int
    start: int
    end: int
    listener: int = -1  # if it is known
    pauses: tuple[int, ...] = ()  # the middle of each


@dataclass(eq=False)
class Conversation:
    """The members include those who only listen, and the turns are in order of their start."""

    members: set[int] = field(default_factory=set)
    turns: list[Turn] = field(default_factory=list)
    end: int = 0
    remote: bool = False  # each speaker is alone, as on the telephone

    @property
    def start(self) -> int:
        return self.turns[0].start


def find_conversations(motions: list[ActorMotion], events: Sequence[Event]) -> list[Conversation]:
    """The exchanges that are long enough to be filmed as dialogue."""
    count, speakers = motions[0].world.count, {e.actors[0] for e in events if e.kind == "talk"}
    return [
        each
        for each in _exchanges(motions, events)
        if sum(turn.end + 1 - turn.start for turn in each.turns)
        >= count(MIN_SPOKEN_S if each.members & speakers else MIN_GESTURED_S)
    ]


def _exchanges(motions: list[ActorMotion], events: Sequence[Event]) -> list[Conversation]:
    """A turn joins a conversation whose members the speaker faces or addresses. One who faces
    nobody joins the nearest in earshot, or if there is none, others who speak alone."""
    world, faces = motions[0].world, defaultdict[int, list[Event]](list)
    for event in (event for event in events if event.kind == "face"):
        for actor in event.actors:
            faces[actor].append(event)
    lines = [event for event in events if event.kind in SPEECH_KINDS]
    found, current = list[Conversation](), list[Conversation]()
    for turn in _turns(lines, world.count(SAME_TURN_S)):
        current = [c for c in current if turn.start - c.end <= world.count(SAME_CONVERSATION_S)]
        faced = (f for f in faces[turn.speaker] if f.start <= turn.end and turn.start <= f.end)
        company = {turn.speaker, turn.listener, *(a for f in faced for a in f.actors)} - {-1}
        joined = [each for each in current if each.members & company]
        if not joined and len(company) == 1:
            near = _within(motions, turn, EARSHOT_SIZES)
            joined = [each for actor in near for each in current if actor in each.members]
            joined += [c for c in current if c.remote and not near]
        if not joined:
            joined = [Conversation(remote=not _within(motions, turn, EARSHOT_SIZES))]
            found += joined
            current += joined
        joined[0].turns.append(turn)
        joined[0].members |= company
        joined[0].end = max(joined[0].end, turn.end)
    for each in (each for each in found if len(each.members) == 1):
        each.members |= set(_within(motions, each.turns[0], COMPANY_SIZES))
    return found


def _turns(lines: list[Event], max_pause: int) -> list[Turn]:
    by_speaker = defaultdict[int, list[Turn]](list)
    for line in sorted(lines, key=lambda line: line.start):
        turn = Turn(line.actors[0], line.start, line.end, (*line.actors, -1)[1])
        own = by_speaker[turn.speaker]
        if own and turn.start - own[-1].end < max_pause and turn.listener == own[-1].listener:
            last = own.pop()
            pauses = (*last.pauses, (last.end + turn.start) // 2)
            turn = replace(last, end=max(last.end, turn.end), pauses=pauses)
        own.append(turn)
    return sorted((t for own in by_speaker.values() for t in own), key=lambda t: (t.start, -t.end))


def _within(motions: list[ActorMotion], turn: Turn, sizes: float) -> list[int]:
    """The characters near a speaker in the middle of a turn, the nearest first."""
    speaker, frame = motions[turn.speaker], (turn.start + turn.end) // 2
    gaps = {
        other.index: float(length(other.place[frame] - speaker.place[frame]))
        for other in motions
        if other is not speaker and not other.actor.extra and other.actor.present[frame]
    }
    near = (index for index, gap in gaps.items() if gap < sizes * speaker.actor.size)
    alike = (i for i in near if bool(motions[i].actor.head) == bool(speaker.actor.head))
    return sorted(alike, key=lambda index: gaps[index])


def with_listeners(context: DetectionContext) -> list[Event]:
    """Each line with the one whom it is said to, where that is plain."""
    members: dict[int, list[Conversation]] = defaultdict(list)
    for conversation in _exchanges(context.motions, context.events):
        for actor in conversation.members:
            members[actor].append(conversation)

    def addressed(line: Event) -> Iterator[int]:
        for each in members[line.actors[0]]:
            others = each.members - {line.actors[0]}
            if each.start <= line.peak <= each.end and others and not each.remote:
                yield from _singled_out(context.motions, line, sorted(others))
                return

    return [
        replace(e, actors=(*e.actors, *addressed(e)))
        if (e.kind, len(e.actors)) == ("talk", 1)
        else e
        for e in context.events
    ]


def _singled_out(motions: list[ActorMotion], line: Event, others: list[int]) -> list[int]:
    """The only other, or one to whom the speaker has turned. Whoever happens to sit opposite is
    not spoken to for that."""
    speaker, during = motions[line.actors[0]], slice(line.start, line.end + 1)
    if len(others) == 1 or not speaker.actor.head:
        return others * (len(others) == 1)
    ways = np.array([flat(motions[each].place[during] - speaker.place[during]) for each in others])
    gazes = from_bearing(speaker.actor.gaze)
    off = np.median(degrees_between(gazes[during], ways), axis=1)
    first, second = np.argsort(off)[:2]
    turned = np.percentile(degrees_between(gazes, gazes[line.peak]), 90) > SINGLED_OUT_DEG
    plain = off[first] < LOOKS_AT_DEG and off[second] - off[first] > SINGLED_OUT_DEG
    return [others[first]] * bool(plain and turned)
