"""Draws a run of stills, while another thread finishes and saves the ones before."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from time import monotonic
from typing import Any

import bpy
import gpu
import numpy as np
from numpy.typing import NDArray

from ....core.atomic_write import write_error
from ....formats.contact_sheet import encode_png
from ..still import Still
from .canvas import Canvas, Stamper
from .edges import Drawing, draw_edges
from .engine import within_render
from .meshes import Meshes, NeedsWorkbenchError

SUPERSAMPLING = 2  # times the width and the height, in place of anti-aliasing
PNG_LEVEL = 1  # the stills are temporary, so speed matters most
MAX_WAITING = 3  # pictures that are drawn and not yet saved


def can_draw(scene: Any) -> bool:
    """Whether it is worth trying. In a window, each step would have to be too short to gain."""
    one_layer = sum(layer.use for layer in scene.view_layers) == 1
    return bpy.app.background and one_layer and scene.view_settings.view_transform == "Standard"


def draw_stills(scene: Any, stills: Sequence[Still], seconds: float) -> int:
    """Draw the first stills, for about this long, with the scene under `preview_settings`.

    Returns how many. That is none if the first needs Workbench, or there is a graphics card.
    """
    drawn: list[Still] = []
    within_render(scene, partial(_draw, scene, stills, seconds, drawn))
    return len(drawn)


def _draw(
    scene: Any,
    stills: Sequence[Still],
    seconds: float,
    drawn: list[Still],
    engine: Any,
    depsgraph: Any,
) -> None:
    if gpu.platform.device_type_get() != "SOFTWARE":
        return
    render, stop = scene.render, monotonic() + seconds
    scale = 1 if scene.display.render_aa == "OFF" else SUPERSAMPLING
    width, height = render.resolution_x, render.resolution_y
    canvas, meshes = Canvas(scene, (scale * width, scale * height)), Meshes()
    stamper, shade = Stamper(render.stamp_font_size, width), render.stamp_background[3]
    saving: deque[Future[None]] = deque()
    ink = None

    def collect() -> None:
        if drawn:
            saving.append(saver.submit(_save, drawn[-1], canvas.read(), scale, ink, shade))
        if len(saving) > MAX_WAITING:
            saving.popleft().result()

    with ThreadPoolExecutor(1) as saver:
        for still in stills:
            engine.frame_set(math.floor(still.time), subframe=still.time % 1)
            meshes.forget_changed(depsgraph)
            camera = still.camera.evaluated_get(depsgraph)
            projection = camera.calc_matrix_camera(depsgraph, x=width, y=height)
            view = camera.matrix_world.normalized().inverted_safe()
            try:
                placed = meshes.seen(depsgraph, view, projection)
            except NeedsWorkbenchError:
                break
            collect()  # the one before, which was being shaded while this one was read
            ink = stamper.ink(text) if (text := still.note(camera)) else None
            canvas.draw(placed, projection)
            drawn.append(still)
            if monotonic() > stop:
                break
        collect()
        for each in saving:
            each.result()


def _save(
    still: Still, drawing: Drawing, scale: int, ink: NDArray[np.uint8] | None, shade: float
) -> None:
    picture = draw_edges(drawing)
    if scale > 1:
        parts = (picture[y::scale, x::scale] for y, x in np.ndindex(scale, scale))
        picture = np.rint(np.sum([*parts], axis=0) / scale**2).astype(np.uint8)
    if ink is not None:
        box = picture[: len(ink), : ink.shape[1]]
        letters = ink[: len(box), :, None]
        box[:] = letters + (1 - shade) * (1 - letters / 255) * box
    try:
        still.path.write_bytes(encode_png(picture, PNG_LEVEL))
    except OSError as error:
        raise write_error(still.path, error) from error
