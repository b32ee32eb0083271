"""Renders the frames of a finished edit one at a time, with the scene's own engine and settings."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from ...core.atomic_write import atomic_outputs, truncation_error, write_error
from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...core.temp_files import temp_folder
from ...formats.truncation import is_complete_mp4, is_complete_png
from ...model.played_shot import PlayedShot
from ..compat import strips_of
from ..read.timeline import played_shots
from ..silence_output import operator_error_cause, silence_output
from ..write.sequencer.scene import sequencer_scene_of
from ..write.sequencer.strip_record import is_generated_strip
from .data_digest import data_digest
from .playhead import fill_caches, go_to, looking_through, times_to_step
from .workbench import forget_render_result, override, require_graphics

# Blender says nothing when a full disk cuts one of these short.
WHOLE = {".png": is_complete_png, ".mp4": is_complete_mp4}
# Is told the name and the content of a file that is about to appear.
FileCallback = Callable[[str, Path], None]


@dataclass(frozen=True)
class RenderableEdit:
    """An edit, by its frames on the screen."""

    story: Any
    shots: Sequence[PlayedShot]  # in screen order
    warnings: tuple[str, ...] = ()  # from bringing its strips up to date

    @property
    def is_timeline(self) -> bool:
        """Whether the markers alone play it."""
        return [replace(shot, planned=None) for shot in self.shots] == played_shots(self.story)

    @property
    def scene(self) -> Any:
        """What is rendered. Only the sequencer can lay the artist's own pictures over the cut."""
        screen = sequencer_scene_of(self.story)
        theirs = [s for s in strips_of(screen) if not is_generated_strip(s)] if screen else []
        return screen if any(s.type != "SOUND" and not s.mute for s in theirs) else self.story

    @property
    def spans(self) -> list[range]:
        """Of each shot."""
        spans, frame = [], self.story.frame_start
        for shot in self.shots:
            spans.append(range(frame, frame := frame + shot.length))
        return spans

    @property
    def frames(self) -> range:
        scene = self.scene
        stop = self.spans[-1].stop if scene == self.story else scene.frame_end + 1
        return range(scene.frame_start, stop, scene.frame_step)

    @property
    def has_image_format(self) -> bool:
        """An old file may have a movie format that Blender has dropped, which reads as ""."""
        render = self.scene.render
        return not render.is_movie_format and bool(render.image_settings.file_format)

    def file_names(self) -> dict[int, str]:
        ending = self.scene.render.file_extension if self.has_image_format else ".png"
        return {frame: f"{frame:04}{ending}" for frame in self.frames}

    def views(self) -> dict[int, tuple[float, Any]]:
        """The time and the camera of each frame. With no camera, it is left to the scene."""
        if self.scene != self.story or self.is_timeline:
            return {frame: (frame, None) for frame in self.frames}
        return {
            frame: (min(time, self.story.frame_end), shot.camera)
            for shot, span in zip(self.shots, self.spans, strict=True)
            for frame, time in zip(span, shot.times, strict=True)
        }


def check_renderable(reel: RenderableEdit) -> None:
    render = reel.scene.render
    if render.use_multiview and render.image_settings.views_format == "INDIVIDUAL":
        raise UserError(
            f"Scene '{reel.scene.name}' writes a file for each view. In Output Properties, set "
            "Views Format to Stereo 3D, or turn Stereoscopy off."
        )


def edit_digest(reel: RenderableEdit) -> str:
    """A digest of the scenes' data, saved or not, wherever their playheads are."""
    scenes = list(dict.fromkeys((reel.story, reel.scene)))
    with _borrowed(reel):
        for scene in scenes:
            go_to(scene, scene.frame_start)
        return data_digest(scenes)


def render_frames(reel: RenderableEdit, paths: dict[int, Path], vouch: FileCallback) -> Work[None]:
    """Each file appears whole. Simulations that are not baked are run from their start."""
    if not paths:
        return
    scene, story, views = reel.scene, reel.story, reel.views()
    if story.render.engine != "CYCLES":
        require_graphics()
    for image in bpy.data.images:  # or Blender would draw what the file held when it was loaded
        if image.has_data and image.filepath and not (image.is_dirty or image.packed_file):
            image.buffers_free()
    wanted: dict[float, list[int]] = {}
    for frame in paths:
        wanted.setdefault(views[frame][0], []).append(frame)
    with _borrowed(reel), temp_folder() as scratch:
        # The sequencer visits the story out of order, and an open shutter sees the next frames.
        last = max(wanted) if scene == story else story.frame_end
        beyond = last + math.ceil(story.render.motion_blur_shutter)
        yield from fill_caches(story, beyond)
        if scene != story or story.render.use_motion_blur:
            for time, _ in times_to_step(story, [beyond]):
                yield Progress("Simulating", 0)
                go_to(story, time)
        done = 0
        for time, shown in times_to_step(scene, wanted):
            go_to(scene, time)
            if not shown:
                yield Progress("Simulating", done / len(paths))
            for frame in wanted[time] if shown else ():
                yield Progress(f"Rendering frame {frame}", done / len(paths))
                with ExitStack() as undo:
                    if camera := views[frame][1]:
                        undo.enter_context(looking_through(scene, camera))
                    render_to(scene, paths[frame], scratch, vouch)
                done += 1


def render_to(
    scene: Any, path: Path, scratch: Path, vouch: FileCallback, animation: bool = False
) -> None:
    # By way of a plain name, since Blender reads # and { } in an output's path.
    plain = scratch / f"render{path.suffix}"
    with atomic_outputs(None, path) as drafts, ExitStack() as undo:
        override(undo, scene.render, filepath=str(plain), use_file_extension=False)
        try:
            with bpy.context.temp_override(scene=scene), silence_output():
                bpy.ops.render.render(animation=animation, write_still=not animation)
            if not WHOLE.get(path.suffix, Path.is_file)(plain):
                raise truncation_error(plain)
            vouch(path.name, plain)
            shutil.move(plain, drafts[path], shutil.copyfile)
        except RuntimeError as error:
            raise UserError(
                f"Blender cannot render '{path}': {operator_error_cause(error)}."
            ) from error
        except OSError as error:
            raise write_error(path, error) from error


@contextmanager
def _borrowed(reel: RenderableEdit) -> Iterator[None]:
    with ExitStack() as undo:
        forget_render_result(undo)
        for scene in {reel.story, reel.scene}:
            undo.callback(setattr, scene, "camera", scene.camera)  # markers change it
            undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        if not reel.has_image_format:
            output = reel.scene.render.image_settings
            for name in ("color_depth", "color_mode", "file_format"):  # a new format resets them
                if value := getattr(output, name):
                    undo.callback(setattr, output, name, value)
            if hasattr(output, "media_type"):  # 5.0 and later
                override(undo, output, media_type="IMAGE")
            output.file_format = "PNG"
        yield
