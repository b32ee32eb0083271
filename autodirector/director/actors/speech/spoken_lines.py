"""Joins all the evidence of speech into one `talk` mark for each line.

The artist's marks and a story's lines stand as they are. Then come lip sync, sound and subtitles,
each adding what those before it lack. The user's corrections are applied last.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ....core.progress import Progress, Work
from ....maths.arrays import Array, runs
from ....model.actor import Actor
from ....model.marks import ActionMark, RawMark
from ....model.scene_model import SceneModel
from ....model.scene_sample import SceneSample
from ....model.speech import CORRECTED, LIP_SYNC, MAX_PAUSE_S, SUBTITLES, SpeakerCorrection
from .lip_sync import read_lips
from .speaker_names import SpeakerNames
from .strip_lines import strip_lines
from .subtitle_lines import NOBODY, subtitle_lines

SAME_LINE_SHARE = 0.4  # of a line, that a better source has the same speaker for
RIVAL_LIKENESS = 0.6  # overlap over union, from which two sources differ on who says one line
MARKER_SLACK_S = 0.5  # from a marker to the start of the line that it is for
CORRECTED_LIKENESS = 0.3  # a correction still fits a line that has moved this much


def still_speakers(sample: SceneSample) -> list[str]:
    """The objects that speak, and so are actors even if they never move."""
    speech, items, fps = sample.speech, sample.items, float(sample.fps)
    if not (speech.shape_keys or speech.strips or speech.cues):
        return []
    rigs = {row: [item.name] for row, item in enumerate(items) if item.bones}
    tops = {row: [item.name] for row, item in enumerate(items) if item.parent < 0}
    rig_names, top_names = SpeakerNames(rigs), SpeakerNames(tops if speech.cues else {})
    found = [rig_names.find(n, has_line_number=True) for s in speech.strips for n in s.names]
    for label, how in {(cue.label, cue.labelled) for cue in speech.cues if cue.label}:
        row = rig_names.find(label)
        found.append(top_names.find_whole(label) if row is None and how == "name" else row)
    keyed = {key.item for key in speech.shape_keys}
    for rig in {item.parent for item in items if item.name in keyed} & rigs.keys():
        members = [rig, *(row for row, item in enumerate(items) if item.parent == rig)]
        if (bones := items[rig].bones) and not np.ptp(bones.poses, axis=0).any():
            keys = [k for k in speech.shape_keys if any(k.item == items[m].name for m in members)]
            found += [rig] * bool(read_lips(items, members, keys, len(sample.frames), fps).spoken)
    return [items[row].name for row in sorted({row for row in found if row is not None})]


def with_spoken_lines(
    world: SceneModel, sample: SceneSample, members: Sequence[Sequence[int]]
) -> Work[SceneModel]:
    """The world with a mark for each line, and warnings. `members` are each actor's items."""
    actors, speech = world.actors, sample.speech
    talks = [mark for mark in world.marks if mark.kind == "talk"]
    by_hand, sounded = [m for m in talks if not m.evidence], [m for m in talks if m.evidence]
    lips = yield from _lip_lines(sample, actors, members)
    names = _speaker_names(actors) if speech.cues or speech.strips else []
    stated, _ = subtitle_lines(sample, actors, names, lambda start, end: NOBODY)  # by name
    slack = world.count(MARKER_SLACK_S)
    sure = [_over(m, m.start, min(m.end, m.start + slack)) if m.open_ended else m for m in by_hand]
    known = _speaking(world, [*sure, *lips, *sounded, *stated])
    from_strips, warnings = strip_lines(speech.strips, actors, names, known)
    sounded += from_strips
    measured = _speaking(world, [*sure, *lips, *sounded])
    cues, faults = subtitle_lines(sample, actors, names, lambda a, b: _main_speaker(measured, a, b))
    sources = [_bridged(world, each) for each in (lips, sounded, cues)]
    lines = [_fitted(world, mark, sources) for mark in by_hand]
    for source in (*sources[:2], cues):
        lines += _new_lines(world, source, lines)
    lines = _with_words(lines, cues)
    lines = [m for m in lines if not m.evidence] + _bridged(world, (m for m in lines if m.evidence))
    for correction in speech.corrections:
        lines = _corrected(world, lines, correction)
    marks = [mark for mark in world.marks if mark.kind != "talk"] + lines
    marks.sort(key=lambda mark: (mark.start, mark.kind, mark.actors))
    return replace(world, marks=tuple(marks), warnings=(*world.warnings, *warnings, *faults))


def with_lines_as_marks(sample: SceneSample, world: SceneModel) -> SceneSample:
    """The sample with the lines that were found, for a live director, which finds actors anew."""
    lines = (
        RawMark(
            *("", mark.start, mark.end, mark.peak, "talk", (world.actors[mark.actors[0]].name,)),
            evidence=mark.evidence,
        )
        for mark in world.marks
        if mark.evidence
    )
    return replace(sample, marks=(*(mark for mark in sample.marks if not mark.evidence), *lines))


def _speaker_names(actors: Sequence[Actor]) -> list[SpeakerNames]:
    """Those with a head come first, so that "Anna" is not her phone."""
    people = {row: (a.name, *a.parts) for row, a in enumerate(actors) if a.head}
    things = {row: (a.name,) for row, a in enumerate(actors) if not a.head}
    return [SpeakerNames(people), SpeakerNames(things)]


def _lip_lines(
    sample: SceneSample, actors: Sequence[Actor], members: Sequence[Sequence[int]]
) -> Work[list[ActionMark]]:
    mouths, frames, fps = {}, len(sample.frames), float(sample.fps)
    for row, (actor, own) in enumerate(zip(actors, members, strict=True)):
        keys = [key for key in sample.speech.shape_keys if key.item in actor.parts]
        if keys or actor.head:
            yield Progress("Finding who speaks", 1)
            mouths[row] = read_lips(sample.items, own, keys, frames, fps)
    has_lip_sync = any(mouth.is_fluent for mouth in mouths.values())
    return [
        _over(ActionMark("talk", 0, 0, 0, (row,), evidence=LIP_SYNC), span[0], span[-1])
        for row, mouth in mouths.items()
        if mouth.is_fluent or (has_lip_sync and mouth.is_sure)
        for span in mouth.spoken
        if actors[row].present[span.start : span.stop].any()
    ]


def _over(line: ActionMark, start: int, end: int) -> ActionMark:
    return replace(line, start=start, end=end, peak=(start + end) // 2)


def _speaking(world: SceneModel, lines: Iterable[ActionMark]) -> Array:
    """[actor, frame]: who speaks."""
    speaking = np.zeros((len(world.actors), len(world.frames)), bool)
    for line in lines:
        speaking[line.actors[0], line.start : line.end + 1] = True
    return speaking


def _main_speaker(speaking: Array, start: int, end: int) -> int | None:
    counts = speaking[:, max(start, 0) : max(end + 1, 0)].sum(axis=1)
    is_heard = counts.max(initial=0) >= SAME_LINE_SHARE * (end + 1 - start)
    return int(counts.argmax()) if is_heard else None


def _spans(lines: Iterable[ActionMark]) -> Array:
    """[start and end, line]."""
    return np.array([(line.start, line.end) for line in lines]).reshape(-1, 2).T


def _likeness(spans: Array, start: int, end: int) -> Array:
    """[line]: its overlap with these frames, over their union."""
    starts, ends = spans
    shared = np.minimum(ends, end) + 1 - np.maximum(starts, start)
    result: Array = shared / (np.maximum(ends, end) + 1 - np.minimum(starts, start))
    return result


def _bridged(world: SceneModel, lines: Iterable[ActionMark]) -> list[ActionMark]:
    """With each speaker's lines joined across short pauses."""
    joined: list[ActionMark] = []
    for line in sorted(lines, key=lambda line: (line.actors[0], line.start)):
        last = joined[-1] if joined and joined[-1].actors[0] == line.actors[0] else None
        if last and line.start - last.end - 1 < world.count(MAX_PAUSE_S):
            whole = _over(last, last.start, max(last.end, line.end))
            joined[-1] = replace(whole, said=f"{last.said} {line.said}".strip())
        else:
            joined.append(line)
    return joined


def _fitted(world: SceneModel, mark: ActionMark, sources: list[list[ActionMark]]) -> ActionMark:
    """A marker has no end of its own, so it takes that of the line on which it stands."""
    if not mark.open_ended:
        return mark
    slack = world.count(MARKER_SLACK_S)
    for source in sources:
        if under := [line for line in source if line.start - slack <= mark.start < line.end]:
            line = min(
                under, key=lambda m: (m.actors[0] != mark.actors[0], abs(m.start - mark.start))
            )
            turns = (m.start - 1 for m in world.marks if m.kind == "talk" and m.open_ended)
            return _over(mark, mark.start, min([line.end, *(t for t in turns if t >= mark.start)]))
    return mark


def _new_lines(
    world: SceneModel, source: list[ActionMark], lines: list[ActionMark]
) -> list[ActionMark]:
    """What a source adds to the `lines` of better ones."""
    speaking, own = _speaking(world, lines), _speaking(world, source)
    marked = _speaking(world, (line for line in lines if not line.evidence)).any(axis=0)
    # A line that this source has too, for the same speaker, is no rival to another of its lines.
    rivals = _spans(
        m for m in lines if own[m.actors[0], m.start : m.end + 1].mean() < SAME_LINE_SHARE
    )
    middles, new = _speaking(world, (_over(m, m.peak, m.peak) for m in lines)), []
    for line in source:
        span = slice(line.start, line.end + 1)
        taken = speaking[line.actors[0], span]
        # A cue stays up for longer than it takes to say.
        has_middle = line.evidence == SUBTITLES and middles[line.actors[0], span].any()
        is_known = taken.mean() >= SAME_LINE_SHARE or has_middle
        if is_known or (_likeness(rivals, line.start, line.end) >= RIVAL_LIKENESS).any():
            continue
        if marked[span].mean() > 1 - SAME_LINE_SHARE:
            taken = taken | marked[span]
        shortest = world.count(MAX_PAUSE_S) if taken.any() else 1
        for part in runs(~taken, shortest=shortest):
            new.append(replace(_over(line, line.start + part[0], line.start + part[-1]), said=""))
    return new


def _with_words(lines: list[ActionMark], cues: list[ActionMark]) -> list[ActionMark]:
    """Each cue's words go to the line that it overlaps most: its speaker's own, if there is one."""
    lines = sorted(lines, key=lambda line: not line.action)  # a story's line before its own keys
    spans, speakers = _spans(lines), np.array([line.actors[0] for line in lines])
    for cue in cues if lines else ():
        likeness = _likeness(spans, cue.start, cue.end)
        best = int((likeness + (likeness > 0) * (speakers == cue.actors[0])).argmax())
        if likeness[best] > 0:
            lines[best] = replace(lines[best], said=f"{lines[best].said} {cue.said}".strip())
    return lines


def _corrected(
    world: SceneModel, lines: list[ActionMark], correction: SpeakerCorrection
) -> list[ActionMark]:
    rows = {name: row for row, a in enumerate(world.actors) for name in (*a.parts, a.name)}
    own = [line for line in lines if line.evidence and line.actors[0] == rows.get(correction.was)]
    first, last = world.frames.start, len(world.frames) - 1
    span = max(correction.start - first, 0), min(correction.end - first, last)
    if not own or span[0] > span[1] or (correction.now and correction.now not in rows):
        return lines
    likeness = _likeness(_spans(own), *span)
    if likeness.max() < CORRECTED_LIKENESS:
        return lines
    wrong = own[int(likeness.argmax())]
    right = (
        [replace(wrong, actors=(rows[correction.now],), evidence=CORRECTED)]
        if correction.now
        else []
    )
    return [line for line in lines if line is not wrong] + right
