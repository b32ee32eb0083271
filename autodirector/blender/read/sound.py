"""When a speaker object can be heard.

The beats of a sound strip, as frames.
"""

from __future__ import annotations

import struct
from importlib import import_module
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...director.events.music_beats import find_beats
from ...maths.arrays import Array, runs
from ...model.scene_model import Music
from ...model.time_stretch import TimeStretch
from ..compat import strip_frames, strip_source_start, strips_of
from ..fcurves import curves_of
from ..timing import time_stretch_of

QUIET = 0.06  # of the sound's loud parts: about 24 dB down
SILENCE = 1e-3
BREATH_S, SHORTEST_S = 0.6, 0.15
PROBES = 128
EXTENSIBLE = 0xFFFE
# By format and bits. Of a 24-bit sample, the top two bytes are enough.
SAMPLE_TYPES = {(1, 8): "u1", (1, 16): "<i2", (1, 24): "<i2", (1, 32): "<i4", (3, 32): "<f4"}


def spoken_lines(speaker: Any, fps: float, frames: range, stretch: TimeStretch) -> list[range]:
    """The stretches of scene frames. One file may hold all of a character's lines."""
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
    heard &= np.array(volumes) > SILENCE
    lines = runs(heard, round(BREATH_S * fps), round(SHORTEST_S * fps))
    return [frames[line.start : line.stop] for line in lines]


def _loud_frames(sound: Any, fps: float, most: int) -> Array | None:
    """Counted from the sound's start; None unless it is a WAV file that can be read."""
    try:
        samples, rate = wave_samples(sound)
    except (OSError, ValueError, struct.error):
        return None
    count = min(int(len(samples) * fps / rate), most)
    # A level needs only a scattering of each frame's samples.
    within = np.random.default_rng(0).random(PROBES)
    rows = ((np.arange(count)[:, None] + within) * rate / fps).astype(int)
    levels = samples[rows].astype(float).std(axis=1).max(axis=1)
    levels /= 1 if samples.dtype.kind == "f" else 256**samples.itemsize / 2
    return np.flatnonzero(levels > max(QUIET * levels.max(initial=0), SILENCE))


def wave_samples(sound: Any) -> tuple[Array, int]:
    if sound.packed_file:
        return _decode(sound.packed_file.data)
    return _decode(Path(bpy.path.abspath(sound.filepath, library=sound.library)).read_bytes())


def _decode(content: bytes) -> tuple[Array, int]:
    """A view [sample, channel] of a WAV file, and its rate.

    Not every Blender has the `aud` module, and `wave` refuses the formats that studios use.
    """
    view, at, chunks = memoryview(content), 12, {}
    while content[8:12] == b"WAVE" and at + 8 <= len(content):
        name, size = struct.unpack_from("<4sI", content, at)
        chunks[name] = view[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    header, data = chunks.get(b"fmt ", view[:0]), chunks.get(b"data", view[:0])
    form, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
    if form == EXTENSIBLE:
        (form,) = struct.unpack_from("<H", header, 24)
    if (form, bits) not in SAMPLE_TYPES or not channels or not rate:
        raise ValueError("not plain samples")
    kind, width = np.dtype(SAMPLE_TYPES[form, bits]), bits // 8
    shape, strides = (len(data) // (channels * width), channels), (channels * width, width)
    return np.ndarray(shape, kind, data, width - kind.itemsize, strides), rate


RATE = 11_025


def sound_strips(scene: Any) -> dict[str, Any]:
    strips = strips_of(scene, nested=True)
    return {strip.name: strip for strip in strips if strip.type == "SOUND" and strip.sound}


def read_music(scene: Any, name: str, frames: range) -> Music:
    """Its frames are indices into `frames`, and each beat is on the nearest that can take a cut."""
    strips = sound_strips(scene)
    if not (strip := strips.get(NameMatcher(strips).find(name))):
        hint = suggestion(name, strips) or "Add one in the Video Sequencer."
        raise UserError(f"'music' names '{name}', which is no sound strip of this scene. {hint}")
    samples, rate = _samples(strip.sound)
    seconds = find_beats(samples, rate) + getattr(strip, "sound_offset", 0)
    if not len(seconds):
        raise UserError(f"'music' names '{name}', in which no beat can be heard.")
    fps = scene.render.fps / scene.render.fps_base
    beats = np.round(strip_source_start(strip) + seconds * fps).astype(int)
    stretch = time_stretch_of(scene)
    cuts = [(stretch.previous_cut(beat), stretch.next_cut(beat)) for beat in beats.tolist()]
    beats = np.array([a if b - a <= c - b else c for b, (a, c) in zip(beats, cuts, strict=True)])
    heard = strip_frames(strip)
    first, stop = max(heard.start, frames.start), min(heard.stop, frames.stop)
    beats = beats[(beats >= first) & (beats < stop)] - frames.start
    return Music(range(first - frames.start, stop - frames.start), tuple(beats.tolist()))


def _samples(sound: Any) -> tuple[Array, float]:
    try:
        samples, rate = wave_samples(sound)
        return samples.mean(axis=1, dtype=np.float32), rate
    except OSError as fault:
        raise UserError(
            f"The sound '{sound.filepath}' cannot be read ({fault.strerror})."
        ) from None
    except (ValueError, struct.error):
        pass
    try:
        aud = import_module("aud")
        path = bpy.path.abspath(sound.filepath, library=sound.library)
        source = aud.Sound(path)
        return np.ravel(source.rechannel(1).resample(RATE).data()), RATE
    except Exception:  # the module may be missing, and has an error type of its own
        raise UserError(
            f"This Blender cannot decode '{sound.filepath}'. Use a WAV file, or unpack this one."
        ) from None
