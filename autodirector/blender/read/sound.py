"""Reads sound: when a speaker object is heard, and the beats of a music strip."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...director.events.music_beats import find_beats
from ...formats.wav import decode_wav
from ...maths.arrays import Array, runs
from ...model.scene_model import Music
from ...model.time_stretch import TimeStretch
from ..compat import strip_frames, strip_source_start, strips_of
from ..fcurves import curves_of
from ..timing import frame_rate, time_stretch_of

QUIET_FRACTION = 0.06  # of the loudest frame: about 24 dB down
SILENT_LEVEL = 1e-3  # of full scale
MAX_PAUSE_S, MIN_LINE_S = 0.6, 0.15  # within one spoken line, and of a whole one
SAMPLES_PER_FRAME = 128  # enough to estimate a level
RESAMPLE_HZ = 11_025  # enough to find beats


def spoken_lines(speaker: Any, fps: float, frames: range, stretch: TimeStretch) -> list[range]:
    """The ranges of scene frames in which the speaker is heard. One file may hold many lines."""
    data, animation = speaker.data, speaker.animation_data
    tracks = [track for track in animation.nla_tracks if not track.mute] if animation else []
    strips = [s for track in tracks for s in track.strips if s.type == "SOUND" and not s.mute]
    strips = [strip for strip in strips if strip.frame_start < frames.stop]
    if not strips or not data.sound or data.muted:
        return []
    longest = frames.stop - round(min(strip.frame_start for strip in strips))
    loud = _loud_frames(data.sound, fps / data.pitch, longest)
    heard = np.zeros(len(frames), bool)
    for strip in strips:
        # Blender plays the whole sound from a strip's start, however long the strip is.
        own = np.arange(round(strip.frame_end - strip.frame_start)) if loud is None else loud
        rows = own + round(strip.frame_start) - frames.start
        heard[rows[(rows >= 0) & (rows < len(frames))]] = True
    faders = [curve for curve in curves_of(data) if curve.data_path == "volume"]
    # Time Stretching moves the volume's keys, but not the sound.
    volumes = [faders[0].evaluate(stretch.time(f)) for f in frames] if faders else data.volume
    heard &= np.array(volumes) > SILENT_LEVEL
    lines = runs(heard, round(MAX_PAUSE_S * fps), round(MIN_LINE_S * fps))
    return [frames[line.start : line.stop] for line in lines]


def _loud_frames(sound: Any, fps: float, max_frames: int) -> Array | None:
    """The frames, from the sound's start, that are not quiet. None unless it is a readable WAV."""
    try:
        samples, rate = _wav_samples(sound)
    except (OSError, ValueError):
        return None
    count = min(int(len(samples) * fps / rate), max_frames)
    # A level needs only a scattering of each frame's samples.
    within = np.random.default_rng(0).random(SAMPLES_PER_FRAME)
    rows = ((np.arange(count)[:, None] + within) * rate / fps).astype(int)
    levels = samples[rows].astype(float).std(axis=1).max(axis=1)
    levels /= 1 if samples.dtype.kind == "f" else 256**samples.itemsize / 2
    return np.flatnonzero(levels > max(QUIET_FRACTION * levels.max(initial=0), SILENT_LEVEL))


def _wav_samples(sound: Any) -> tuple[Array, int]:
    if sound.packed_file:
        return decode_wav(sound.packed_file.data)
    return decode_wav(Path(bpy.path.abspath(sound.filepath, library=sound.library)).read_bytes())


def read_music(scene: Any, name: str, frames: range) -> Music:
    """The named strip's beats as indices into `frames`, each on the nearest that can take a cut."""
    strips = {s.name: s for s in strips_of(scene, nested=True) if s.type == "SOUND" and s.sound}
    if not (strip := strips.get(NameMatcher(strips).find(name))):
        hint = suggestion(name, strips) or "Add one in the Video Sequencer."
        raise UserError(f"'music' names '{name}', which is no sound strip of this scene. {hint}")
    samples, rate = _mono_samples(strip.sound)
    seconds = find_beats(samples, rate) + getattr(strip, "sound_offset", 0)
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


def _mono_samples(sound: Any) -> tuple[Array, float]:
    try:
        samples, rate = _wav_samples(sound)
        return samples.mean(axis=1, dtype=np.float32), rate
    except OSError as fault:
        message = f"The sound '{sound.filepath}' cannot be read ({fault.strerror})."
        raise UserError(message) from None
    except ValueError:
        pass
    try:
        source = import_module("aud").Sound(bpy.path.abspath(sound.filepath, library=sound.library))
        return np.ravel(source.rechannel(1).resample(RESAMPLE_HZ).data()), RESAMPLE_HZ
    except Exception:  # the module may be missing, and has an error type of its own
        raise UserError(
            f"This Blender cannot decode '{sound.filepath}'. Use a WAV file, or unpack this one."
        ) from None
