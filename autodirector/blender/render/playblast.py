"""A playblast: the edit as a small H.264 MP4."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from ...core.atomic_write import atomic_outputs, truncation_error, write_error
from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...core.temp_files import temp_folder
from ...formats.truncation import is_complete_mp4
from ...model.played_shot import PlayedShot
from ..read.timeline import lens_mm, played_shots
from .playhead import fill_caches, go_to, looking_through, times_to_step
from .workbench import (
    borrowed,
    new_strips,
    override,
    picture_aspect,
    render_still,
    run_render,
    scratch_scene,
)

LONGEST_SIDE_PX = 960
BURN_IN_PX = 18  # in a movie of the largest size


def movie_size(scene: bpy.types.Scene) -> tuple[int, int]:
    """Square pixels, no larger than the scene's own picture, and even, as H.264 needs."""
    aspect = picture_aspect(scene)
    longest = min(LONGEST_SIDE_PX, max(scene.render.resolution_x, scene.render.resolution_y))
    width, height = (longest, longest / aspect) if aspect >= 1 else (longest * aspect, longest)
    return max(4, 2 * round(width / 2)), max(4, 2 * round(height / 2))


def write_playblast(
    scene: bpy.types.Scene,
    path: Path,
    shots: Sequence[PlayedShot] = (),
    burn_ins: bool = True,
    smooth: bool = False,
) -> Work[None]:
    """Write an MP4 of the shots, or else of the timeline, at the scene's frame rate.

    `smooth` anti-aliases the edges, which doubles the time on a machine with no graphics card.
    """
    shots = shots or played_shots(scene)
    if not bpy.app.build_options.codec_ffmpeg:
        raise UserError("This Blender was built without FFmpeg. Use a build from blender.org.")
    size = movie_size(scene)
    with atomic_outputs(None, path) as drafts, temp_folder() as scratch:
        # Stills first: an animation render can neither report progress nor be cancelled,
        # and would not run a simulation in story order.
        stills: list[Path] = []
        wanted: dict[float, list[tuple[PlayedShot, Path]]] = {}
        for shot in shots:
            for time in shot.times:
                stills.append(scratch / f"{len(stills):07}.png")
                # As in the sequencer, nothing is shown from beyond the last frame.
                wanted.setdefault(min(time, scene.frame_end), []).append((shot, stills[-1]))
        with borrowed(scene, size, antialiasing="FXAA" if smooth else "OFF"), ExitStack() as undo:
            if burn_ins:
                _stamp_the_note(undo, scene.render, max(size))
            yield from fill_caches(scene, max(wanted))
            steps = times_to_step(scene, wanted)
            for done, (time, shown) in enumerate(steps):
                yield Progress("Rendering the playblast", 0.95 * done / len(steps))
                go_to(scene, time)
                for shot, still in wanted[time] if shown else ():
                    with looking_through(scene, shot.camera), ExitStack() as note:
                        override(note, scene.render, stamp_note_text=f" {burn_in(shot, time)} ")
                        render_still(scene, still)
        yield Progress("Encoding the playblast", 0.95)
        movie = scratch / "movie.part"
        _encode(stills, size, scene.render, movie)
        if not is_complete_mp4(movie):
            raise truncation_error(movie)
        try:
            shutil.copyfile(movie, drafts[path])
        except OSError as error:
            raise write_error(path, error) from error


def burn_in(shot: PlayedShot, time: float) -> str:
    """The shot, the story frame and the lens. The scene must be at that time."""
    lens = lens_mm(shot.camera)
    frame = f"{time:.0f}" if shot.speed % 1 == 0 else f"{time:.1f}"
    name = " ".join(shot.camera.name.split())
    return "  ".join(
        filter(None, (name, frame, f"{lens:.0f} mm" if lens else "", shot.timing.upper()))
    )


def _stamp_the_note(undo: ExitStack, render: Any, longest: int) -> None:
    fields = [name for name in dir(render) if name.startswith("use_stamp_")]
    override(undo, render, **{name: name == "use_stamp_note" for name in fields})
    override(
        undo,
        render,
        use_stamp=True,
        stamp_font_size=max(8, round(BURN_IN_PX * longest / LONGEST_SIDE_PX)),
        stamp_foreground=(1.0, 1.0, 1.0, 1.0),
        stamp_background=(0.0, 0.0, 0.0, 0.75),
    )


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
