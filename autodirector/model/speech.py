"""What a scene holds about who speaks when. Frames count from 0, and ends are included."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..maths.arrays import Array

MAX_PAUSE_S = 0.5  # within one line
MIN_LINE_S = 0.1
# What tells of a line that the artist has not marked, the most trusted first.
LIP_SYNC, SOUND, SUBTITLES = "lip sync", "sound", "subtitles"
CORRECTED = "correction"


@dataclass(frozen=True, eq=False)
class SampledShapeKey:
    """A shape key whose value comes and goes. Lengths are in its object's space."""

    item: str
    name: str
    values: Array  # [frame]
    centre: Array | None  # [3]: of what it moves, if it moves anything
    travel: float  # how far that goes at a value of 1


@dataclass(frozen=True)
class VoiceStrip:
    """A sound strip with speech in it."""

    names: tuple[str, ...]  # its own, its file's, its channel's and its metas', in that order
    channel: str  # as a message names it
    spoken: tuple[range, ...]
    is_unread: bool = False  # its file is missing or damaged, so only a name makes it speech


@dataclass(frozen=True)
class SubtitleCue:
    """What one person says in a cue. Times are seconds from the scene's first frame."""

    start_s: float
    end_s: float
    words: str
    line: int = 0  # in the file
    label: str = ""  # what stands before the words, and may be a name
    # "name": the label is surely one. "maybe": it is, if it fits someone.
    labelled: Literal["", "name", "maybe"] = ""
    new_turn: bool = False  # a dash says that someone else speaks
    written: str = ""  # with the label


@dataclass(frozen=True)
class SpeakerCorrection:
    """The user's word that the line on these scene frames is another actor's, or nobody's."""

    start: int
    end: int
    was: str
    now: str


@dataclass(frozen=True, eq=False)
class SpeechEvidence:
    shape_keys: tuple[SampledShapeKey, ...] = ()
    strips: tuple[VoiceStrip, ...] = ()
    cues: tuple[SubtitleCue, ...] = ()
    cue_source: str = ""  # their file's name, for messages
    first_frame: int = 0  # the scene frame on which their time is 0
    corrections: tuple[SpeakerCorrection, ...] = ()
