"""Sequencer strips, under the names that each version of Blender has for their parts."""

from __future__ import annotations

from typing import Any


def strips_of(scene: Any, nested: bool = False) -> Any:
    return strips_in(editor, nested) if (editor := scene.sequence_editor) else ()


def strips_in(holder: Any, nested: bool = False) -> Any:
    """Of a sequence editor or a meta strip."""
    name = "strips" if hasattr(holder, "strips") else "sequences"  # before 4.4
    return getattr(holder, name + "_all" * nested)


def frames_of(strip: Any) -> range:
    """Between its handles."""
    left, right = _handles(strip)
    return range(getattr(strip, left), getattr(strip, right))


def trim(strip: Any, frames: range) -> None:
    left, right = _handles(strip)
    setattr(strip, left, frames.start)
    setattr(strip, right, frames.stop)


def source_start(strip: Any) -> float:
    """The frame on which its file would begin, were nothing trimmed."""
    if hasattr(strip, "content_trim_start"):
        return float(strip.content_start - strip.content_trim_start)
    return float(strip.frame_start - strip.animation_offset_start)  # before 5.1


def _handles(strip: Any) -> tuple[str, str]:
    if hasattr(strip, "left_handle"):
        return "left_handle", "right_handle"
    return "frame_final_start", "frame_final_end"  # before 5.1
