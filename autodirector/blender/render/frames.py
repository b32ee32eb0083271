"""Renders a finished edit frame by frame as the scene is set up, and digests its data."""

from __future__ import annotations

import hashlib
import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, PackedFile

from ...core.atomic_write import atomic_outputs, truncation_error, write_error
from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...core.temp_files import temp_folder
from ...director.edit.strip_layout import lay_out_slots
from ...formats.truncated_files import is_complete_mp4, is_complete_png
from ...model.played_shot import PlayedShot
from ..compat import override_file_format
from ..overrides import Overrides
from ..physics import fill_caches, times_to_step
from ..read.timeline import played_shots
from ..rna import RnaWalk, WalkRules, as_text
from ..silence_output import operator_errors, silence_output
from ..timing import set_time
from ..write.sequencer.scene import has_own_picture, sequencer_scene_of
from .workbench import discard_render_result, looking_through, require_graphics

# Blender says nothing when a full disk cuts one of these short.
COMPLETENESS_CHECKS = {".png": is_complete_png, ".mp4": is_complete_mp4}
# Called with the name and the content of a file that is about to appear.
FileCallback = Callable[[str, Path], None]
# The digest leaves out selection and other state of the editors, and what Blender derives.
IGNORED = re.compile(
    r"rna_type|original|depsgraph|preview|tag|use_(fake|extra)_user|is_runtime_data|asset_data"
    r"|library_weak_reference|tool_settings|cursor|select(ed|ed_nodes|_.*)?|show_expanded|is_valid"
    r"|is_active|active(?!_(render|clip)$).*|matrix_(world|local|basis)|dimensions|threads|bl_.*"
    r"|motion_path|texspace_(location|size)|transform_orientation_slots|autodirector.*"
)
IGNORED_BY_TYPE = {
    "Scene": "frame_current frame_subframe frame_float use_preview_range",
    "RenderSettings": "filepath",
    "ViewLayer": "objects",
    "Collection": "all_objects",
    "PoseBone": "matrix",
    "Armature": "edit_bones",
    "SequenceEditor": "sequences_all strips_all",
    "ImageUser": "frame_current",
    # These change when an image is loaded, or load it.
    "Image": "pixels resolution file_format render_slots use_half_precision",
    # A mesh's attributes hold these.
    "Mesh": "edges loops loop_triangles loop_triangle_polygons color_attributes vertices"
    " vertex_normals polygon_normals corner_normals vertex_colors",
    "MeshPolygon": "vertices",
    "MeshUVLoopLayer": "data uv vertex_selection edge_selection pin",
    "ShapeKey": "points",
}
# Our own custom properties, and the attributes that hold selections.
IGNORED_PATHS = re.compile(r'\["autodirector|attributes\["\.((uv_)?select_|(vs|es|pn)\.)')
MIN_BULK_ITEMS = 16


@dataclass(frozen=True)
class RenderableEdit:
    """An edit's shots, laid out on screen frames for rendering."""

    story: Any  # the scene that holds the animation
    shots: Sequence[PlayedShot]  # in screen order
    warnings: tuple[str, ...] = ()  # from bringing its strips up to date

    @property
    def is_timeline(self) -> bool:
        """Whether the markers alone play it, with no replays or changes of order or speed."""
        return [replace(shot, planned=None) for shot in self.shots] == played_shots(self.story)

    @property
    def scene(self) -> Any:
        """The scene to render: the sequencer scene only if the artist changed its picture."""
        sequencer = sequencer_scene_of(self.story)
        return sequencer if sequencer and has_own_picture(sequencer) else self.story

    @property
    def spans(self) -> list[range]:
        """The screen frames of each shot."""
        slots = lay_out_slots(self.story.frame_start, self.shots)
        return [range(slot.start, slot.stop) for slot in slots]

    @property
    def frames(self) -> range:
        scene = self.scene
        stop = self.spans[-1].stop if scene == self.story else scene.frame_end + 1
        return range(scene.frame_start, stop, scene.frame_step)

    @property
    def has_image_format(self) -> bool:
        """Whether the scene writes stills. A format that Blender has dropped reads as empty."""
        render = self.scene.render
        return not render.is_movie_format and bool(render.image_settings.file_format)

    def file_names(self) -> dict[int, str]:
        ending = self.scene.render.file_extension if self.has_image_format else ".png"
        return {frame: f"{frame:04}{ending}" for frame in self.frames}

    def views(self) -> dict[int, tuple[float, Any]]:
        """By screen frame, the time and camera to render. With None, the markers choose."""
        if self.scene != self.story or self.is_timeline:
            return {frame: (frame, None) for frame in self.frames}
        return {
            frame: (min(time, self.story.frame_end), shot.camera)
            for shot, span in zip(self.shots, self.spans, strict=True)
            for frame, time in zip(span, shot.times, strict=True)
        }


def check_renderable(edit: RenderableEdit) -> None:
    render = edit.scene.render
    if render.use_multiview and render.image_settings.views_format == "INDIVIDUAL":
        raise UserError(
            f"Scene '{edit.scene.name}' writes a file for each view. In Output Properties, set "
            "Views Format to Stereo 3D, or turn Stereoscopy off."
        )


def edit_digest(edit: RenderableEdit) -> str:
    """A digest of the scenes' data, saved or not, wherever their playheads are."""
    scenes = list(dict.fromkeys((edit.story, edit.scene)))
    with _render_settings(edit):
        for scene in scenes:
            set_time(scene, scene.frame_start)
        return data_digest(scenes)


def render_frames(
    edit: RenderableEdit, paths: dict[int, Path], before_publish: FileCallback
) -> Work[None]:
    """Render each frame to its path, atomically. Unbaked simulations run from their start."""
    if not paths:
        return
    scene, story, views = edit.scene, edit.story, edit.views()
    if story.render.engine != "CYCLES":
        require_graphics()
    for image in bpy.data.images:  # or Blender would draw what the file held when it was loaded
        if image.has_data and image.filepath and not (image.is_dirty or image.packed_file):
            image.buffers_free()
    wanted: dict[float, list[int]] = {}
    for frame in paths:
        wanted.setdefault(views[frame][0], []).append(frame)
    with _render_settings(edit), temp_folder() as scratch:
        # The sequencer visits the story out of order, and an open shutter sees the next frames.
        last = max(wanted) if scene == story else story.frame_end
        beyond = last + math.ceil(story.render.motion_blur_shutter)
        yield from fill_caches(story, beyond)
        if scene != story or story.render.use_motion_blur:
            for time, _ in times_to_step(story, [beyond]):
                yield Progress("Simulating", 0)
                set_time(story, time)
        done = 0
        for time, shown in times_to_step(scene, wanted):
            set_time(scene, time)
            if not shown:
                yield Progress("Simulating", done / len(paths))
            for frame in wanted[time] if shown else ():
                yield Progress(f"Rendering frame {frame}", done / len(paths))
                with looking_through(scene, views[frame][1]):
                    render_to(scene, paths[frame], scratch, before_publish)
                done += 1


def render_to(
    scene: Any, path: Path, scratch: Path, before_publish: FileCallback, animation: bool = False
) -> None:
    """Render the current frame, or the animation, to `path`, which appears only once complete."""
    # By way of a plain name, since Blender reads # and { } in an output's path.
    plain = scratch / f"render{path.suffix}"
    errors = operator_errors(f"Blender cannot render '{path}'")
    with atomic_outputs(None, path) as drafts, Overrides() as overrides:
        overrides.update(scene.render, filepath=str(plain), use_file_extension=False)
        try:
            with errors, bpy.context.temp_override(scene=scene), silence_output():
                bpy.ops.render.render(animation=animation, write_still=not animation)
            if not COMPLETENESS_CHECKS.get(path.suffix, Path.is_file)(plain):
                raise truncation_error(plain)
            before_publish(path.name, plain)
            shutil.move(plain, drafts[path], shutil.copyfile)
        except OSError as error:
            raise write_error(path, error) from error


@contextmanager
def _render_settings(edit: RenderableEdit) -> Iterator[None]:
    """Restore the playheads afterwards. Meanwhile, a scene set to write a movie writes PNGs."""
    with Overrides() as overrides:
        discard_render_result(overrides)
        for scene in {edit.story, edit.scene}:
            overrides.preserve_playhead(scene)
        if not edit.has_image_format:
            override_file_format(overrides, edit.scene.render.image_settings, "PNG")
        yield


def _is_bulk(items: Any) -> bool:
    """Whether there are many, like vertices or keyframes: nameless, and all of one type."""
    rna = getattr(items[0], "bl_rna", None)  # an empty slot has none
    is_element = rna is not None and rna.base is None and "name" not in rna.properties
    return is_element and len(items) >= MIN_BULK_ITEMS


DIGEST_RULES = WalkRules(IGNORED, IGNORED_BY_TYPE, _is_bulk, exhaustive=True)


def data_digest(scenes: Iterable[Any]) -> str:
    """SHA-256 of every editable value that can be reached from the scenes, saved or not.

    `bpy.data.is_dirty` misses what scripts change, and two saves of the same data differ.
    Animated values are read as they stand, so go to a fixed frame first. The result can only be
    compared within one version of Blender.
    """
    sha, blocks = hashlib.sha256(), list(scenes)
    seen = set(blocks)
    with silence_output(errors=True):  # Blender logs each enum of an old file that is invalid
        for block in blocks:
            walk = RnaWalk(block, DIGEST_RULES)
            packed = [each.data for _, each in walk if isinstance(each, PackedFile)]
            values = {path: v for path, v in walk.values.items() if not IGNORED_PATHS.search(path)}
            for data in (ascii((block.name_full, as_text(values))).encode(), *packed):
                sha.update(data)
            sha.update(_data_outside_rna(block))
            blocks += (new := [b for b in dict.fromkeys(_blocks_in([values])) if b not in seen])
            seen.update(new)
    return sha.hexdigest()


def _data_outside_rna(block: Any) -> bytes:
    """Vertex weights, or painted pixels. Reading weights moves attributes, so not during a walk."""
    if isinstance(block, bpy.types.Object) and block.type == "MESH" and block.vertex_groups:
        mesh: Any = block.data
        return ascii([[(g.group, g.weight) for g in v.groups] for v in mesh.vertices]).encode()
    if isinstance(block, bpy.types.Image) and block.is_dirty:
        painted: Any = block.pixels
        painted.foreach_get(pixels := np.empty(len(painted), np.float32))
        return pixels.tobytes()
    return b""


def _blocks_in(values: Iterable[Any]) -> Iterator[Any]:
    """The data-blocks among the values, and in the groups and lists of custom properties."""
    for value in values:
        if isinstance(value, ID):
            yield value
        elif isinstance(value, (dict, list)):
            yield from _blocks_in(value.values() if isinstance(value, dict) else value)
