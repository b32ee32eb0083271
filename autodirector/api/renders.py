"""The final render of any edit, in pieces that can be stopped, shared out and taken up again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bpy

from ..blender.files.dependencies import missing_libraries
from ..blender.physics import physics_warnings
from ..blender.read.drivers import driver_warnings, has_blocked_texts
from ..blender.render.frames import RenderableEdit, check_renderable, render_frames
from ..blender.render.movie import assemble_movie
from ..blender.write.sequencer.scene import refresh_sequence, source_scene_of
from ..core.errors import UserError
from ..core.progress import Progress, Work, finish
from .arguments import PathName
from .batches import output_folder
from .edit_input import on_screen
from .render_folders import FRAMES, RenderFolder, is_there
from .updates import out_of_date, plainly_out_of_date

MAX_GAPS_LISTED = 8


@dataclass(frozen=True)
class Rendered:
    frames: tuple[Path, ...]  # all that were asked for
    new: int  # how many of them were not there before
    movie: Path | None
    warnings: tuple[str, ...]


def render(
    scene: bpy.types.Scene | None, out: PathName, frames: tuple[int, int] | None = None
) -> Rendered:
    """Render the frames that `out` lacks, and join them all into a movie with the scene's sound.

    With `frames`, a first and a last on the screen, only those are rendered, and no movie is made.
    """
    return finish(rendering(scene, out, frames))


def rendering(
    scene: bpy.types.Scene | None, out: PathName, frames: tuple[int, int] | None = None
) -> Work[Rendered]:
    """`render` in steps. Close it to cancel; finished frames stay."""
    return (yield from render_in(RenderFolder(reel_of(scene), out), frames))


def assemble(scene: bpy.types.Scene | None, out: PathName) -> Rendered:
    """Join the frames in `out` into a movie, whoever rendered them, and render none."""
    return assemble_in(RenderFolder(reel_of(scene), out))


def render_in(
    folder: RenderFolder,
    frames: tuple[int, int] | None,
    warn: Callable[[tuple[str, ...]], None] = lambda _: None,
) -> Work[Rendered]:
    """`warn` is given the warnings that are known before the first frame."""
    reel = folder.reel
    whole = reel.frames
    if frames and not whole.start <= frames[0] <= frames[1] < whole.stop:
        raise UserError(
            f"Frames {frames[0]} to {frames[1]} are not within the edit's, "
            f"{whole.start} to {whole.stop - 1}. Give a first and a last frame of it."
        )
    paths = {n: p for n, p in folder.frames.items() if not frames or frames[0] <= n <= frames[1]}
    refuse_dead_drivers(reel)
    folder.check(paths.values(), movie=not frames)
    folder.claim()
    lacking = {frame: path for frame, path in paths.items() if not is_there(path)}
    warn(warnings := render_warnings(reel, thorough=not frames))
    yield from render_frames(reel, lacking, folder.vouch)
    movie = None
    if not frames:
        yield Progress("Assembling the movie", 1)
        movie, warnings = folder.movie, warnings + _write_movie(folder)
    return Rendered(tuple(paths.values()), len(lacking), movie, warnings)


def assemble_in(folder: RenderFolder) -> Rendered:
    paths = folder.frames
    folder.check(paths.values(), movie=True, adopting=True)
    if lacking := [frame for frame, path in paths.items() if not is_there(path)]:
        raise UserError(
            f"'{Path(folder.out, FRAMES)}' lacks {len(lacking)} of {len(paths)} frames: "
            f"{_runs(lacking, folder.reel.frames.step)}. Render them first."
        )
    output_folder(folder.out)
    return Rendered(tuple(paths.values()), 0, folder.movie, _write_movie(folder))


def _write_movie(folder: RenderFolder) -> tuple[str, ...]:
    kept, stills = folder.keep_doubtful_movie(), tuple(folder.frames.values())
    return kept + assemble_movie(folder.reel, stills, folder.movie, folder.vouch)


def refuse_dead_drivers(reel: RenderableEdit) -> None:
    for message in driver_warnings(reel.scene):
        raise UserError(message)


def reel_of(scene: bpy.types.Scene | None) -> RenderableEdit:
    story = source_scene_of(scene or bpy.context.scene)
    warnings = refresh_sequence(story)
    check_renderable(reel := RenderableEdit(story, on_screen(story), warnings))
    return reel


def render_warnings(reel: RenderableEdit, thorough: bool = True) -> tuple[str, ...]:
    """Being `thorough` steps through the whole scene, which is too much for each task of a farm."""
    stale = out_of_date(reel.story) if thorough else plainly_out_of_date(reel.story)
    warnings = [f"The linked file '{path}' is missing." for path in missing_libraries()]
    if has_blocked_texts():
        warnings.append("The file has scripts, and they are off. If you trust it, add --trust.")
    warnings += (f"{fault.words} {fault.remedy}" for fault in stale)
    return (*reel.warnings, *warnings, *physics_warnings(reel.story, reel.story.objects))


def _runs(frames: list[int], step: int) -> str:
    lacking = set(frames)
    firsts = [frame for frame in frames if frame - step not in lacking]
    lasts = [frame for frame in frames if frame + step not in lacking]
    runs = [f"{a}-{b}" if a != b else f"{a}" for a, b in zip(firsts, lasts, strict=True)]
    return ", ".join(runs[:MAX_GAPS_LISTED]) + ", ..." * (len(runs) > MAX_GAPS_LISTED)
