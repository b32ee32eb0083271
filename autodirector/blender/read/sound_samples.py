"""Decodes any sound that Blender plays, by mixing it down in a scratch scene.

The `aud` module is missing from some builds, reads no packed sound, and aborts on a damaged file.
"""

from __future__ import annotations

import math
import wave
from typing import Any

import bpy
import numpy as np

from ...core.atomic_write import write_error
from ...core.temp_files import temp_folder
from ...maths.arrays import Array
from ..compat import strip_frames, strips_in
from ..paths import resolved_path
from ..silence_output import operator_errors, silence_output
from ..temp_scene import temp_scene

SAMPLE_HZ = 11_025  # enough for voices and beats
STEPS_PER_S = 25  # the scratch scene's frame rate
LAST_STEP = 1_000_000  # Blender's frames end a little after this


def decode_sound(sound: Any, start_s: float = 0, stop_s: float = math.inf) -> Array | None:
    """Mono samples at `SAMPLE_HZ` between these times, or None if the sound cannot be read."""
    path = resolved_path(sound, "filepath")
    if not bpy.app.build_options.audaspace or not (sound.packed_file or path.is_file()):
        return None
    before = set(bpy.data.sounds)
    with temp_folder() as folder:
        if sound.packed_file:
            path = folder / "packed"
            try:
                path.write_bytes(sound.packed_file.data)
            except OSError as error:
                raise write_error(path, error) from error
        try:
            with temp_scene() as scene, silence_output(errors=True):
                scene.render.fps = STEPS_PER_S
                strip = strips_in(scene.sequence_editor_create()).new_sound("", str(path), 1, 0)
                if (steps := len(strip_frames(strip))) <= 1:
                    return None
                first = int(start_s * STEPS_PER_S)
                stop = math.ceil(min(stop_s * STEPS_PER_S, steps, LAST_STEP))
                if first >= stop:
                    return np.zeros(0, np.float32)
                scene.frame_start, scene.frame_end = first, stop - 1
                mixed = mix_down(scene, str(folder / "mix.wav"), mixrate=SAMPLE_HZ, channels="MONO")
        finally:
            bpy.data.batch_remove(set(bpy.data.sounds) - before)
        with wave.open(mixed) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    skipped = round((start_s - first / STEPS_PER_S) * SAMPLE_HZ)
    result: Array = samples[skipped:].astype(np.float32) / 2**15
    return result


def mix_down(scene: Any, path: str, **options: Any) -> str:
    """Mix the scene's strips and speakers over its frame range into a WAV file. Returns `path`."""
    context = bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0])
    options = {"container": "WAV", "codec": "PCM", "format": "S16"} | options
    with operator_errors("Blender cannot mix the sound"), context, silence_output():
        bpy.ops.sound.mixdown(filepath=path, **options)
    return path
