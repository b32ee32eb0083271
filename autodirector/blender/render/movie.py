"""Joins rendered frames and the scene's sound into a movie."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import UserError
from ...core.temp_files import temp_folder
from ..compat import strips_of, trim_strip
from ..records.scene_settings import copy_settings
from ..silence_output import operator_error_cause, silence_output
from ..write.sequencer.scene import sequencer_scene_of
from ..write.sequencer.strip_record import is_generated_strip
from .frames import FileCallback, RenderableEdit, render_to
from .workbench import new_strips, override, scratch_scene

LINEAR_ENDINGS = (".exr", ".hdr")  # which are saved without the view transform


def assemble_movie(
    reel: RenderableEdit, stills: Sequence[Path], path: Path, vouch: FileCallback
) -> tuple[str, ...]:
    """An H.264 MP4. With a frame step, each still is held. Returns warnings."""
    if not bpy.app.build_options.codec_ffmpeg:
        raise UserError("This Blender was built without FFmpeg. Use a build from blender.org.")
    frames, source = reel.frames, reel.scene
    with temp_folder() as scratch, ExitStack() as undo:
        sounds = set(bpy.data.sounds)
        undo.callback(lambda: bpy.data.batch_remove(set(bpy.data.sounds) - sounds))
        scene: Any = undo.enter_context(scratch_scene())
        render, strips = scene.render, new_strips(scene)
        render.fps, render.fps_base = source.render.fps, source.render.fps_base
        held = [still for still in stills for _ in range(frames.step)][: frames.stop - frames.start]
        strip = strips.new_image("Frames", str(held[0]), channel=1, frame_start=frames.start)
        for still in held[1:]:
            strip.elements.append(still.name)
        scene.frame_end, scene.frame_start = frames.stop - 1, frames.start
        _fit(scene, strip, source.render)
        if held[0].suffix in LINEAR_ENDINGS:
            for group in ("display_settings", "view_settings"):
                copy_settings(getattr(scene, group), getattr(source, group))
        heard = _is_heard(reel.story) or _is_heard(sequencer_scene_of(reel.story))
        if has_sound := heard and bpy.app.build_options.audaspace:
            _lay_sound(reel, strips, scratch)
        if hasattr(render.image_settings, "media_type"):  # 5.0 and later
            render.image_settings.media_type = "VIDEO"
        render.image_settings.file_format = "FFMPEG"
        movie = render.ffmpeg
        movie.format, movie.codec, movie.constant_rate_factor = "MPEG4", "H264", "PERC_LOSSLESS"
        movie.audio_codec = "AAC" if has_sound else "NONE"
        movie.audio_channels = source.render.ffmpeg.audio_channels
        render_to(scene, path, scratch, vouch, animation=True)
    silent = "This Blender was built without sound, so the movie is silent."
    return (silent,) if heard and not has_sound else ()


def _fit(scene: Any, strip: Any, source: Any) -> None:
    """The frames' own size, made even as H.264 needs, with square pixels."""
    width = source.resolution_x * source.resolution_percentage // 100
    height = source.resolution_y * source.resolution_percentage // 100
    if source.use_border and source.use_crop_to_border:
        width = int(source.border_max_x * width) - int(source.border_min_x * width)
        height = int(source.border_max_y * height) - int(source.border_min_y * height)
    stretch = source.pixel_aspect_x / source.pixel_aspect_y
    size = width * max(stretch, 1), height / min(stretch, 1)
    wide, high = (max(4, 2 * round(side / 2 + 0.01)) for side in size)
    scene.render.resolution_x, scene.render.resolution_y = wide, high
    strip.transform.scale_x, strip.transform.scale_y = wide / width, high / height


def _is_heard(scene: Any) -> bool:
    if not scene:
        return False
    strips = [s for s in strips_of(scene, nested=True) if not (s.mute or is_generated_strip(s))]
    speakers = [obj.data for obj in scene.objects if obj.type == "SPEAKER"]
    sounding = any(speaker.sound and not speaker.muted for speaker in speakers)
    return sounding or any(strip.type in ("SOUND", "SCENE") for strip in strips)


def _lay_sound(reel: RenderableEdit, strips: Any, scratch: Path) -> None:
    story, screen = reel.story, sequencer_scene_of(reel.story)
    # A mixdown of the sequencer scene leaves out the sound of its scene strips.
    if _is_heard(story):
        mixed = _mixed(story, scratch / "story.wav")
        pieces = [] if reel.is_timeline else list(zip(reel.shots, reel.spans, strict=True))
        if not pieces:
            strips.new_sound("Story", mixed, 2, story.frame_start)
        for shot, span in pieces:
            if shot.speed == 1:  # as in the sequencer scene, the others are silent
                piece = strips.new_sound(
                    "Story", mixed, 4, span[0] - shot.start + story.frame_start
                )
                trim_strip(piece, span)
                piece.channel = 2
    if _is_heard(screen):
        with ExitStack() as undo:
            for strip in filter(is_generated_strip, strips_of(screen)):
                override(undo, strip, mute=True)
            strips.new_sound("Edit", _mixed(screen, scratch / "screen.wav"), 3, screen.frame_start)


def _mixed(scene: Any, path: Path) -> str:
    """Its strips and speakers, over its frame range."""
    layer = scene.view_layers[0]
    try:
        with bpy.context.temp_override(scene=scene, view_layer=layer), silence_output():
            bpy.ops.sound.mixdown(filepath=str(path), container="WAV", codec="PCM", format="F32")
    except RuntimeError as error:
        raise UserError(f"Blender cannot mix the sound: {operator_error_cause(error)}.") from error
    return str(path)
