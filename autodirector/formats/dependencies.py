"""The files that a preset, story, recipe or glTF needs. Faults are left for the run to report."""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ..core.errors import UserError
from ..core.limits import MAX_BASES
from .documents import Document, read_document
from .presets.inheritance import read_layer
from .presets.library import locate_preset
from .recipes import read_recipe
from .stories.reader import load_story

GLB_HEADER = struct.Struct("<4s8xI4x")  # the magic number, and the length of the JSON that follows


def preset_files(preset: str | Path) -> Iterator[Path]:
    """A preset's file and those of its bases, as far as they can be found."""
    with suppress(UserError):
        file = locate_preset(preset)
        for _ in range(MAX_BASES + 1):
            yield file
            if not (base := read_layer(file).tables.get("based_on")):
                return
            file = locate_preset(str(base), file.parent)


def story_files(story: Path | Document, folder: Path) -> list[Path]:
    """A story's file, includes, set, characters, clips and models. Paths start at `folder`."""
    files = [story] if isinstance(story, Path) else []
    with suppress(UserError):
        load_story(read_document(story) if isinstance(story, Path) else story, folder, [], files)
    return files


def recipe_files(recipe: Path) -> Iterator[Path]:
    """A recipe's file, brains, characters and clips. Some may be folders."""
    yield recipe
    with suppress(UserError):
        for group in read_recipe(recipe).groups:
            named = (group.behaviour, *group.characters, *group.clips, *group.takes)
            yield from (each for each in named if isinstance(each, Path))


def with_gltf_parts(files: Iterable[Path]) -> Iterator[Path]:
    """Each file, and the buffers and textures of any that is a glTF."""
    for file in files:
        yield file
        if file.suffix.lower() in (".gltf", ".glb") and os.path.isfile(file):  # noqa: PTH113
            with suppress(OSError, ValueError, TypeError, AttributeError, struct.error):
                yield from _gltf_parts(file)


def _gltf_parts(path: Path) -> Iterator[Path]:
    with path.open("rb") as file:
        magic, length = GLB_HEADER.unpack(head := file.read(GLB_HEADER.size))
        document = json.loads(file.read(length) if magic == b"glTF" else head + file.read())
    for part in (*document.get("buffers", ()), *document.get("images", ())):
        if (uri := part.get("uri")) and not uri.startswith("data:"):
            yield path.parent / unquote(uri)
