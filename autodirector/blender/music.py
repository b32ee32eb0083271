"""The beats of a sound strip, as frames."""

from __future__ import annotations

import struct
from importlib import import_module
from typing import Any

import bpy
import numpy as np

from ..director.tempo import find_beats
from ..maths.arrays import Array
from ..model.errors import UserError, suggestion
from ..model.names import Names
from ..model.take import Music
from .strips import frames_of, source_start, strips_of
from .timing import stretch_of
from .voices import wave_samples

RATE = 11_025


def sound_strips(scene: Any) -> dict[str, Any]:
    strips = strips_of(scene, nested=True)
    return {strip.name: strip for strip in strips if strip.type == "SOUND" and strip.sound}


def read_music(scene: Any, name: str, frames: range) -> Music:
    """Its frames are indices into `frames`, and each beat is on the nearest that can take a cut."""
    strips = sound_strips(scene)
    if not (strip := strips.get(Names(strips).find(name))):
        hint = suggestion(name, strips) or "Add one in the Video Sequencer."
        raise UserError(f"'music' names '{name}', which is no sound strip of this scene. {hint}")
    samples, rate = _samples(strip.sound)
    seconds = find_beats(samples, rate) + getattr(strip, "sound_offset", 0)
    if not len(seconds):
        raise UserError(f"'music' names '{name}', in which no beat can be heard.")
    fps = scene.render.fps / scene.render.fps_base
    beats = np.round(source_start(strip) + seconds * fps).astype(int)
    stretch = stretch_of(scene)
    cuts = [(stretch.previous_cut(beat), stretch.next_cut(beat)) for beat in beats.tolist()]
    beats = np.array([a if b - a <= c - b else c for b, (a, c) in zip(beats, cuts, strict=True)])
    heard = frames_of(strip)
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
