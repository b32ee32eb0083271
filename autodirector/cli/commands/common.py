"""What the commands share: opening the input scene, showing progress, and printing."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import bpy

from ...api.input_files import expand_sources, files_in_use, usd_layers
from ...blender.files.open_save import open_scene
from ...blender.read.drivers import is_trusted
from ...core.atomic_write import protect_inputs
from ...core.errors import UserError
from ...formats.dependencies import preset_files, recipe_files, story_files, with_gltf_parts
from ...model.shots import Film


def input_path(options: Namespace) -> Path:
    if options.scene is None and not bpy.data.filepath:
        raise UserError("No scene is open. Name a file, as in: direct shot.blend --out film.blend")
    return Path(options.scene or bpy.data.filepath)


def open_input_scene(options: Namespace) -> Any:
    """Open the scene, and refuse any pending output that it or the command's other files need."""
    protect_inputs(named_inputs(options))
    # Blender decides on trust as it opens a file, so one that it has blocked is opened again.
    if options.scene or (options.trust and not is_trusted()):
        open_scene(input_path(options), run_scripts=options.trust)
    scene = bpy.context.scene
    protect_inputs(files_in_use())
    protect_inputs(usd_layers(options.scene))
    return scene


def named_inputs(options: Namespace) -> Iterator[Path]:
    """The files on the command line that are read, and those that they lead to."""
    given, sources = vars(options), list[Path]()
    yield from with_gltf_parts(given[key] for key in ("scene", "plan") if given.get(key))
    if isinstance(subtitles := given.get("subtitles"), Path):
        yield subtitles
    if preset := given.get("preset"):
        yield from preset_files(preset)
    if story := given.get("story"):
        sources += story_files(story, story.absolute().parent)
    if recipe := given.get("recipe"):
        sources += recipe_files(recipe)
    sources += map(Path, filter(None, (given.get("character"), *given.get("clips", ()))))
    yield from expand_sources(sources)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"autodirector: warning: {warning}", file=sys.stderr)


def print_written(*paths: Path | None) -> None:
    print("Wrote " + ", ".join(str(path) for path in paths if path), flush=True)


def print_shots(film: Film, *paths: Path | None) -> None:
    for shot in (*film.shots, *film.replays):
        frames = f"{shot.start}-{shot.end}"
        print(f"{shot.camera:<7}{frames:>12}{shot.lens_mm:>5.0f} mm  {shot.caption}")
    warn(film.warnings)
    print_written(*paths)
