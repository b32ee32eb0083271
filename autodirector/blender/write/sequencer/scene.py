"""The sequencer scene, which plays an edit as scene strips and leaves the animation alone.

It and its source scene point at each other. A copy of either is not pointed back at, so it owns
nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import bpy

from ....core.errors import UserError
from ....director.edit.strip_layout import StripRecord, follow_frame_range, lay_out_slots
from ....model.played_shot import PlayedShot
from ....model.shots import Film
from ...compat import disable_strip_caches, strip_frames, strips_of
from ...read.timeline import screened_shots
from ...records.film import read_film_record
from ...records.scene_settings import OUTPUT_FILES, edited_output_settings, follow_output_settings
from ...records.stand_ins import STAND_INS_KEY
from ...timing import frame_range
from ..stand_ins.links import refresh_dependents
from .channels import ChannelMover
from .strip_record import (
    COSMETIC_PATHS,
    STRIPS_KEY,
    find_strip_edits,
    is_generated_strip,
    read_strip_record,
    store_strip_record,
)
from .strips import disown_all, remove_unedited, rename_strips, set_strips_aside, update_strips

SEQUENCER_KEY, SOURCE_KEY = "autodirector_screen", "autodirector_screen_of"
ASKED_KEY = "autodirector_asked"  # it was built on request, so every Direct builds it again


def sequencer_scene_of(scene: Any) -> Any:
    """The scene's sequencer scene, or None."""
    sequencer = scene.get(SEQUENCER_KEY)
    return (
        sequencer
        if isinstance(sequencer, bpy.types.Scene) and sequencer.get(SOURCE_KEY) == scene
        else None
    )


def source_scene_of(scene: Any) -> Any:
    """The scene that a sequencer scene shows. Any other scene shows itself."""
    source = scene.get(SOURCE_KEY)
    return (
        source
        if isinstance(source, bpy.types.Scene) and source.get(SEQUENCER_KEY) == scene
        else scene
    )


def update_sequence(scene: Any, film: Film, cameras: Iterable[Any]) -> tuple[str, ...]:
    """Build, update or remove the sequencer scene, as the film needs. Returns warnings."""
    sequencer = sequencer_scene_of(scene)
    if film.screen or (
        sequencer
        and (
            sequencer.get(ASKED_KEY) or _has_artist_work(sequencer) or _has_own_settings(sequencer)
        )
    ):
        return build_sequence(scene, screened_shots(scene, film, cameras))
    remove_sequence(scene)
    return ()


def build_sequence(scene: Any, shots: Sequence[PlayedShot], asked: bool = False) -> tuple[str, ...]:
    """Make our strips play these shots, and keep all that the artist did. Returns warnings.

    If it is `asked` for, strips that the artist deleted come back.
    """
    if is_new := not (sequencer := sequencer_scene_of(scene)):
        sequencer = _new_sequencer_scene(scene)
    if asked:
        sequencer[ASKED_KEY] = True
    wanted = lay_out_slots(scene.frame_start, shots)
    old = read_strip_record(sequencer, wanted)
    settings = follow_output_settings(sequencer, scene, None if is_new else old.settings)
    if not sequencer.sequence_editor:
        # Blender 5.2 files this cache by whole frames, and would repeat them in slow motion.
        disable_strip_caches(sequencer, "raw")
    slots, warnings = update_strips(sequencer, scene, old, shots, wanted, asked)
    slots = rename_strips(sequencer, slots, shots)
    new = StripRecord(slots, (scene.frame_start, scene.frame_end), settings)
    _follow_range(sequencer, old.frames, new.frames)
    store_strip_record(sequencer, new)
    return tuple(warnings)


def remove_sequence(scene: Any) -> bool:
    """Remove the sequencer scene, or only our unedited strips if it holds the artist's work.

    Returns whether there was one.
    """
    sequencer = sequencer_scene_of(scene)
    if sequencer and _has_artist_work(sequencer):
        remove_unedited(sequencer, read_strip_record(sequencer).slots)
        ours = [
            s
            for s in strips_of(sequencer, nested=True)
            if is_generated_strip(s) and s.type == "SCENE"
        ]
        set_strips_aside(sequencer, channels := ChannelMover(sequencer), ours)
        channels.settle(lambda strip: not strip.mute)
        disown_all(sequencer)
        for key in (SOURCE_KEY, ASKED_KEY, STRIPS_KEY):
            sequencer.pop(key, None)
    elif sequencer:
        for window in (w for manager in bpy.data.window_managers for w in manager.windows):
            if window.scene == sequencer:
                window.scene = scene
        bpy.data.scenes.remove(sequencer)
    scene.pop(SEQUENCER_KEY, None)
    return sequencer is not None


def removal_warnings(scene: Any) -> tuple[str, ...]:
    """Warnings of what `remove_sequence` will keep, and where. Call this first."""
    if not ((sequencer := sequencer_scene_of(scene)) and _has_artist_work(sequencer)):
        return ()
    return (
        f"The scene '{sequencer.name}' is kept, since it holds your work. Any shot's strip that "
        "you edited is there, muted, above the others.",
    )


def has_own_picture(sequencer: Any) -> bool:
    """Whether the sequencer scene shows anything other than the story through its cameras."""
    record = read_strip_record(sequencer)
    live = [slot for slot in record.slots if not slot.aside]
    edits, strips = find_strip_edits(sequencer, live), strips_of(sequencer)
    return (
        any(
            not (is_generated_strip(strip) or strip.mute or strip.type == "SOUND")
            for strip in strips
        )
        or len(edits) < len(live)
        or any(not COSMETIC_PATHS.fullmatch(path) for paths in edits.values() for path in paths)
        or frame_range(sequencer) != record.frames
        or bool(
            edited_output_settings(sequencer, record.settings)
            - {f"render.{name}" for name in OUTPUT_FILES}
        )
    )


def _has_artist_work(sequencer: Any) -> bool:
    cut_in = (strip for other in bpy.data.scenes for strip in strips_of(other, nested=True))
    return (
        not all(map(is_generated_strip, strips_of(sequencer)))
        or bool(sequencer.objects or sequencer.timeline_markers)
        or any(strip.type == "SCENE" and strip.scene == sequencer for strip in cut_in)
        or _has_edited_strips(sequencer)
    )


def _has_edited_strips(sequencer: Any) -> bool:
    edits = find_strip_edits(sequencer, read_strip_record(sequencer).slots)
    # More strips than slots means that the artist has copied one.
    return any(edits.values()) or len(edits) < sum(s.type == "SCENE" for s in strips_of(sequencer))


def _has_own_settings(sequencer: Any) -> bool:
    """Whether the artist has changed its frame range or its output settings."""
    record = read_strip_record(sequencer)
    return frame_range(sequencer) != record.frames or bool(
        edited_output_settings(sequencer, record.settings)
    )


def _new_sequencer_scene(scene: Any) -> Any:
    sequencer = bpy.data.scenes.new(f"{scene.name} Edit")
    scene[SEQUENCER_KEY], sequencer[SOURCE_KEY] = sequencer, scene
    sequencer.render.use_sequencer = True
    return sequencer


def _follow_range(sequencer: Any, old: range, new: range) -> None:
    if old != new:
        theirs = [s for s in strips_of(sequencer) if not (is_generated_strip(s) or s.mute)]
        frames = follow_frame_range(frame_range(sequencer), old, new, [*map(strip_frames, theirs)])
        sequencer.frame_end, sequencer.frame_start = frames.stop - 1, frames.start
        sequencer.frame_current = min(max(sequencer.frame_current, frames.start), frames.stop - 1)


def refresh_sequence(scene: Any) -> tuple[str, ...]:
    """Update a story's strips and stand-ins from its markers, by either scene. Returns warnings."""
    refresh_dependents(source := source_scene_of(scene))
    if not (sequencer := sequencer_scene_of(source)) or sequencer.library:
        return ()
    record = read_film_record(source)
    try:
        shots = screened_shots(source, record.film, record.cameras)
    except UserError:  # there is no camera, and so no edit to follow
        return ()
    return build_sequence(source, shots)


def refresh_sequences() -> tuple[str, ...]:
    """`refresh_sequence` for every scene in the file. Returns warnings."""
    sources = [
        scene for scene in bpy.data.scenes if sequencer_scene_of(scene) or scene.get(STAND_INS_KEY)
    ]
    return tuple(warning for scene in sources for warning in refresh_sequence(scene))
