"""A contact sheet: one labelled tile for each shot."""

from __future__ import annotations

import math
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.atomic_write import atomic_outputs, write_bytes
from ...core.progress import Progress, Work
from ...core.temp_files import temp_folder
from ...model.played_shot import PlayedShot
from ..read.timeline import lens_mm, played_shots
from .playhead import fill_caches, go_to, looking_through, times_to_step
from .text import TextLine, TextRenderer, text_renderer
from .workbench import borrowed, picture_aspect, render_pixels

PAGE, CARD = (17, 18, 21), (32, 34, 39)
NAME, FACTS, CAPTION = (255, 196, 110), (150, 155, 165), (220, 222, 226)
NAME_SIZE, TEXT_SIZE = 18, 16
LINE_PX, PADDING_PX, GAP_PX, STRIP_GAP_PX = 22, 10, 16, 2
NARROWEST_TILE_PX = 320  # room for a label
PICTURE_AREA_PX = (320 * 180, 640 * 360)  # least and most
ALL_PICTURES_AREA_PX = 2400 * 1350
SHEET_ASPECT = 1.4

Picture: TypeAlias = NDArray[np.floating[Any]]  # [row from the top, column, RGB], 0 to 1


@dataclass(frozen=True)
class SheetLayout:
    picture: tuple[int, int]  # width, height
    pictures_per_tile: int
    label_height: int
    columns: int

    @property
    def tile(self) -> tuple[int, int]:
        return max(self.strip_width, NARROWEST_TILE_PX), self.picture[1] + self.label_height

    @property
    def strip_width(self) -> int:
        return (self.picture[0] + STRIP_GAP_PX) * self.pictures_per_tile - STRIP_GAP_PX

    def size(self, shots: int) -> tuple[int, int]:
        rows = math.ceil(shots / self.columns)
        width, height = self.tile
        return GAP_PX + self.columns * (width + GAP_PX), GAP_PX + rows * (height + GAP_PX)

    def corner(self, shot: int) -> tuple[int, int]:
        row, column = divmod(shot, self.columns)
        width, height = self.tile
        return GAP_PX + column * (width + GAP_PX), GAP_PX + row * (height + GAP_PX)

    def picture_corner(self, shot: int, slot: int) -> tuple[int, int]:
        x, y = self.corner(shot)
        inset = (self.tile[0] - self.strip_width) // 2
        return x + inset + slot * (self.picture[0] + STRIP_GAP_PX), y


def lay_out(shots: int, aspect: float, *, strip: bool, captioned: bool) -> SheetLayout:
    """Pictures shrink as shots grow in number, down to a size that still reads."""
    per_tile = 3 if strip else 1
    area = float(np.clip(ALL_PICTURES_AREA_PX / (shots * per_tile), *PICTURE_AREA_PX))
    width = max(4, round(math.sqrt(area * aspect)))
    picture = width, max(4, round(width / aspect))
    label_height = PADDING_PX * 2 + LINE_PX * (3 if captioned else 1)

    def untidiness(grid: SheetLayout) -> float:
        across, down = grid.size(shots)
        empty_tiles = -shots % grid.columns
        return abs(math.log(across / down / SHEET_ASPECT)) + 2 * empty_tiles / shots

    grids = (SheetLayout(picture, per_tile, label_height, n) for n in range(1, shots + 1))
    return min(grids, key=untidiness)


def write_contact_sheet(
    scene: bpy.types.Scene,
    path: Path,
    captions: Mapping[str, str] | None = None,
    strip: bool = False,
    shots: Sequence[PlayedShot] = (),
) -> Work[None]:
    """Write a PNG of each shot's middle frame, or with `strip` its first, middle and last.

    `captions` gives the words to print under a shot, by the name of its camera, in place of the
    director's. Without `shots` it shows the timeline.
    """
    shots = shots or played_shots(scene)
    words = [(captions or {}).get(shot.camera.name, caption_of(shot)) for shot in shots]
    grid = lay_out(len(shots), picture_aspect(scene), strip=strip, captioned=any(words))
    sheet = np.full((*grid.size(len(shots))[::-1], 3), PAGE, np.uint8)
    places: dict[float, list[tuple[int, int]]] = {}
    for index, shot in enumerate(shots):
        _paste(sheet, grid.corner(index), np.full((*grid.tile[::-1], 3), CARD) / 255)
        for slot, frame in enumerate(
            (shot.start, shot.middle, shot.end) if strip else [shot.middle]
        ):
            places.setdefault(frame, []).append((index, slot))

    with atomic_outputs(None, path) as drafts, temp_folder() as scratch:
        lenses = {}
        with borrowed(scene, grid.picture, antialiasing="8"):
            yield from fill_caches(scene, max(places))
            steps = times_to_step(scene, places)
            for done, (time, shown) in enumerate(steps):
                yield Progress("Drawing the contact sheet", 0.8 * done / len(steps))
                go_to(scene, time)
                for index, slot in places[time] if shown else ():
                    shot = shots[index]
                    if time == shot.middle:
                        lenses[index] = _lens(shot.camera)
                    with looking_through(scene, shot.camera):
                        picture = render_pixels(scene, scratch)
                    _paste(sheet, grid.picture_corner(index, slot), picture)
        with text_renderer(scratch) as letters:
            for index, shot in enumerate(shots):
                yield Progress("Labelling the contact sheet", 0.8 + 0.2 * index / len(shots))
                x, y = grid.corner(index)
                label = _label(letters, grid, shot, lenses[index], words[index])
                _paste(sheet, (x, y + grid.picture[1]), label)
        write_bytes(drafts[path], _png(sheet))


def caption_of(shot: PlayedShot) -> str:
    return shot.planned.caption if shot.planned else ""


def _lens(camera: bpy.types.Object) -> str:
    lens = lens_mm(camera)
    return f"{lens:.0f} mm" if lens else "orthographic" * (camera.type == "CAMERA")


def _label(
    letters: TextRenderer, grid: SheetLayout, shot: PlayedShot, lens: str, caption: str
) -> Picture:
    width = grid.tile[0]
    room = width - 2 * PADDING_PX
    top = PADDING_PX
    facts = f"{shot.start}\N{EN DASH}{shot.end}" + (f"  \N{MIDDLE DOT}  {lens}" if lens else "")
    facts_width = letters.width(facts, TEXT_SIZE)
    lines = [TextLine(facts, width - PADDING_PX - facts_width, top + 2, TEXT_SIZE, FACTS)]
    title = f"{shot.camera.name}  {shot.timing}"
    for name in letters.wrap(title, NAME_SIZE, room - facts_width - PADDING_PX, 1):
        lines.append(TextLine(name, PADDING_PX, top, NAME_SIZE, NAME))
    for row, text in enumerate(letters.wrap(caption, TEXT_SIZE, room, 2), 1):
        lines.append(TextLine(text, PADDING_PX, top + 2 + row * LINE_PX, TEXT_SIZE, CAPTION))
    ink = letters.draw(lines, width, grid.label_height)
    return np.asarray(ink + (1 - ink) * np.array(CARD) / 255)


def _paste(sheet: NDArray[np.uint8], corner: tuple[int, int], part: Picture) -> None:
    (x, y), (height, width) = corner, part.shape[:2]
    sheet[y : y + height, x : x + width] = np.rint(part * 255)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """Written here because a Blender image of a large sheet needs five times the memory."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    height, width, _ = pixels.shape
    rows = np.diff(pixels, axis=1, prepend=np.uint8(0)).reshape(height, -1)
    filtered = np.insert(rows, 0, 1, axis=1)  # filter 1: each pixel less the one to its left
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(filtered.tobytes()))
        + chunk(b"IEND", b"")
    )
