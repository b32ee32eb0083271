"""Finds the actors that the artist's notes are about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length
from ...model.actor import Actor
from ...model.events import LASTING_KINDS
from ...model.marks import FREE_TEXT_PREFIX, ActionMark, RawMark, find_event_kinds, split_words
from ...model.scene_sample import SceneSample

LONGEST_STATE_S = 4.0  # a marker has no end of its own
EARSHOT = 1.2  # in body sizes, from a loose speaker to the head that it speaks for
PAIRED = frozenset({"meet", "face", "gesture", "follow", "overtake"})
DONE_TO = frozenset({"launch", "pass"})  # the thing that flies comes first in these


def assign_marks(
    sample: SceneSample, cast: Sequence[tuple[Sequence[int], Actor]], units_per_metre: float
) -> tuple[ActionMark, ...]:
    """`cast` gives each actor with its members among the sample's items."""
    if not sample.marks:
        return ()
    actors = [actor for _, actor in cast]
    owners = {sample.items[m].name: row for row, (members, _) in enumerate(cast) for m in members}
    owners |= {actor.name: row for row, actor in enumerate(actors)}
    names = _spoken_names(owners, actors)
    marks, markers = [], []
    for note in sample.marks:
        if not note.kind:
            markers += _from_words(note, names, actors)
            continue
        found = [owners[name] for name in note.owners if name in owners]
        if note.place is not None:
            found = _voiced(found, actors, np.array(note.place) / units_per_metre, note.peak)
        marks += [
            ActionMark(note.kind, note.start, note.end, note.peak, (a,), note.words)
            for a in found[:1]
        ]
    longest = round(LONGEST_STATE_S * sample.fps)
    marks += [_with_end(mark, markers, longest, len(sample.frames)) for mark in markers]
    whole = (_with_partner(mark, actors) for mark in marks)
    return tuple(sorted(filter(None, whole), key=lambda mark: (mark.start, mark.kind, mark.actors)))


def _voiced(owners: list[int], actors: list[Actor], place: Array, frame: int) -> list[int]:
    """A sound is speech only on or by a character: music and engines are not."""
    if owners:
        return owners if actors[owners[0]].head else []
    return [
        row
        for row in _nearest(actors, place, frame)
        if actors[row].head and length(actors[row].eye[frame] - place) < EARSHOT * actors[row].size
    ]


def _spoken_names(owners: Mapping[str, int], actors: list[Actor]) -> dict[tuple[str, ...], int]:
    """Its own name stands for an actor, and so does its rig's or its mesh's, if not a verb."""
    parts = {tuple(split_words(name)): row for name, row in owners.items()}
    names = {words: row for words, row in parts.items() if not find_event_kinds(list(words))}
    names |= {tuple(split_words(actor.name)): row for row, actor in enumerate(actors)}
    return {words: row for words, row in names.items() if words}


def _from_words(
    note: RawMark, names: Mapping[tuple[str, ...], int], actors: list[Actor]
) -> list[ActionMark]:
    words, named = split_words(note.words), dict[int, int]()  # actors, by the number of their word
    for at in range(len(words)):
        # The longest name wins, so that "Actor.001" is not taken for "Actor".
        stop = next((n for n in range(len(words), at, -1) if tuple(words[at:n]) in names), None)
        if stop:
            named[at] = names[tuple(words[at:stop])]
            words[at:stop] = [""] * (stop - at)
    verbs, text = find_event_kinds(words), note.words.strip()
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
        if kind in DONE_TO:
            involved.sort(key=lambda row: not actors[row].is_prop)
    return [ActionMark(kind, note.start, note.end, note.peak, tuple(involved), text)]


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
    return replace(mark, end=end, peak=(mark.start + end) // 2)


def _with_partner(mark: ActionMark, actors: list[Actor]) -> ActionMark | None:
    """Some things take exactly two. If only one is named, the other is the nearest."""
    if mark.kind not in PAIRED and mark.kind != "talk":
        return mark
    pair, first = mark.actors[:2], mark.actors[0]
    if len(pair) == 1 and mark.kind in PAIRED:
        pair += tuple(_nearest(actors, actors[first].core[mark.peak], mark.peak, first))
        if len(pair) == 1:
            return None
    return replace(mark, actors=pair)


def _nearest(actors: list[Actor], place: Array, frame: int, but: int = -1) -> list[int]:
    """The nearest character, or else the nearest actor of any kind, or none."""
    ranks = [
        (actor.head is None, float(length(actor.eye[frame] - place)), row)
        for row, actor in enumerate(actors)
        if row != but and actor.present[frame]
    ]
    return [row for _, _, row in sorted(ranks)[:1]]
