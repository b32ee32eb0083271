"""Stages a written story, and reads or clears it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import bpy

from ..blender.story.build import build_story
from ..blender.story.record import read_story_record, remove_story
from ..blender.timing import time_stretch_of
from ..core.errors import raise_faults
from ..core.progress import Work, finish
from ..formats.documents import Document, parse_document, read_document
from ..formats.stories.reader import load_story, merge_stories, story_library
from ..model.story import StagedStory, Story
from ..model.time_stretch import retime_story
from ..story.expand.steps import StoryStep
from ..story.expand.validation import normalise_spelling, validate_story
from .arguments import PathName, editable_scene

# A file; a Text block; TOML or JSON itself, if it has a line break or opens with a brace; the
# same as tables; or a `Story`. Paths in any but a file are relative to the open .blend.
StorySource: TypeAlias = PathName | bpy.types.Text | Mapping[str, Any] | Story


def read_story(story: StorySource) -> Story:
    """Read and check a story. Its characters and clips are opened only when it is staged."""
    faults: list[str] = []
    checked = _load_and_validate(story, faults)
    raise_faults(faults)
    return normalise_spelling(*checked)


def stage_story(scene: bpy.types.Scene | None, story: StorySource) -> StagedStory:
    """Build and animate a story from the scene's first frame, in place of the last one."""
    return finish(staging_story(scene, story))


def staging_story(scene: bpy.types.Scene | None, story: StorySource) -> Work[StagedStory]:
    """`stage_story` in steps. Close it to cancel: nothing is written before the last step."""
    faults: list[str] = []
    scene = editable_scene(scene)
    staged = yield from build_story(scene, *_load_and_validate(story, faults), faults)
    return retime_story(staged, time_stretch_of(scene), scene.frame_start)


def clear_story(scene: bpy.types.Scene | None = None) -> bool:
    """Remove what `stage_story` made, and put back what it changed. False if there was none."""
    return remove_story(editable_scene(scene))


def stored_story(scene: bpy.types.Scene | None = None) -> StagedStory | None:
    """What the last `stage_story` returned, as kept on the scene."""
    scene = scene or bpy.context.scene
    assert scene
    staged = read_story_record(scene).staged
    return staged and retime_story(staged, time_stretch_of(scene), scene.frame_start)


def _load_and_validate(source: StorySource, faults: list[str]) -> tuple[Story, list[StoryStep]]:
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
    story = merge_stories(story_library(), load_story(written, folder, faults))
    return story, validate_story(story, faults)
