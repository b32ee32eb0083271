"""Sequencer strips, under the names that each version of Blender has for their parts.

What a newer Blender does to the add-on's records when it opens an older file.
"""

from __future__ import annotations

from typing import Any

import bpy


def strips_of(scene: Any, nested: bool = False) -> Any:
    return strips_in(editor, nested) if (editor := scene.sequence_editor) else ()


def strips_in(holder: Any, nested: bool = False) -> Any:
    """Of a sequence editor or a meta strip."""
    name = "strips" if hasattr(holder, "strips") else "sequences"  # before 4.4
    return getattr(holder, name + "_all" * nested)


def strip_frames(strip: Any) -> range:
    """Between its handles."""
    left, right = _handles(strip)
    return range(getattr(strip, left), getattr(strip, right))


def trim_strip(strip: Any, frames: range) -> None:
    left, right = _handles(strip)
    setattr(strip, left, frames.start)
    setattr(strip, right, frames.stop)


def strip_source_start(strip: Any) -> float:
    """The frame on which its file would begin, were nothing trimmed."""
    if hasattr(strip, "content_trim_start"):
        return float(strip.content_start - strip.content_trim_start)
    return float(strip.frame_start - strip.animation_offset_start)  # before 5.1


def shift_strip(strip: Any, frames: int) -> None:
    """Move it in time. Blender changes its channel if it lands on another strip."""
    name = "content_start" if hasattr(strip, "content_start") else "frame_start"  # before 5.1
    setattr(strip, name, getattr(strip, name) + frames)


def reload_strip_length(strip: Any) -> None:
    """A scene strip keeps the length that its scene had, until a hold offset is set."""
    name = "content_trim_end" if hasattr(strip, "content_trim_end") else "animation_offset_end"
    setattr(strip, name, getattr(strip, name))


def strip_inputs(strip: Any) -> list[Any]:
    """The strips that an effect or a transition is built on."""
    return [each for name in ("input_1", "input_2") if (each := getattr(strip, name, None))]


def new_speed_strip(strips: Any, name: str, source: Any, channel: int) -> Any:
    frames = strip_frames(source)
    inputs = {"input1" if bpy.app.version >= (4, 5, 0) else "seq1": source}
    span = {"length": len(frames)} if bpy.app.version >= (5, 0, 0) else {}
    speed = strips.new_effect(name, "SPEED", channel, frames.start, **inputs, **span)
    speed.speed_control, speed.select = "MULTIPLY", False
    return speed


def _handles(strip: Any) -> tuple[str, str]:
    if hasattr(strip, "left_handle"):
        return "left_handle", "right_handle"
    return "frame_final_start", "frame_final_end"  # before 5.1


PANELS = ("autodirector_crowd_setup", "autodirector_preset")  # registered, so they belong there


def drop_hidden_copies() -> None:
    """Blender 5 copies a 4.x file's custom properties to where registered ones are kept.

    Nothing reads the copies, but their pointers count as users of what we made.
    """
    scene: Any
    for scene in bpy.data.scenes:
        if scene.library or not hasattr(scene, "bl_system_properties_get"):
            continue
        hidden = scene.bl_system_properties_get() or {}
        for key in list(hidden.keys()):
            if key.startswith("autodirector_") and key not in PANELS:
                del hidden[key]
