"""Text as pixels. Before 4.5 `blf` draws only in a window, so text strips are rendered."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import blf
import bpy
import numpy as np
from numpy.typing import NDArray

from ..compat import new_text_strip
from .workbench import enable_sequencer, render_pixels, strip_scene

ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
MAX_CHARACTERS = 160  # more than a line has room for
INTERFACE_FONT, STRIP_FONT = "Inter.woff2", "DejaVuSansMono.woff2"
# Only a strip's own monospaced font falls back on Blender's other fonts, so it takes the lines
# that are not all Latin, Greek, Cyrillic and punctuation.
BEYOND_INTERFACE_FONT = re.compile("[^\u0020-\u04ff\u1e00-\u1fff\u2010-\u2027]")


@dataclass(frozen=True)
class TextLine:
    text: str
    left: float  # pixels
    top: float
    size: int
    colour: tuple[int, int, int]


class TextRenderer:
    """Measures, wraps and draws lines of text in Blender's own fonts."""

    def __init__(self, scene: bpy.types.Scene, folder: Path, cleanup: ExitStack) -> None:
        self._scene, self._folder = scene, folder
        self._strips = enable_sequencer(scene)
        fonts = Path(bpy.utils.system_resource("DATAFILES", path="fonts"))  # type: ignore[attr-defined]
        self._font: bpy.types.VectorFont | None = None
        self._interface_id = self._strip_id = max(0, blf.load(str(fonts / STRIP_FONT)))
        if (fonts / INTERFACE_FONT).is_file():
            self._interface_id = blf.load(str(fonts / INTERFACE_FONT))
            self._font = bpy.data.fonts.load(str(fonts / INTERFACE_FONT))
            cleanup.callback(bpy.data.fonts.remove, self._font)

    def width(self, text: str, size: int) -> float:
        font_id = self._strip_id if BEYOND_INTERFACE_FONT.search(text) else self._interface_id
        blf.size(font_id, size)
        return float(blf.dimensions(font_id, text)[0])

    def wrap(self, text: str, size: int, width: float, max_lines: int) -> list[str]:
        """Break at spaces where there are any, and end with an ellipsis if text is left over."""
        rest = " ".join(text.split())
        lines: list[str] = []
        while rest and len(lines) < max_lines:
            if len(rest) <= MAX_CHARACTERS and self.width(rest, size) <= width:
                return [*lines, rest]
            ending = ELLIPSIS if len(lines) == max_lines - 1 else ""
            fits = min(len(rest), MAX_CHARACTERS)
            while fits > 1 and self.width(rest[:fits] + ending, size) > width:
                fits -= 1
            if not ending and " " in rest[: fits + 1]:
                fits = rest.rindex(" ", 0, fits + 1)
            lines.append(rest[:fits].rstrip() + ending)
            rest = rest[fits:].lstrip()
        return lines

    def draw(self, lines: Sequence[TextLine], width: int, height: int) -> NDArray[np.float32]:
        """Pixels [row from the top, column, RGB] of the lines on black."""
        for old in list(self._strips):
            self._strips.remove(old)
        for channel, line in enumerate(lines, 1):
            strip = new_text_strip(self._strips, channel)
            strip.text, strip.font_size, strip.blend_type = line.text, line.size, "ALPHA_OVER"
            strip.font = None if BEYOND_INTERFACE_FONT.search(line.text) else self._font
            strip.color = (*(part / 255 for part in line.colour), 1.0)
            strip.location, strip.wrap_width = (line.left / width, 1 - line.top / height), 0.0
        self._scene.render.resolution_x, self._scene.render.resolution_y = width, height
        return render_pixels(self._scene, self._folder)


@contextmanager
def text_renderer(folder: Path) -> Iterator[TextRenderer]:
    """A `TextRenderer` for the block, which writes its temporary pictures in `folder`."""
    with ExitStack() as cleanup, strip_scene() as scene:
        yield TextRenderer(scene, folder, cleanup)
