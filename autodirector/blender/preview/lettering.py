"""Text as pixels. Before 4.5 `blf` draws only in a window, so text objects are rendered."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from .workbench import render_pixels, scratch_scene

ELLIPSIS = "…"
MOST_CHARACTERS = 400  # more than any label has room for


@dataclass(frozen=True)
class Line:
    text: str
    x: float  # pixels from the left
    baseline: float  # pixels from the top
    size: float
    colour: tuple[float, float, float]


class Lettering:
    def __init__(self, scene: bpy.types.Scene, folder: Path, undo: ExitStack) -> None:
        self._scene, self._folder, self._undo = scene, folder, undo
        self._texts: list[Any] = []
        self._font = _interface_font()
        self._camera = self._add(bpy.data.cameras.new("AutoDirector lettering"))
        self._camera.data.type, self._camera.data.sensor_fit = "ORTHO", "HORIZONTAL"
        scene.camera = self._camera
        scene.display.render_aa = "16"
        scene.display.shading.light, scene.display.shading.color_type = "FLAT", "OBJECT"
        scene.display.shading.show_object_outline = False

    def width(self, text: str, size: float) -> float:
        obj = self._set(0, text, size)
        mesh = obj.to_mesh()
        points = np.empty(len(mesh.vertices) * 3 if mesh else 0, np.float32)
        if mesh:
            mesh.vertices.foreach_get("co", points)
        obj.to_mesh_clear()
        return float(points[::3].max(initial=0.0))

    def wrap(self, text: str, size: float, width: float, most_lines: int) -> list[str]:
        """Break at spaces where there are any, and end with an ellipsis if text is left over."""
        rest = " ".join(text.split())[:MOST_CHARACTERS]
        lines: list[str] = []
        while rest and len(lines) < most_lines:
            if self.width(rest, size) <= width:
                return [*lines, rest]
            ending = ELLIPSIS if len(lines) == most_lines - 1 else ""
            fits, too_long = 1, len(rest)
            while too_long - fits > 1:
                middle = (fits + too_long) // 2
                if self.width(rest[:middle] + ending, size) <= width:
                    fits = middle
                else:
                    too_long = middle
            if not ending and " " in rest[: fits + 1]:
                fits = rest.rindex(" ", 0, fits + 1)
            lines.append(rest[:fits].rstrip() + ending)
            rest = rest[fits:].lstrip()
        return lines

    def draw(self, lines: Sequence[Line], width: int, height: int) -> NDArray[np.float32]:
        """[row, column, RGB] of the lines on black."""
        for obj in self._texts:
            obj.data.body = ""
        for index, line in enumerate(lines):
            obj = self._set(index, line.text, line.size)
            obj.location, obj.color = (line.x, -line.baseline, 0), (*line.colour, 1)
        self._camera.location = (width / 2, -height / 2, 10)
        self._camera.data.ortho_scale = width
        # Drawn large and averaged on screen values, or light text on black looks bloated.
        self._scene.render.resolution_x, self._scene.render.resolution_y = width * 2, height * 2
        large = render_pixels(self._scene, self._folder)
        return np.asarray(large.reshape(height, 2, width, 2, 3).mean(axis=(1, 3)), np.float32)

    def _set(self, index: int, text: str, size: float) -> Any:
        if index == len(self._texts):
            self._texts.append(self._add(bpy.data.curves.new("AutoDirector lettering", "FONT")))
        curve = self._texts[index].data
        curve.font = self._font or curve.font
        curve.body, curve.size, curve.resolution_u = text, size, 3
        return self._texts[index]

    def _add(self, data: Any) -> Any:
        obj = bpy.data.objects.new(data.name, data)
        self._scene.collection.objects.link(obj)
        self._undo.callback(bpy.data.batch_remove, [obj, data])
        return obj


@contextmanager
def lettering(folder: Path) -> Iterator[Lettering]:
    """`folder` takes the scratch pictures."""
    fonts = set(bpy.data.fonts)
    with scratch_scene() as scene, ExitStack() as undo:
        undo.callback(lambda: bpy.data.batch_remove(set(bpy.data.fonts) - fonts))
        yield Lettering(scene, folder, undo)


def _interface_font() -> bpy.types.VectorFont | None:
    path = Path(bpy.utils.system_resource("DATAFILES", path="fonts"), "Inter.woff2")
    return bpy.data.fonts.load(str(path)) if path.is_file() else None
