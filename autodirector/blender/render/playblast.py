"""A playblast: the edit as a small H.264 MP4."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import bpy

from ...core.atomic_write import atomic_outputs, truncation_error, write_error
from ...core.errors import UserError
from ...core.progress import Progress, Work, scale_progress
from ...core.temp_files import temp_folder
from ...formats.truncated_files import is_complete_mp4
from ...model.played_shot import PlayedShot
from ..overrides import Overrides
from ..read.timeline import lens_mm, picture_aspect, played_shots
from .frames import RenderableEdit
from .lit import lit_preview_settings
from .movie import MIN_SIDE_PX, require_ffmpeg, scene_sound, set_up_movie
from .still import Still
from .stills import write_stills
from .subtitles import Caption, add_subtitles
from .workbench import preview_settings, run_render, strip_scene

MAX_SIDE_PX = 960
LIT_SIDE_PX, LIT_SAMPLES = 480, 4
BURN_IN_PX, MIN_BURN_IN_PX = 18, 8  # the first in a movie of the largest size
BURN_IN_COLOUR, BURN_IN_BACKGROUND = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 0.75)
FULL_DISK_BYTES = 65_536
RENDER_SHARE = 0.85  # of the progress; encoding has the rest


def movie_size(scene: bpy.types.Scene, limit: int = MAX_SIDE_PX) -> tuple[int, int]:
    """Width and height in square pixels: even, as H.264 needs, and no larger than the scene's."""
    aspect = picture_aspect(scene)
    longest = min(limit, max(scene.render.resolution_x, scene.render.resolution_y))
    width, height = (longest, longest / aspect) if aspect >= 1 else (longest * aspect, longest)
    return max(MIN_SIDE_PX, 2 * round(width / 2)), max(MIN_SIDE_PX, 2 * round(height / 2))


def write_playblast(
    scene: bpy.types.Scene,
    path: Path,
    shots: Sequence[PlayedShot] = (),
    burn_ins: bool = True,
    lit: bool = False,
    captions: Sequence[Caption] = (),
) -> Work[None]:
    """Write an MP4 of the shots, or else of the timeline, with the scene's frame rate and sound."""
    shots = shots or played_shots(scene)
    require_ffmpeg()
    with atomic_outputs(None, path) as drafts, temp_folder() as scratch:
        views = [(shot, shot.times) for shot in shots]
        rendering = render_stills(scene, views, scratch, burn_ins, lit)
        rendered = yield from scale_progress(rendering, 0, RENDER_SHARE)
        yield Progress("Encoding the playblast", RENDER_SHARE)
        stills = [still for each in rendered for still in each]
        with encoding(scene, stills, playblast_size(scene, lit), drafts[path]) as (encoder, encode):
            times = [min(time, scene.frame_end) for shot in shots for time in shot.times]
            add_subtitles(encoder, captions, times)
            with scene_sound(encoder, RenderableEdit(scene, shots), scratch):
                encode()


def playblast_size(scene: bpy.types.Scene, lit: bool) -> tuple[int, int]:
    return movie_size(scene, LIT_SIDE_PX if lit else MAX_SIDE_PX)


def render_stills(
    scene: bpy.types.Scene,
    views: Sequence[tuple[PlayedShot, Sequence[float]]],
    folder: Path,
    burn_ins: bool,
    lit: bool,
) -> Work[list[list[Path]]]:
    """Render each shot at its times. Returns the files of each."""
    stills = [
        [
            # As in the sequencer, nothing is shown from beyond the last frame.
            _still(
                shot, min(time, scene.frame_end), folder / f"{number:05}-{step:07}.png", burn_ins
            )
            for step, time in enumerate(times)
        ]
        for number, (shot, times) in enumerate(views)
    ]
    size = playblast_size(scene, lit)
    if lit:
        settings = lit_preview_settings(scene, size, LIT_SAMPLES)
    else:  # anti-aliasing would double the time on a machine with no graphics card
        settings = preview_settings(scene, size, antialiasing="OFF")
    with settings, Overrides() as overrides:
        if burn_ins:
            _enable_burn_in(overrides, scene.render, max(size))
        yield from write_stills(scene, [*chain(*stills)], "Rendering the playblast")
    return [[still.path for still in each] for each in stills]


def _still(shot: PlayedShot, time: float, path: Path, burnt_in: bool) -> Still:
    return Still(
        time, shot.camera, path, lambda camera: f" {burn_in(shot, time, camera)} " * burnt_in
    )


@contextmanager
def encoding(
    scene: bpy.types.Scene, stills: Sequence[Path], size: tuple[int, int], path: Path
) -> Iterator[tuple[Any, Callable[[], None]]]:
    """A scratch scene that plays the stills from the scene's first frame, and what writes it."""
    movie = stills[0].with_name("movie.part")  # Blender reads # and { } in an output's path

    def encode() -> None:
        try:
            run_render(encoder, animation=True)
        except UserError:  # with no room for the file's header, Blender blames the codec
            if shutil.disk_usage(movie.parent).free < FULL_DISK_BYTES:
                raise truncation_error(movie) from None
            raise
        if not is_complete_mp4(movie):
            raise truncation_error(movie)
        try:
            shutil.move(movie, path, shutil.copyfile)
        except OSError as error:
            raise write_error(path, error) from error

    with strip_scene() as encoder:
        set_up_movie(encoder, stills, scene.frame_start, scene, "HIGH")
        codec: Any = encoder.render.ffmpeg
        codec.ffmpeg_preset = "REALTIME"  # half the time, for a larger file
        encoder.render.resolution_x, encoder.render.resolution_y = size
        encoder.render.filepath, encoder.render.use_file_extension = str(movie), False
        yield encoder, encode


def burn_in(shot: PlayedShot, time: float, camera: Any = None) -> str:
    """The shot, frame and lens to stamp. The scene, or else `camera`, must be at that time."""
    lens = lens_mm(camera or shot.camera)
    frame = f"{time:.0f}" if shot.speed % 1 == 0 else f"{time:.1f}"
    name = " ".join(shot.camera.name.split())
    parts = (name, frame, f"{lens:.0f} mm" if lens else "", shot.timing.upper())
    return "  ".join(filter(None, parts))


def _enable_burn_in(overrides: Overrides, render: Any, longest: int) -> None:
    fields = [name for name in dir(render) if name.startswith("use_stamp_")]
    overrides.update(render, **{name: name == "use_stamp_note" for name in fields})
    size = max(MIN_BURN_IN_PX, round(BURN_IN_PX * longest / MAX_SIDE_PX))
    overrides.update(render, use_stamp=True, stamp_font_size=size)
    overrides.update(render, stamp_foreground=BURN_IN_COLOUR, stamp_background=BURN_IN_BACKGROUND)
