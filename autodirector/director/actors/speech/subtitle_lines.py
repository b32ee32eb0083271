"""Gives each subtitle cue its speaker: the one that it names, or whoever's turn it is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from ....core.errors import MAX_LISTED
from ....model.actor import Actor
from ....model.marks import ActionMark
from ....model.scene_sample import SceneSample
from ....model.speech import SUBTITLES, SubtitleCue
from .speaker_names import SpeakerNames

TYPO_LIKENESS = 0.65  # a label this like a name was meant as one
NOBODY = -1  # speaks the cues of a name that fits no actor


def subtitle_lines(
    sample: SceneSample,
    actors: Sequence[Actor],
    names: Sequence[SpeakerNames],
    heard: Callable[[int, int], int | None],
) -> tuple[list[ActionMark], list[str]]:
    """A line for each cue within the frames, and warnings.

    `names` are those of people, and of things.
    `heard` gives who is otherwise known to speak on some frames.
    """
    speech, fps = sample.speech, float(sample.fps)
    source, shift = speech.cue_source, speech.first_frame - sample.frames.start
    named, strangers = _named_cues(speech.cues, names)
    cast = list(dict.fromkeys(who for _, who in named if who not in (None, NOBODY)))
    cast += [
        row for row, actor in enumerate(actors) if actor.head and row not in cast and not cast[1:]
    ]
    lines, unowned, within = [], [], 0
    last: int | None = None
    before: int | None = None
    for cue, who in named:
        start = shift + round(cue.start_s * fps)
        end = max(shift + round(cue.end_s * fps) - 1, start)
        if who is None and (who := heard(start, end)) is None:
            if not cue.new_turn or last is None:
                who = last
            elif (who := before) is None and len(others := [r for r in cast if r != last]) == 1:
                who = others[0]
        if who != last:
            last, before = who, last
        start, end = max(start, 0), min(end, len(sample.frames) - 1)
        within += start <= end
        if start <= end and who is None:
            unowned.append(cue.line)
        elif start <= end and who is not None and who != NOBODY:
            span = start, end, (start + end) // 2
            lines.append(ActionMark("talk", *span, (who,), evidence=SUBTITLES, said=cue.words))
    if not source:  # text strips, which may be anything
        return lines, []
    warnings = []
    for label, rows in list(strangers.items())[: 2 * MAX_LISTED]:
        _, nearest = max(each.nearest(label) for each in names)
        hint = f" The nearest name is '{nearest}'." * bool(nearest)
        warnings.append(
            f"{source}:{rows[0]}: '{label}' names nobody in the scene{_also(rows)}.{hint}"
        )
    if unowned:
        warnings.append(
            f"{source}:{unowned[0]}: nothing says who speaks this cue{_also(unowned)}. "
            "Start it with a name, as in 'ANNA: Hello.'"
        )
    if speech.cues and not within and not shift:
        warnings.append(
            f"{source}: its first cue is at {speech.cues[0].start_s:g} s, after the last frame. "
            "Time 0 is the scene's first frame."
        )
    return lines, warnings


def _also(rows: list[int]) -> str:
    more = ", ".join(map(str, rows[1:MAX_LISTED])) + ", ..." * (len(rows) > MAX_LISTED)
    return f" (also on line{'s' * (len(rows) > 2)} {more})" * bool(more)


def _named_cues(
    cues: Sequence[SubtitleCue], names: Sequence[SpeakerNames]
) -> tuple[list[tuple[SubtitleCue, int | None]], dict[str, list[int]]]:
    """Each cue with whom it names, and the lines of the file on which each unknown name is."""

    @cache
    def meaning(label: str, is_name: bool, is_in_file: bool) -> int | None:
        people, things = names
        if (
            row := people.find(label)
        ) is None and is_in_file:  # "[car honks]" is not the car's line
            row = things.find(label) if is_name else things.find_whole(label)
        if row is None and (is_name or people.nearest(label)[0] >= TYPO_LIKENESS):
            return NOBODY
        return row

    named, strangers = [], dict[str, list[int]]()
    for cue in cues:
        who = meaning(cue.label, cue.labelled == "name", cue.line > 0) if cue.label else None
        if who == NOBODY:
            strangers.setdefault(cue.label, []).append(cue.line)
        elif who is None and cue.label and not cue.line:
            continue  # a title
        elif who is None and cue.label and cue.written.startswith(cue.label):
            cue = replace(cue, words=cue.written)  # "Listen: it's late."
        named.append((cue, who))
    return named, strangers
