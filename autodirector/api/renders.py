"""The final render of any edit, in pieces that can be stopped, shared out and taken up again."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..blender.assembly import assemble_movie
from ..blender.files import missing_libraries
from ..blender.physics import physics_warnings
from ..blender.rendering import Reel, check_renderable, render_frames
from ..blender.sequence import story_scene
from ..formats.documents import check_header, read_document
from ..model.errors import UserError
from ..model.progress import Progress, Work, finish
from ..pipeline.sources import digest, fingerprint, stamp
from .batches import output_folder, write_texts
from .scenes import PathName
from .viewing import on_screen

VERSION = 1
RECORD, FRAMES, MOVIE = "render.json", "frames", "film.mp4"
MOST_GAPS_LISTED = 8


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
    reel = reel_of(scene)
    whole = reel.frames
    if frames and not whole.start <= frames[0] <= frames[1] < whole.stop:
        raise UserError(
            f"Frames {frames[0]} to {frames[1]} are not within the edit's, "
            f"{whole.start} to {whole.stop - 1}. Give a first and a last frame of it."
        )
    paths = frame_paths(reel, out)
    paths = {n: path for n, path in paths.items() if not frames or frames[0] <= n <= frames[1]}
    lacking = {frame: path for frame, path in paths.items() if not _is_there(path)}
    yield from render_frames(reel, lacking)
    movie, warnings = None, render_warnings(reel)
    if not frames:
        yield Progress("Assembling the movie", 1)
        joined = assemble(scene, out)
        movie, warnings = joined.movie, warnings + joined.warnings
    return Rendered(tuple(paths.values()), len(lacking), movie, warnings)


def assemble(scene: bpy.types.Scene | None, out: PathName) -> Rendered:
    """Join the frames in `out` into a movie, and render none."""
    reel = reel_of(scene)
    paths = frame_paths(reel, out)
    if lacking := [frame for frame, path in paths.items() if not _is_there(path)]:
        raise UserError(
            f"'{Path(out, FRAMES)}' lacks {len(lacking)} of {len(paths)} frames: "
            f"{_runs(lacking, reel.frames.step)}. Render them first."
        )
    stills = tuple(paths.values())
    movie = stills[0].parent.with_name(MOVIE)
    return Rendered(stills, 0, movie, assemble_movie(reel, stills, movie))


def reel_of(scene: bpy.types.Scene | None) -> Reel:
    story = story_scene(scene or bpy.context.scene)
    check_renderable(reel := Reel(story, on_screen(story)))
    return reel


def render_warnings(reel: Reel) -> tuple[str, ...]:
    warnings = [f"The linked file '{path}' is missing." for path in missing_libraries()]
    if bpy.app.autoexec_fail:
        warnings.append(
            "The file has scripts or Python drivers, and they are off. Bake what they move."
        )
    return (*warnings, *physics_warnings(reel.story, reel.story.objects))


def frame_paths(reel: Reel, out: PathName) -> dict[int, Path]:
    """Where each frame goes. A folder that holds frames of another edit is refused."""
    folder = output_folder(out)
    output_folder(folder / FRAMES)
    key = _key(reel)
    found: Any = None
    if (folder / RECORD).exists():
        document = read_document(folder / RECORD)
        check_header(document.tables, "render", VERSION, document.source)
        found = document.tables.get("key")
    if found != key:
        if found and any((folder / FRAMES).glob("[!.]*")):
            raise UserError(
                f"'{out}' holds frames of another scene, or of this one before it changed. Choose "
                f"another folder; or delete '{RECORD}' there, and the frames that are out of date."
            )
        record = {"kind": "render", "version": VERSION, "key": key}
        write_texts(folder, {RECORD: json.dumps(record, indent=1) + "\n"})
    return {frame: folder / FRAMES / name for frame, name in reel.file_names().items()}


def _key(reel: Reel) -> str:
    """Of what has not been saved, only the cut and the picture's size are noticed."""
    files = [bpy.data.filepath, *(bpy.path.abspath(each.filepath) for each in bpy.data.libraries)]
    cuts = [(shot.camera.name, shot.start, shot.end, shot.speed) for shot in reel.shots]
    render = reel.scene.render
    size = render.resolution_x, render.resolution_y, render.resolution_percentage
    return fingerprint([[digest(Path(file)) for file in files], reel.scene.name, cuts, size])


def _is_there(path: Path) -> bool:
    return bool((stamp(path) or [0])[0])


def _runs(frames: list[int], step: int) -> str:
    lacking = set(frames)
    firsts = [frame for frame in frames if frame - step not in lacking]
    lasts = [frame for frame in frames if frame + step not in lacking]
    runs = [f"{a}-{b}" if a != b else f"{a}" for a, b in zip(firsts, lasts, strict=True)]
    return ", ".join(runs[:MOST_GAPS_LISTED]) + ", ..." * (len(runs) > MOST_GAPS_LISTED)
