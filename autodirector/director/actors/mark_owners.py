"""Works out which actors the artist's markers, keyed properties, sounds and stories are about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length
from ...model.actor import Actor
from ...model.events import LASTING_KINDS
from ...model.marks import FREE_TEXT_PREFIX, ActionMark, RawMark, find_event_kinds, split_words
from ...model.scene_sample import SceneSample

MAX_STATE_S = 4.0  # a marker has no end of its own
SPEAKER_SIZES = 1.2  # from a loose speaker to the head that it speaks for
PAIRED_KINDS = frozenset({"meet", "face", "gesture", "follow", "overtake"})
PROP_FIRST_KINDS = frozenset({"launch", "pass"})  # the thing that flies comes first in these


def assign_marks(
    sample: SceneSample, cast: Sequence[tuple[Sequence[int], Actor]], units_per_metre: float
) -> tuple[ActionMark, ...]:
    """`cast` gives each actor with its members among the sample's items."""
    if not sample.marks:
        return ()
    actors = [actor for _, actor in cast]
    owners = {sample.items[m].name: row for row, (members, _) in enumerate(cast) for m in members}
    owners |= {actor.name: row for row, actor in enumerate(actors)}
    names = _actors_by_words(owners, actors)
    marks, markers = [], []
    for raw in sample.marks:
        if not raw.kind:
            markers += _parse_marker(raw, names, actors)
            continue
        found = [owners[name] for name in raw.owners if name in owners]
        if raw.place is not None:
            found = _speakers(found, actors, np.array(raw.place) / units_per_metre, raw.peak)
        if found:
            others = (owners[name] for name in raw.others if name in owners)
            who, span = tuple(dict.fromkeys((found[0], *others))), (raw.start, raw.end, raw.peak)
            mark = ActionMark(raw.kind, *span, who, raw.words, raw.action, raw.strength)
            marks.append(replace(mark, evidence=raw.evidence))
    longest = round(MAX_STATE_S * sample.fps)
    marks += [_with_end(mark, markers, longest, len(sample.frames)) for mark in markers]
    whole = (_with_partner(mark, actors) for mark in marks)
    return tuple(sorted(filter(None, whole), key=lambda mark: (mark.start, mark.kind, mark.actors)))


def _speakers(owners: list[int], actors: list[Actor], place: Array, frame: int) -> list[int]:
    """A sound is speech only on or near an actor with a head: music and engines are not."""
    if owners:
        return owners if actors[owners[0]].head else []
    return [
        row
        for row in _nearest(actors, place, frame)
        if actors[row].head
        and length(actors[row].eye[frame] - place) < SPEAKER_SIZES * actors[row].size
    ]


def _actors_by_words(owners: Mapping[str, int], actors: list[Actor]) -> dict[tuple[str, ...], int]:
    """Its own name stands for an actor, and so does its rig's or its mesh's, if not a verb."""
    parts = {tuple(split_words(name)): row for name, row in owners.items()}
    names = {words: row for words, row in parts.items() if not find_event_kinds(list(words))}
    names |= {tuple(split_words(actor.name)): row for row, actor in enumerate(actors)}
    return {words: row for words, row in names.items() if words}


def _parse_marker(
    raw: RawMark, names: Mapping[tuple[str, ...], int], actors: list[Actor]
) -> list[ActionMark]:
    """The mark that a marker's name states, such as "Anna punches Ben", if it states one."""
    words, named = split_words(raw.words), dict[int, int]()  # actors, by the number of their word
    for at in range(len(words)):
        # The longest name wins, so that "Actor.001" is not taken for "Actor".
        stop = next((n for n in range(len(words), at, -1) if tuple(words[at:n]) in names), None)
        if stop:
            named[at] = names[tuple(words[at:stop])]
            words[at:stop] = [""] * (stop - at)
    verbs, text = find_event_kinds(words), raw.words.strip()
    free = text.startswith(FREE_TEXT_PREFIX)
    if not named or not (free or verbs):
        return []
    involved = list(dict.fromkeys(named.values()))
    if free:
        kind, text = "mark", text.removeprefix(FREE_TEXT_PREFIX).strip()
    else:
        at, kind = verbs[0]
        if kind == "start" and verbs[1:]:  # "Anna starts talking"
            at, kind = verbs[1]
        if "by" in words[at + 1 : at + 3] and min(named) < at:  # "Ben is struck by Anna"
            involved[:2] = involved[1::-1]
        if kind in PROP_FIRST_KINDS:
            involved.sort(key=lambda row: not actors[row].is_prop)
    return [ActionMark(kind, raw.start, raw.end, raw.peak, tuple(involved), text)]


def _with_end(mark: ActionMark, markers: list[ActionMark], longest: int, frames: int) -> ActionMark:
    """A state lasts until its actor's next marker, and talk also until someone else's turn."""
    if mark.kind not in LASTING_KINDS:
        return mark
    stops = [
        other.start
        for other in markers
        if other.start > mark.start
        and (other.actors[0] == mark.actors[0] or other.kind == mark.kind == "talk")
    ]
    end = min(mark.start + longest, frames, *stops) - 1
    return replace(mark, end=end, peak=(mark.start + end) // 2, open_ended=True)


def _with_partner(mark: ActionMark, actors: list[Actor]) -> ActionMark | None:
    """Some things take exactly two. If only one is named, the other is the nearest."""
    if mark.kind not in PAIRED_KINDS and mark.kind != "talk":
        return mark
    pair, first = mark.actors[:2], mark.actors[0]
    if len(pair) == 1 and mark.kind in PAIRED_KINDS:
        pair += tuple(_nearest(actors, actors[first].core[mark.peak], mark.peak, first))
        if len(pair) == 1:
            return None
    return replace(mark, actors=pair)


def _nearest(actors: list[Actor], place: Array, frame: int, but: int = -1) -> list[int]:
    """The nearest actor with a head, or else the nearest actor of any kind, or none."""
    ranks = [
        (actor.head is None, float(length(actor.eye[frame] - place)), row)
        for row, actor in enumerate(actors)
        if row != but and actor.present[frame]
    ]
    return [row for _, _, row in sorted(ranks)[:1]]
