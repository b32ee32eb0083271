"""Renders the stills of a preview by the quickest way that the scene and the machine allow.

A render starts by evaluating the whole scene afresh, which often takes longer than the picture.
So many stills are drawn in one render, unless a simulation has to be stepped between them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from time import monotonic
from typing import Any

import bpy

from ...core.atomic_write import truncation_error
from ...core.progress import Progress, Work
from ...core.temp_files import defer_signals
from ...formats.truncated_files import is_complete_png
from ..overrides import Overrides
from ..physics import fill_caches, times_to_step
from ..read.timeline import played_shots
from ..timing import set_time
from .raster.frames import can_draw, draw_stills
from .still import Still
from .workbench import looking_through, render_png, run_render

# How long one render may go on with no progress shown. A window also has to stay responsive.
BACKGROUND_STEP_S, WINDOW_STEP_S = 4.0, 0.2


def write_stills(scene: Any, stills: Sequence[Still], doing: str) -> Work[None]:
    """Write each still's file. The scene must be under the settings of a preview."""
    yield from fill_caches(scene, max(still.time for still in stills))
    if _simulates(scene) or scene.render.engine != "BLENDER_WORKBENCH":
        yield from _one_by_one(scene, stills, doing)
        return
    seconds = BACKGROUND_STEP_S if bpy.app.background else WINDOW_STEP_S
    done, at_once, needs_workbench = 0, 1, not can_draw(scene)
    for run in _runs(scene, stills):
        while run:
            yield Progress(doing, done / len(stills))
            set_time(scene, run[0].time)
            with looking_through(scene, run[0].camera):
                if needs_workbench:
                    began, count = monotonic(), _render_consecutive(scene, run[:at_once])
                    fitting = int(count * seconds / max(monotonic() - began, 1e-3))
                    at_once = max(1, fitting)
                else:
                    count = draw_stills(scene, run, seconds)
                    needs_workbench = not count
            run, done = run[count:], done + count


def _simulates(scene: Any) -> bool:
    apart = scene.frame_start, scene.frame_start + 2
    return len(times_to_step(scene, apart)) > len(apart)


def _one_by_one(scene: Any, stills: Sequence[Still], doing: str) -> Work[None]:
    wanted: dict[float, list[Still]] = {}
    for still in stills:
        wanted.setdefault(still.time, []).append(still)
    steps = times_to_step(scene, wanted)
    for done, (time, shown) in enumerate(steps):
        yield Progress(doing, done / len(steps))
        set_time(scene, time)
        for still in wanted[time] if shown else ():
            with looking_through(scene, still.camera):
                _render_one(scene, still)


def _runs(scene: Any, stills: Sequence[Still]) -> list[list[Still]]:
    """The stills in groups, within which neither their camera nor the markers' changes."""
    marked = {
        frame: shot.camera
        for shot in played_shots(scene)
        for frame in range(shot.start, shot.end + 1)
    }

    def cameras(still: Still) -> object:
        # Outside the frame range other markers may play, so each still there stands alone.
        return still.camera, marked.get(math.floor(still.time), still)

    return [list(run) for _, run in groupby(stills, cameras)]


def _render_one(scene: Any, still: Still) -> None:
    with Overrides() as overrides:
        overrides.update(scene.render, stamp_note_text=still.note(still.camera))
        render_png(scene, still.path)


def _render_consecutive(scene: Any, stills: Sequence[Still]) -> int:
    """Render the first still, and those on the frames that follow it. Returns how many."""
    first, count = stills[0], 1
    whole = first.time % 1 == 0 and first.time >= 0
    while whole and count < len(stills) and stills[count].time == first.time + count:
        count += 1
    if count == 1:
        _render_one(scene, first)
        return 1
    frames = {int(still.time): still for still in stills[:count]}
    render = scene.render
    handlers: Any = bpy.app.handlers
    whole_range = scene.frame_start, scene.frame_end

    def restore_range(*_: object) -> None:  # as soon as the render has it, since drivers read it
        scene.frame_start, scene.frame_end = whole_range

    def stamp(changed: Any, depsgraph: Any) -> None:
        if changed.original == scene and (still := frames.get(scene.frame_current)):
            render.stamp_note_text = still.note(still.camera.evaluated_get(depsgraph))

    # Blender would swallow an interrupt that was raised in a handler.
    with defer_signals(), Overrides() as overrides:
        overrides.update(render, filepath=str(first.path.with_name("frame")), use_overwrite=True)
        overrides.update(render, use_placeholder=False, use_file_extension=True)
        overrides.update(scene, frame_step=1)
        overrides.preserve(render, "stamp_note_text")
        overrides.callback(restore_range)
        scene.frame_start, scene.frame_end = min(frames), max(frames)
        for event, handler in (
            (handlers.render_init, restore_range),
            (handlers.frame_change_post, stamp),
        ):
            event.append(handler)
            overrides.callback(event.remove, handler)
        run_render(scene, animation=True)
        for frame, still in frames.items():
            if not is_complete_png(written := Path(render.frame_path(frame=frame))):
                raise truncation_error(still.path)
            written.replace(still.path)
    return count
