"""A contact sheet: one labelled tile for each shot."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import blf
import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.atomic_write import atomic_outputs, write_bytes
from ...core.progress import Progress, Work, scale_progress
from ...core.temp_files import temp_folder
from ...formats.contact_sheet import LINE_PX, PADDING_PX, SheetLayout, encode_png, lay_out_sheet
from ...model.played_shot import PlayedShot
from ..compat import new_text_strip
from ..read.timeline import lens_mm, picture_aspect, played_shots
from . import workbench
from .lit import lit_preview_settings
from .still import Still
from .stills import write_stills

RENDER_SHARE = 0.8  # of the progress; labelling has the rest
LIT_SAMPLES = 8
PAGE_COLOUR, CARD_COLOUR = (17, 18, 21), (32, 34, 39)
NAME_COLOUR, FACTS_COLOUR, CAPTION_COLOUR = (255, 196, 110), (150, 155, 165), (220, 222, 226)
NAME_PX, TEXT_PX = 18, 16
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
MAX_CHARACTERS = 160  # more than a line has room for
INTERFACE_FONT, STRIP_FONT = "Inter.woff2", "DejaVuSansMono.woff2"
# Only a strip's own monospaced font falls back on Blender's other fonts, so it takes the lines
# that are not all Latin, Greek, Cyrillic and punctuation.
BEYOND_INTERFACE_FONT = re.compile("[^\u0020-\u04ff\u1e00-\u1fff\u2010-\u2027]")

Picture: TypeAlias = NDArray[np.floating[Any]]  # [row from the top, column, RGB], 0 to 1


def write_contact_sheet(
    scene: bpy.types.Scene,
    path: Path,
    strip: bool = False,
    shots: Sequence[PlayedShot] = (),
    lit: bool = False,
) -> Work[None]:
    """Write a PNG of each shot's middle frame, or with `strip` its first, middle and last.

    Without `shots` it shows the timeline. With `lit` it has the scene's own lights.
    """
    shots = shots or played_shots(scene)
    texts = [s.planned.caption if s.planned else "" for s in shots]
    layout = lay_out_sheet(len(shots), picture_aspect(scene), strip=strip, captioned=any(texts))
    sheet = np.full((*layout.size(len(shots))[::-1], 3), PAGE_COLOUR, np.uint8)
    places = []
    for index, shot in enumerate(shots):
        _paste(sheet, layout.corner(index), np.full((*layout.tile[::-1], 3), CARD_COLOUR) / 255)
        frames = (shot.start, shot.middle, shot.end) if strip else [shot.middle]
        places += [(frame, index, slot) for slot, frame in enumerate(frames)]
    lenses = {}

    def note_lens(frame: int, index: int, camera: Any) -> str:
        if frame == shots[index].middle:
            lenses[index] = lens_mm(camera)
        return ""

    with atomic_outputs(None, path) as drafts, temp_folder() as scratch:
        stills = [
            Still(frame, shots[i].camera, scratch / f"{i}-{slot}.png", partial(note_lens, frame, i))
            for frame, i, slot in places
        ]
        with (
            lit_preview_settings(scene, layout.picture, LIT_SAMPLES)
            if lit
            else workbench.preview_settings(scene, layout.picture, antialiasing="8")
        ):
            drawing = write_stills(scene, stills, "Drawing the contact sheet")
            yield from scale_progress(drawing, 0, RENDER_SHARE)
        for still, (_, index, slot) in zip(stills, places, strict=True):
            _paste(sheet, layout.picture_corner(index, slot), workbench.take_pixels(still.path))
        with text_renderer(scratch) as renderer:
            for index, shot in enumerate(shots):
                labelled = (1 - RENDER_SHARE) * index / len(shots)
                yield Progress("Labelling the contact sheet", RENDER_SHARE + labelled)
                x, y = layout.corner(index)
                label = _label(renderer, layout, shot, lenses[index], texts[index])
                _paste(sheet, (x, y + layout.picture[1]), label)
        write_bytes(drafts[path], encode_png(sheet))


def _label(
    renderer: TextRenderer, layout: SheetLayout, shot: PlayedShot, mm: float | None, caption: str
) -> Picture:
    width, top = layout.tile[0], PADDING_PX
    room = width - 2 * PADDING_PX
    lens = f"{mm:.0f} mm" if mm else "orthographic" * (shot.camera.type == "CAMERA")
    facts = f"{shot.start}\N{EN DASH}{shot.end}" + (f"  \N{MIDDLE DOT}  {lens}" if lens else "")
    facts_width = renderer.width(facts, TEXT_PX)
    lines = [TextLine(facts, width - PADDING_PX - facts_width, top + 2, TEXT_PX, FACTS_COLOUR)]
    title = f"{shot.camera.name}  {shot.timing}"
    for name in renderer.wrap(title, NAME_PX, room - facts_width - PADDING_PX, 1):
        lines.append(TextLine(name, PADDING_PX, top, NAME_PX, NAME_COLOUR))
    for row, text in enumerate(renderer.wrap(caption, TEXT_PX, room, 2), 1):
        lines.append(TextLine(text, PADDING_PX, top + 2 + row * LINE_PX, TEXT_PX, CAPTION_COLOUR))
    ink = renderer.draw(lines, width, layout.label_height)
    return np.asarray(ink + (1 - ink) * np.array(CARD_COLOUR) / 255)


def _paste(sheet: NDArray[np.uint8], corner: tuple[int, int], part: Picture) -> None:
    (x, y), (height, width) = corner, part.shape[:2]
    sheet[y : y + height, x : x + width] = np.rint(part * 255)


@dataclass(frozen=True)
class TextLine:
    text: str
    left: float  # pixels
    top: float
    size: int
    colour: tuple[int, int, int]


class TextRenderer:
    """Text as pixels. Before 4.5 `blf` draws only in a window, so text strips are rendered."""

    def __init__(self, scene: bpy.types.Scene, folder: Path, cleanup: ExitStack) -> None:
        self._scene, self._folder = scene, folder
        self._strips = workbench.enable_sequencer(scene)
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
        return workbench.render_pixels(self._scene, self._folder)


@contextmanager
def text_renderer(folder: Path) -> Iterator[TextRenderer]:
    """A `TextRenderer` for the block, which writes its temporary pictures in `folder`."""
    with ExitStack() as cleanup, workbench.strip_scene() as scene:
        yield TextRenderer(scene, folder, cleanup)
