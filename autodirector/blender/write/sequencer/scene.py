"""An edit as scene strips, in a sequencer scene of its own. The animation is left alone.

The two scenes point at each other. A copy of either is not pointed back at, so it owns nothing.

Brings the sequencer scene up to date with the timeline, before it is rendered or saved.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import bpy

from ....core.errors import UserError
from ....model.played_shot import PlayedShot
from ....model.shots import Film
from ...compat import strip_frames, strips_of
from ...read.timeline import screened_shots
from ...records.film import read_film_record
from ...records.scene_settings import OUTPUT, follow_settings, own_settings
from .channels import ChannelMover
from .strip_record import (
    COSMETIC,
    RECORD,
    StripRecord,
    find_edits,
    is_generated_strip,
    read_strip_record,
    slots_for,
    store_strip_record,
)
from .strips import disown_all, remove_unedited, rename_strips, set_aside, update_strips

SCREEN, STORY = "autodirector_screen", "autodirector_screen_of"
ASKED = "autodirector_asked"  # it was built on request, so every Direct builds it again


def sequencer_scene_of(scene: Any) -> Any:
    """The scene's sequencer scene, or None."""
    screen = scene.get(SCREEN)
    return screen if isinstance(screen, bpy.types.Scene) and screen.get(STORY) == scene else None


def source_scene_of(scene: Any) -> Any:
    """The scene that a sequencer scene shows. Any other scene shows itself."""
    story = scene.get(STORY)
    return story if isinstance(story, bpy.types.Scene) and story.get(SCREEN) == scene else scene


def follow_edit(scene: Any, film: Film, cameras: Iterable[Any]) -> tuple[str, ...]:
    """Build, update or remove the sequencer scene, as the film needs. Returns warnings."""
    screen = sequencer_scene_of(scene)
    if film.screen or (screen and (screen.get(ASKED) or _in_use(screen) or _is_set_up(screen))):
        return build_sequence(scene, screened_shots(scene, film, cameras))
    remove_sequence(scene)
    return ()


def build_sequence(scene: Any, shots: Sequence[PlayedShot], asked: bool = False) -> tuple[str, ...]:
    """Make our strips play these shots, and keep all that the artist did. Returns warnings.

    If it is `asked` for, strips that the artist deleted come back.
    """
    if is_new := not (screen := sequencer_scene_of(scene)):
        screen = _new_screen(scene)
    if asked:
        screen[ASKED] = True
    wanted = slots_for(scene, shots)
    old = read_strip_record(screen, wanted)
    settings = follow_settings(screen, scene, None if is_new else old.settings)
    if not screen.sequence_editor:
        _add_editor(screen)
    slots, warnings = update_strips(screen, scene, old, shots, wanted, asked)
    slots = rename_strips(screen, slots, shots)
    new = StripRecord(slots, (scene.frame_start, scene.frame_end), settings)
    _follow_range(screen, old.frames, new.frames)
    store_strip_record(screen, new)
    return tuple(warnings)


def remove_sequence(scene: Any) -> bool:
    """If the artist has put it to use, only our unedited strips go. Says whether there was one."""
    screen = sequencer_scene_of(scene)
    if screen and _in_use(screen):
        remove_unedited(screen, read_strip_record(screen).slots)
        ours = [
            s for s in strips_of(screen, nested=True) if is_generated_strip(s) and s.type == "SCENE"
        ]
        set_aside(screen, channels := ChannelMover(screen), ours)
        channels.settle(lambda strip: not strip.mute)
        disown_all(screen)
        for key in (STORY, ASKED, RECORD):
            screen.pop(key, None)
    elif screen:
        for window in (w for manager in bpy.data.window_managers for w in manager.windows):
            if window.scene == screen:
                window.scene = scene
        bpy.data.scenes.remove(screen)
    scene.pop(SCREEN, None)
    return screen is not None


def removal_warnings(scene: Any) -> tuple[str, ...]:
    """What `remove_sequence` would keep, and where. Call it first."""
    if not ((screen := sequencer_scene_of(scene)) and _in_use(screen)):
        return ()
    return (
        f"The scene '{screen.name}' is kept, since it holds your work. Any shot's strip that you "
        "edited is there, muted, above the others.",
    )


def has_own_picture(screen: Any) -> bool:
    """Whether the sequencer scene shows anything other than the story through its cameras."""
    record = read_strip_record(screen)
    live = [slot for slot in record.slots if not slot.aside]
    edits, strips = find_edits(screen, live), strips_of(screen)
    return (
        any(
            not (is_generated_strip(strip) or strip.mute or strip.type == "SOUND")
            for strip in strips
        )
        or len(edits) < len(live)
        or any(not COSMETIC.fullmatch(path) for paths in edits.values() for path in paths)
        or _frames(screen) != record.frames
        or bool(own_settings(screen, record.settings) - {f"render.{name}" for name in OUTPUT})
    )


def _in_use(screen: Any) -> bool:
    cut_in = (strip for other in bpy.data.scenes for strip in strips_of(other, nested=True))
    return (
        not all(map(is_generated_strip, strips_of(screen)))
        or bool(screen.objects or screen.timeline_markers)
        or any(strip.type == "SCENE" and strip.scene == screen for strip in cut_in)
        or _has_edited_strips(screen)
    )


def _has_edited_strips(screen: Any) -> bool:
    edits = find_edits(screen, read_strip_record(screen).slots)
    # More strips than slots means that the artist has copied one.
    return any(edits.values()) or len(edits) < sum(s.type == "SCENE" for s in strips_of(screen))


def _is_set_up(screen: Any) -> bool:
    """Whether the artist has changed its frame range or its output settings."""
    record = read_strip_record(screen)
    return _frames(screen) != record.frames or bool(own_settings(screen, record.settings))


def _new_screen(scene: Any) -> Any:
    screen = bpy.data.scenes.new(f"{scene.name} Edit")
    scene[SCREEN], screen[STORY] = screen, scene
    screen.render.use_sequencer = True
    return screen


def _add_editor(screen: Any) -> None:
    # Blender 5.2 files this cache by whole frames, and would repeat them in slow motion.
    # 5.0 and 5.1 clear the cache of the context's scene, and crash if that has no sequence editor.
    with bpy.context.temp_override(scene=screen):
        screen.sequence_editor_create().use_cache_raw = False


def _frames(screen: Any) -> range:
    return range(screen.frame_start, screen.frame_end + 1)


def _follow_range(screen: Any, old: range, new: range) -> None:
    """An end that the artist moved outwards keeps its margin, and one moved inwards stays."""
    if old == new:
        return
    start, stop, now = new.start, new.stop, _frames(screen)
    if old:
        theirs = [
            strip_frames(s) for s in strips_of(screen) if not (is_generated_strip(s) or s.mute)
        ]
        if now.start < old.start:
            reached = max(now.start, min((frames.start for frames in theirs), default=new.start))
            start = min(now.start + new.start - old.start, reached)
        elif old.start < now.start and now.start in new:
            start = now.start
        if now.stop > old.stop:
            reached = min(now.stop, max((frames.stop for frames in theirs), default=new.stop))
            stop = max(now.stop + new.stop - old.stop, reached)
        elif start < now.stop < min(old.stop, new.stop):
            stop = now.stop
    screen.frame_end, screen.frame_start = stop - 1, start
    screen.frame_current = min(max(screen.frame_current, start), stop - 1)


def refresh_sequence(scene: Any) -> tuple[str, ...]:
    """Takes a scene or its sequencer scene, and writes only what differs. Returns warnings."""
    story = source_scene_of(scene)
    if not (screen := sequencer_scene_of(story)) or screen.library:
        return ()
    record = read_film_record(story)
    try:
        shots = screened_shots(story, record.film, record.cameras)
    except UserError:  # there is no camera, and so no edit to follow
        return ()
    return build_sequence(story, shots)


def refresh_sequences() -> tuple[str, ...]:
    """Of every scene in the file. Returns warnings."""
    stories = [scene for scene in bpy.data.scenes if sequencer_scene_of(scene)]
    return tuple(warning for scene in stories for warning in refresh_sequence(scene))
