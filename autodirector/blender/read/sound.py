"""Reads sound: the speech of speaker objects and of sequencer strips, and the beats of music."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...core.progress import Progress, Work
from ...director.actors.speech.speaker_names import name_words
from ...director.actors.speech.voices import HOP_S, find_speech
from ...director.events.music_beats import find_beats
from ...formats.subtitles import strip_cues
from ...maths.arrays import Array, runs
from ...model.marks import split_words
from ...model.scene_model import Music
from ...model.speech import MAX_PAUSE_S, MIN_LINE_S, SubtitleCue, VoiceStrip
from ...model.time_stretch import TimeStretch
from ..compat import is_retimed, strip_frames, strip_source_start, strips_in, strips_of
from ..fcurves import curves_of
from ..timing import frame_rate, time_stretch_of
from .sound_samples import SAMPLE_HZ, decode_sound

SILENT_VOLUME = 1e-3
CONTEXT_S = 2.0  # heard either side of what plays, since a scrap of a word is hard to tell
# A sound or a channel with one of these in its name is not listened to.
NOT_SPEECH = frozenset(
    split_words(
        "footstep footsteps foley sfx music bgm amb ambience ambiance ambient atmos roomtone"
    )
)


@dataclass(frozen=True)
class _HeardStrip:
    strip: Any
    frames: range  # within its metas, and the frames that are read
    channel: str
    names: tuple[str, ...]  # of its channel, and of its metas and theirs


def spoken_lines(speaker: Any, fps: float, frames: range, stretch: TimeStretch) -> list[range]:
    """The ranges of scene frames in which a speaker object speaks. One file may hold many lines."""
    data, animation = speaker.data, speaker.animation_data
    tracks = [track for track in animation.nla_tracks if not track.mute] if animation else []
    strips = [s for track in tracks for s in track.strips if s.type == "SOUND" and not s.mute]
    strips = [strip for strip in strips if strip.frame_start < frames.stop]
    if not strips or not data.sound or data.muted or _is_no_speech(speaker.name, data.sound.name):
        return []
    at = np.array(frames)
    # Blender plays the whole sound from a strip's start, however long the strip is.
    seconds = np.array([(at - round(strip.frame_start)) * data.pitch / fps for strip in strips])
    heard = _speech_at(data.sound, seconds, data.pitch / fps)
    if heard is None:
        heard = np.array([(at >= strip.frame_start) & (at < strip.frame_end) for strip in strips])
    return _lines(heard.any(axis=0) & _is_up(data, curves_of(data), frames, stretch), frames, fps)


def voice_strips(scene: Any, frames: range) -> Work[tuple[VoiceStrip, ...]]:
    """The sequencer's strips that have speech on these scene frames, or cannot be read."""
    fps, stretch, found = frame_rate(scene), time_stretch_of(scene), []
    faders = [curve for curve in curves_of(scene) if curve.data_path.endswith(".volume")]
    for each in _heard_strips(scene.sequence_editor, frames):
        strip = each.strip
        if strip.type != "SOUND" or not strip.sound:
            continue
        names = strip.name, PureWindowsPath(strip.sound.filepath).stem, *each.names
        if _is_no_speech(*names):
            continue
        yield Progress("Listening for speech", 1)
        seconds = (np.array(each.frames) - strip_source_start(strip)) / fps - strip.sound_offset
        heard = _speech_at(strip.sound, seconds, 1 / fps)
        is_unread = heard is None
        if heard is None or (is_retimed(strip) and heard.any()):
            heard = np.ones(len(each.frames), bool)  # where in it the words fall is not known
        heard &= _is_up(strip, faders, each.frames, stretch)
        rows = range(each.frames.start - frames.start, each.frames.stop - frames.start)
        if lines := _lines(heard, rows, fps):
            found.append(VoiceStrip(names, each.channel, tuple(lines), is_unread))
    return tuple(found)


def text_strip_cues(scene: Any, frames: range) -> tuple[SubtitleCue, ...]:
    """The text strips that start with what may be a name, timed from the scene's first frame."""
    fps, cues = frame_rate(scene), []
    for each in _heard_strips(scene.sequence_editor, frames):
        if each.strip.type == "TEXT":
            ends = each.frames.start, each.frames.stop
            cues += strip_cues(each.strip.text, *((end - scene.frame_start) / fps for end in ends))
    return tuple(sorted(cues, key=lambda cue: cue.start_s))


def _heard_strips(
    holder: Any, frames: range, above: _HeardStrip | None = None
) -> Iterator[_HeardStrip]:
    """The strips of a sequence editor or a meta that are not muted, with those inside metas."""
    for strip in strips_in(holder) if holder else ():
        own, channel = strip_frames(strip), holder.channels[strip.channel]
        span = range(max(own.start, frames.start), min(own.stop, frames.stop))
        if strip.mute or channel.mute or not span:
            continue
        where = f"channel {strip.channel}" + (f" of '{holder.name}'" if above else "")
        names = (channel.name, *((holder.name, *above.names) if above else ()))
        heard = _HeardStrip(strip, span, where, names)
        yield from _heard_strips(strip, span, heard) if strip.type == "META" else [heard]


def _is_no_speech(*names: str) -> bool:
    return any(NOT_SPEECH.intersection(name_words(name)) for name in names)


def _speech_at(sound: Any, seconds: Array, frame_s: float) -> Array | None:
    """Whether there is speech on the frames that start at these times. None if it is unreadable."""
    start = max(float(seconds.min()) - CONTEXT_S, 0)
    if (samples := decode_sound(sound, start, float(seconds.max()) + CONTEXT_S)) is None:
        return None
    speech = np.r_[find_speech(samples, SAMPLE_HZ), False]
    steps = np.floor((seconds + frame_s / 2 - start) / HOP_S).astype(int)
    result: Array = speech[np.clip(steps, -1, len(speech) - 1)]
    return result


def _is_up(owner: Any, curves: list[Any], frames: range, stretch: TimeStretch) -> Array:
    """[frame]: whether its volume is up. Time Stretching moves those keys, but not the sound."""
    path = owner.path_from_id("volume")
    fader = next((curve for curve in curves if curve.data_path == path and not curve.mute), None)
    volumes = [fader.evaluate(stretch.time(f)) for f in frames] if fader else owner.volume
    return np.array(volumes) > SILENT_VOLUME


def _lines(heard: Array, frames: range, fps: float) -> list[range]:
    lines = runs(heard, round(MAX_PAUSE_S * fps), round(MIN_LINE_S * fps))
    return [frames[line.start : line.stop] for line in lines]


def read_music(scene: Any, name: str, frames: range) -> Music:
    """The named strip's beats as indices into `frames`, each on the nearest that can take a cut."""
    strips = {s.name: s for s in strips_of(scene, nested=True) if s.type == "SOUND" and s.sound}
    if not (strip := strips.get(NameMatcher(strips).find(name))):
        hint = suggestion(name, strips) or "Add one in the Video Sequencer."
        raise UserError(f"'music' names '{name}', which is no sound strip of this scene. {hint}")
    if (samples := decode_sound(strip.sound)) is None:
        raise UserError(f"The sound '{strip.sound.filepath}' cannot be read. Check its path.")
    seconds = find_beats(samples, SAMPLE_HZ) + strip.sound_offset
    if not len(seconds):
        raise UserError(f"'music' names '{name}', in which no beat can be heard.")
    fps = frame_rate(scene)
    beats = np.round(strip_source_start(strip) + seconds * fps).astype(int)
    stretch = time_stretch_of(scene)
    cuts = [(stretch.previous_cut(beat), stretch.next_cut(beat)) for beat in beats.tolist()]
    beats = np.array([a if b - a <= c - b else c for b, (a, c) in zip(beats, cuts, strict=True)])
    heard = strip_frames(strip)
    first, stop = max(heard.start, frames.start), min(heard.stop, frames.stop)
    beats = beats[(beats >= first) & (beats < stop)] - frames.start
    return Music(range(first - frames.start, stop - frames.start), tuple(beats.tolist()))
