"""An edit as scene strips, in a sequencer scene of its own. The animation is left alone.

The two scenes point at each other. A copy of either is not pointed back at, so it owns nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import bpy

from ..model.shots import Film
from .playing import PlayedShot, screened_shots
from .strips import strips_in, strips_of, trim

SCREEN, STORY = "autodirector_screen", "autodirector_screen_of"
ASKED = "autodirector_asked"  # it was built on request, so every Direct builds it again
MADE = "autodirector_strip"  # holds the strip's name, so that a duplicate is the artist's
PICTURE, SPEED = 1, 2  # channels
# Blender 5.2 repeats a frame when a speed strip has just asked for exactly the next screen frame.
NUDGE = 1e-4
RENDER_SETTINGS = (
    *("resolution_x", "resolution_y", "resolution_percentage", "pixel_aspect_x", "pixel_aspect_y"),
    *("fps", "fps_base", "dither_intensity", "film_transparent"),
    *("use_file_extension", "use_overwrite", "use_placeholder"),
)
# These decide which values the others may take.
FIRST = ("media_type", "file_format", "format", "codec", "color_management", "view_transform")


def screen_scene(scene: Any) -> Any:
    """The scene's sequencer scene, or None."""
    screen = scene.get(SCREEN)
    return screen if isinstance(screen, bpy.types.Scene) and screen.get(STORY) == scene else None


def story_scene(scene: Any) -> Any:
    """The scene that a sequencer scene shows. Any other scene shows itself."""
    story = scene.get(STORY)
    return story if isinstance(story, bpy.types.Scene) and story.get(SCREEN) == scene else scene


def follow_edit(scene: Any, film: Film, cameras: Iterable[Any]) -> tuple[str, ...]:
    """Build, rebuild or remove the sequencer scene, as the film needs. Returns warnings."""
    screen = screen_scene(scene)
    if film.screen or (screen and (screen.get(ASKED) or _in_use(screen))):
        return build_sequence(scene, screened_shots(scene, film, cameras))
    remove_sequence(scene)
    return ()


def build_sequence(scene: Any, shots: Sequence[PlayedShot], asked: bool = False) -> tuple[str, ...]:
    """Replace our strips, and keep the artist's above them. Returns warnings."""
    if not (screen := screen_scene(scene)):
        screen = bpy.data.scenes.new(f"{scene.name} Edit")
        scene[SCREEN], screen[STORY] = screen, scene
    if asked:
        screen[ASKED] = True
    _take_settings(screen, scene)
    # Blender 5.2 files this cache by whole frames, and would repeat them in slow motion.
    # 5.0 and 5.1 clear the cache of the context's scene, and crash if that has no sequence editor.
    with bpy.context.temp_override(scene=screen):
        screen.sequence_editor_create().use_cache_raw = False
    muted = _strike(screen)
    theirs = sorted(strips_of(screen), key=lambda strip: -strip.channel)
    if theirs and (lift := SPEED + 1 - theirs[-1].channel) > 0:
        for strip in theirs:
            strip.channel += lift
    frame = scene.frame_start
    for shot in shots:
        _add(screen, scene, shot, frame)
        frame += shot.length
    screen.frame_end, screen.frame_start = frame - 1, scene.frame_start
    screen.frame_current = min(max(screen.frame_current, scene.frame_start), frame - 1)
    return tuple(
        f"Your strip '{name}' in the scene '{screen.name}' was built on the last edit, "
        "so it is muted."
        for name in muted
    )


def remove_sequence(scene: Any) -> bool:
    """If the artist has put it to use, only our strips go. Says whether there was one."""
    screen = screen_scene(scene)
    scene.pop(SCREEN, None)
    if screen and _in_use(screen):
        _strike(screen)
        del screen[STORY]
        screen.pop(ASKED, None)
    elif screen:
        for window in (w for manager in bpy.data.window_managers for w in manager.windows):
            if window.scene == screen:
                window.scene = scene
        bpy.data.scenes.remove(screen)
    return screen is not None


def is_ours(strip: Any) -> bool:
    return bool(strip.get(MADE) == strip.name)


def _in_use(screen: Any) -> bool:
    cut_in = (strip for other in bpy.data.scenes for strip in strips_of(other, nested=True))
    return (
        not all(map(is_ours, strips_of(screen)))
        or bool(screen.objects or screen.timeline_markers)
        or any(strip.type == "SCENE" and strip.scene == screen for strip in cut_in)
    )


def _parts(strip: Any) -> list[Any]:
    """All that a strip is made from: an effect's inputs, and a meta strip's contents."""
    parts = [part for name in ("input_1", "input_2") if (part := getattr(strip, name, None))]
    if strip.type == "META":
        parts += strips_in(strip)
    return [*parts, *(inner for part in parts for inner in _parts(part))]


def _strike(screen: Any) -> list[str]:
    """Remove our strips. Returns the names of the artist's that had to be muted."""
    strips = strips_of(screen)
    # Blender deletes an effect with its input, so such an input becomes the artist's.
    built_on = [s for s in strips if not is_ours(s) and any(map(is_ours, _parts(s)))]
    for strip in built_on:
        strip.mute = True
        for part in filter(is_ours, _parts(strip)):
            del part[MADE]
            part.mute = True
    ours = sorted(filter(is_ours, strips), key=lambda strip: strip.type != "SPEED")
    for strip in ours:
        strips.remove(strip)
    return [strip.name for strip in built_on]


def _add(screen: Any, scene: Any, shot: PlayedShot, frame: int) -> None:
    strips, name = strips_of(screen), f"{shot.camera.name} {shot.timing}".strip()
    # A new strip is as long as its scene, so it is trimmed on a free channel and then moved.
    free = max((strip.channel for strip in strips), default=0) + 1
    strip = strips.new_scene(name, scene, max(free, SPEED), frame - shot.start + scene.frame_start)
    trim(strip, range(frame, frame + shot.length))
    strip.channel, strip.scene_input, strip.scene_camera = PICTURE, "CAMERA", shot.camera
    strip.color_tag = "COLOR_02" if shot.replay else "NONE"
    strip.select, strip[MADE] = False, strip.name
    if shot.speed != 1:
        strip.volume = 0  # a speed strip leaves the sound at its own speed
        source = {"input1" if bpy.app.version >= (4, 5, 0) else "seq1": strip}
        span = {"length": shot.length} if bpy.app.version >= (5, 0, 0) else {}
        speed = strips.new_effect(f"{name} speed", "SPEED", SPEED, frame, **source, **span)
        speed.speed_control = "MULTIPLY"
        speed.speed_factor = shot.speed + NUDGE * (shot.speed > 1)
        speed.select, speed[MADE] = False, speed.name


def _take_settings(screen: Any, scene: Any) -> None:
    for name in RENDER_SETTINGS:
        setattr(screen.render, name, getattr(scene.render, name))
    screen.render.use_sequencer = True
    # Beside the timeline's own renders, and never over them.
    screen.render.filepath = re.sub(r"([^/\\]*)$", r"edit_\1", scene.render.filepath, count=1)
    for group in ("display_settings", "view_settings", "sequencer_colorspace_settings"):
        copy_settings(getattr(screen, group), getattr(scene, group))
    copy_settings(screen.render.image_settings, scene.render.image_settings)
    if scene.render.is_movie_format:
        copy_settings(screen.render.ffmpeg, scene.render.ffmpeg)


def copy_settings(target: Any, source: Any) -> None:
    for prop in sorted(source.bl_rna.properties, key=lambda prop: _rank(prop.identifier)):
        name, value = prop.identifier, getattr(source, prop.identifier)
        if name == "curve_mapping" and value and source.use_curve_mapping:
            target.use_curve_mapping = True
            _copy_curves(target.curve_mapping, value)
        elif name.endswith("_settings"):
            if source.color_management == "OVERRIDE":  # the output's own colour settings
                copy_settings(getattr(target, name), value)
        elif not prop.is_readonly and name != "white_balance_whitepoint":  # derived, and lossy
            with suppress(TypeError):  # a choice that this format does not have
                if getattr(target, name) != value:
                    setattr(target, name, value)


def _rank(name: str) -> int:
    return FIRST.index(name) if name in FIRST else len(FIRST) + name.endswith("view_settings")


def _copy_curves(target: Any, source: Any) -> None:
    copy_settings(target, source)
    for ours, theirs in zip(target.curves, source.curves, strict=True):
        while len(ours.points) > 2:
            ours.points.remove(ours.points[1])
        for point in theirs.points[1:-1]:
            ours.points.new(*point.location)
        for new, point in zip(ours.points, theirs.points, strict=True):
            new.location, new.handle_type = point.location, point.handle_type
    target.update()
