"""Gives each sound strip of speech its speaker: by its names, or by the channel that it is on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....maths.arrays import Array, length
from ....model.actor import Actor
from ....model.marks import ActionMark
from ....model.speech import SOUND, VoiceStrip
from .speaker_names import SpeakerNames

# A channel is someone's if it sounds for this share of their known speech, and this of the rest's.
MIN_OWN_SHARE, MAX_OTHERS_SHARE = 0.6, 0.3
MIN_KNOWN_FRAMES = 6
MIN_GESTURE_LIKENESS, GESTURE_LEAD = 0.3, 0.25  # correlations of hands with a channel's speech


def strip_lines(
    strips: Sequence[VoiceStrip],
    actors: Sequence[Actor],
    names: Sequence[SpeakerNames],
    known: Array,
) -> tuple[list[ActionMark], list[str]]:
    """The lines of the strips, and warnings. `known` [actor, frame] is who else says who speaks."""
    strips = [s for s in strips if not s.is_unread or _named_speaker(s, names) is not None]
    speakers = [_named_speaker(strip, names) for strip in strips]
    channels: dict[str, list[int]] = {}
    for number, strip in enumerate(strips):
        channels.setdefault(strip.channel, []).append(number)
    heard = {name: np.zeros(known.shape[1], bool) for name in channels}
    for strip in strips:
        for span in strip.spoken:
            heard[strip.channel][span.start : span.stop] = True
    owners, unclaimed = dict[str, int](), []
    for name, numbers in channels.items():
        named = {who for number in numbers if (who := speakers[number]) is not None}
        if len(named) == 1:
            owners[name] = named.pop()
        elif not named and (who := _known_speaker(heard[name], known)) is not None:
            owners[name] = who
        elif not named and known.any(axis=0)[heard[name]].mean() < 1 / 2:
            unclaimed.append(name)
    people = [row for row, actor in enumerate(actors) if actor.head]
    if len(channels) == 1:  # everyone's lines may be on it
        owners = {}
    else:
        free = [row for row in people if row not in (*owners.values(), *speakers)]
        for name in unclaimed:
            if (who := _gesturing_speaker(heard[name], actors, free)) is not None:
                owners[name] = who
                free.remove(who)
        unclaimed = [name for name in unclaimed if name not in owners]
        if len(unclaimed) == len(free) == 1 and owners and not known[free[0]].any():
            owners[unclaimed.pop()] = free[0]
    lines = [
        ActionMark("talk", span[0], span[-1], span[len(span) // 2], (who,), evidence=SOUND)
        for strip, named_for in zip(strips, speakers, strict=True)
        if (who := owners.get(strip.channel) if named_for is None else named_for) is not None
        for span in strip.spoken
    ]
    warnings = []
    if unread := [strip.names[0] for strip in strips if strip.is_unread]:
        more = f" and {len(unread) - 1} more" * bool(unread[1:])
        warnings.append(
            f"The sound of the strip '{unread[0]}'{more} cannot be read. "
            "Such a strip counts as speech from end to end."
        )
    if unclaimed and people[1:]:
        warnings.append(
            f"Nothing says whose speech is on the sequencer's {', '.join(unclaimed)}. "
            "Name each strip or channel for its speaker, or give subtitles."
        )
    return lines, warnings


def _named_speaker(strip: VoiceStrip, names: Sequence[SpeakerNames]) -> int | None:
    found = (each.find(name, has_line_number=True) for each in names for name in strip.names)
    return next((who for who in found if who is not None), None)


def _known_speaker(heard: Array, known: Array) -> int | None:
    """The one who, by other evidence, speaks when the channel does."""
    shared = known[:, heard].sum(axis=1)
    if shared.max(initial=0) < MIN_KNOWN_FRAMES:
        return None
    who = int(shared.argmax())
    others = known.any(axis=0) & ~known[who]
    is_mixed = others.any() and heard[others].mean() > MAX_OTHERS_SHARE
    return who if heard[known[who]].mean() >= MIN_OWN_SHARE and not is_mixed else None


def _gesturing_speaker(heard: Array, actors: Sequence[Actor], free: list[int]) -> int | None:
    """The one whose hands clearly move when the channel speaks, and rest when it does not."""
    ranked = [(0.0, -1), (0.0, -1)]
    for row in free:
        if (limbs := actors[row].limbs) and heard[1:].std():
            stir = length(np.diff(limbs.hands - limbs.chest[:, None], axis=0)).sum(axis=1)
            if stir.std() > 1e-6:
                ranked.append((float(np.corrcoef(stir, heard[1:])[0, 1]), row))
    (second, _), (best, who) = sorted(ranked)[-2:]
    return who if best >= max(MIN_GESTURE_LIKENESS, second + GESTURE_LEAD) else None
