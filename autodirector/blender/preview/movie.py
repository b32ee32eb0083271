"""A playblast: the edit as a small H.264 MP4."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy

from ...formats.outputs import all_or_nothing
from ...model.errors import UserError
from ...model.progress import Progress, Work
from .edit import played_shots
from .playhead import frames_to_step
from .workbench import borrowed, new_strips, picture_aspect, render_still, run_render, scratch_scene

LONGEST_SIDE_PX = 960


def movie_size(scene: bpy.types.Scene) -> tuple[int, int]:
    """Square pixels, no larger than the scene's own picture, and even, as H.264 needs."""
    aspect = picture_aspect(scene)
    longest = min(LONGEST_SIDE_PX, max(scene.render.resolution_x, scene.render.resolution_y))
    width, height = (longest, longest / aspect) if aspect >= 1 else (longest * aspect, longest)
    return max(4, 2 * round(width / 2)), max(4, 2 * round(height / 2))


def playblast(scene: bpy.types.Scene, path: Path, smooth: bool = False) -> Work[None]:
    """Write the frame range as an MP4 at the scene's frame rate, cutting with the markers.

    `smooth` anti-aliases the edges, which doubles the time on a machine with no graphics card.
    """
    played_shots(scene)  # refuses a scene with no camera
    if not bpy.app.build_options.codec_ffmpeg:
        raise UserError("This Blender was built without FFmpeg. Use a build from blender.org.")
    size = movie_size(scene)
    frames = range(scene.frame_start, scene.frame_end + 1)
    with all_or_nothing(None, path) as drafts, TemporaryDirectory() as scratch:
        # Stills first: an animation render can neither report progress nor be cancelled.
        stills = []
        with borrowed(scene, size, antialiasing="FXAA" if smooth else "OFF"):
            steps = frames_to_step(scene, frames)
            for done, frame in enumerate(steps):
                yield Progress("Rendering the playblast", 0.95 * done / len(steps))
                scene.frame_set(frame)
                if frame in frames:
                    stills.append(Path(scratch, f"{done:07}.png"))
                    render_still(scene, stills[-1])
        yield Progress("Encoding the playblast", 0.95)
        movie = Path(scratch, "movie.mp4")
        _encode(stills, size, scene.render, movie)
        shutil.copyfile(movie, drafts[path])


def _encode(
    stills: Sequence[Path], size: tuple[int, int], timing: bpy.types.RenderSettings, path: Path
) -> None:
    with scratch_scene() as scene:
        strip = new_strips(scene).new_image("Stills", str(stills[0]), channel=1, frame_start=1)
        for still in stills[1:]:
            strip.elements.append(still.name)
        scene.frame_start, scene.frame_end = 1, len(stills)
        render: Any = scene.render
        render.resolution_x, render.resolution_y = size
        render.fps, render.fps_base = timing.fps, timing.fps_base
        if hasattr(render.image_settings, "media_type"):  # 5.0 and later
            render.image_settings.media_type = "VIDEO"
        render.image_settings.file_format = "FFMPEG"
        render.ffmpeg.format, render.ffmpeg.codec = "MPEG4", "H264"
        render.ffmpeg.constant_rate_factor, render.ffmpeg.audio_codec = "HIGH", "NONE"
        render.filepath, render.use_file_extension = str(path), False
        run_render(scene, animation=True)
