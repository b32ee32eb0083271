"""Staging a written story, and clearing it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import bpy

from ..blender.staging.production import produce
from ..blender.staging.record import read_record, strike
from ..blender.timing import stretch_of
from ..formats.documents import Document, parse_document, read_document
from ..formats.stories import library, load_story, merged
from ..model.errors import refuse
from ..model.progress import Work, finish
from ..model.story import StagedStory, Story
from ..model.time_stretch import story_as_played
from ..story.checking import as_understood, check
from ..story.steps import Step
from .scenes import PathName, editable

# A file; a Text block; TOML or JSON itself, if it has a line break or opens with a brace; the
# same as tables; or a `Story`. Paths in any but a file are relative to the open .blend.
StorySource: TypeAlias = PathName | bpy.types.Text | Mapping[str, Any] | Story


def read_story(story: StorySource) -> Story:
    """Read and check a story. Its characters and clips are opened only when it is staged."""
    faults: list[str] = []
    checked = _checked(story, faults)
    refuse(faults)
    return as_understood(*checked)


def stage_story(scene: bpy.types.Scene | None, story: StorySource) -> StagedStory:
    """Build and animate a story from the scene's first frame, in place of the last one."""
    return finish(staging_story(scene, story))


def staging_story(scene: bpy.types.Scene | None, story: StorySource) -> Work[StagedStory]:
    """`stage_story` in steps. Close it to cancel: nothing is written before the last step."""
    faults: list[str] = []
    staged = yield from produce(scene := editable(scene), *_checked(story, faults), faults)
    return story_as_played(staged, stretch_of(scene), scene.frame_start)


def clear_story(scene: bpy.types.Scene | None = None) -> bool:
    """Remove what `stage_story` made, and put back what it changed. False if there was none."""
    return strike(editable(scene))


def stored_story(scene: bpy.types.Scene | None = None) -> StagedStory | None:
    """What the last `stage_story` returned, as kept on the scene."""
    scene = scene or bpy.context.scene
    assert scene
    staged = read_record(scene).staged
    return staged and story_as_played(staged, stretch_of(scene), scene.frame_start)


def _checked(source: StorySource, faults: list[str]) -> tuple[Story, list[Step]]:
    folder = Path(bpy.path.abspath("//") or ".").absolute()
    written: Document | Story
    if isinstance(source, Story):
        written = source
    elif isinstance(source, Mapping):
        written = Document(source, "Story")
    elif isinstance(source, bpy.types.Text):
        written = parse_document(source.as_string(), source.name)
        if source.filepath:
            folder = Path(bpy.path.abspath(source.filepath)).absolute().parent
    elif isinstance(source, str) and (source.lstrip().startswith("{") or {*"\r\n"} & {*source}):
        written = parse_document(source, "Story")
    else:
        written, folder = read_document(Path(source)), Path(source).absolute().parent
    story = merged(library(), load_story(written, folder, faults))
    return story, check(story, faults)
