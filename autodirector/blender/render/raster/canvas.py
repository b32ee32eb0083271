"""Draws one frame after another into an offscreen buffer."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from .edges import Drawing
from .meshes import Placed
from .shader import studio_shader

STAMP_FONT = "DejaVuSansMono.woff2"
STAMP_HEIGHT, STAMP_BASELINE = 1.4, 0.4  # in font sizes


class Canvas:
    """It needs a graphics context from start to end, and a scene under `preview_settings`."""

    def __init__(self, scene: Any, size: tuple[int, int]) -> None:
        types: Any = gpu.types
        self._size, self._shader = size, studio_shader(scene)
        self._layers = [types.GPUTexture(size, format="RGBA8") for _ in range(2)]
        self._depth = types.GPUTexture(size, format="DEPTH_COMPONENT32F")
        self._target = types.GPUFrameBuffer(depth_slot=self._depth, color_slots=self._layers)
        sky = scene.world.color * 2**scene.view_settings.exposure
        self._sky = (*sky.from_scene_linear_to_srgb(), 1.0)

    def draw(self, placed: list[Placed], projection: Any) -> None:
        """Start the picture. It is shaded in other threads, until `read` waits for it."""
        shader = self._shader
        for layer, empty in zip(self._layers, (self._sky, (0.5, 0.5, 0.0, 0.0)), strict=True):
            layer.clear(format="FLOAT", value=empty)
        with self._target.bind():
            gpu.state.depth_mask_set(True)
            gpu.state.depth_test_set("LESS_EQUAL")
            gpu.state.blend_set("NONE")
            self._target.clear(depth=1.0)
            shader.bind()
            for each in placed:
                shader.uniform_float("to_screen", projection @ each.to_view)
                for name, axis in zip("xyz", each.to_view.to_3x3().col, strict=True):
                    shader.uniform_float(f"view_{name}", axis)
                shader.uniform_float("number", [part / 255 for part in divmod(each.number, 256)])
                each.batch.draw(shader)
            gpu.state.depth_test_set("NONE")
            gpu.state.depth_mask_set(False)

    def read(self) -> Drawing:
        return Drawing(*(_bytes(self._target, self._size, slot) for slot in range(2)))


class Stamper:
    """Draws a line of text as Blender's stamp does. It needs a graphics context throughout."""

    def __init__(self, size_px: int, width: int) -> None:
        fonts = Path(bpy.utils.system_resource("DATAFILES", path="fonts"))  # type: ignore[attr-defined]
        self._font, self._size_px = max(0, blf.load(str(fonts / STAMP_FONT))), size_px
        self._size = width, round(STAMP_HEIGHT * size_px)
        types: Any = gpu.types
        self._texture = types.GPUTexture(self._size, format="RGBA8")
        self._target = types.GPUFrameBuffer(color_slots=self._texture)

    def ink(self, text: str) -> NDArray[np.uint8]:
        """How much of each pixel [row from the top, column] the letters cover."""
        (width, height), font = self._size, self._font
        stack: Any = gpu.matrix
        with self._target.bind(), stack.push_pop(), stack.push_pop_projection():
            self._target.clear(color=(0.0, 0.0, 0.0, 1.0))
            stack.load_projection_matrix(Matrix.Diagonal((2 / width, 2 / height, 1, 1)))
            stack.load_matrix(Matrix.Translation((-width / 2, -height / 2, 0)))
            blf.size(font, self._size_px)
            blf.color(font, 1.0, 1.0, 1.0, 1.0)
            blf.position(font, 0, round(STAMP_BASELINE * self._size_px), 0)
            blf.draw(font, text)
        used = round(blf.dimensions(font, text)[0])
        return _bytes(self._target, self._size, 0)[::-1, :used, 0]


def _bytes(target: Any, size: tuple[int, int], slot: int) -> NDArray[np.uint8]:
    pixels = np.empty((size[1], size[0], 4), np.uint8)
    with target.bind():
        buffer: Any = gpu.types.Buffer("UBYTE", pixels.size, pixels.ravel())  # type: ignore[call-arg]
        target.read_color(0, 0, *size, 4, slot, "UBYTE", data=buffer)
    return pixels
