"""The layout of a contact sheet's tiles, and its encoding as a PNG file."""

from __future__ import annotations

import math
import struct
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LINE_PX, PADDING_PX, GAP_PX, STRIP_GAP_PX = 22, 10, 16, 2
MIN_TILE_WIDTH_PX = 320  # room for a label
MIN_PICTURE_SIDE_PX = 4  # the smallest that Blender renders
PICTURE_AREA_PX = (320 * 180, 640 * 360)  # least and most
ALL_PICTURES_AREA_PX = 2400 * 1350
SHEET_ASPECT = 1.4
EMPTY_TILE_COST = 2  # for as many empty tiles as shots, against the log of the aspect's error


@dataclass(frozen=True)
class SheetLayout:
    """A grid of tiles, one for each shot, in pixels from the top left."""

    picture: tuple[int, int]  # width, height
    pictures_per_tile: int
    label_height: int
    columns: int

    @property
    def tile(self) -> tuple[int, int]:
        return max(self.strip_width, MIN_TILE_WIDTH_PX), self.picture[1] + self.label_height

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


def lay_out_sheet(shots: int, aspect: float, *, strip: bool, captioned: bool) -> SheetLayout:
    """The layout nearest to `SHEET_ASPECT` with few empty tiles. Pictures shrink as needed."""
    per_tile = 3 if strip else 1
    area = float(np.clip(ALL_PICTURES_AREA_PX / (shots * per_tile), *PICTURE_AREA_PX))
    width = max(MIN_PICTURE_SIDE_PX, round(math.sqrt(area * aspect)))
    picture = width, max(MIN_PICTURE_SIDE_PX, round(width / aspect))
    label_height = PADDING_PX * 2 + LINE_PX * (3 if captioned else 1)

    def cost(layout: SheetLayout) -> float:
        across, down = layout.size(shots)
        empty_tiles = -shots % layout.columns
        return abs(math.log(across / down / SHEET_ASPECT)) + EMPTY_TILE_COST * empty_tiles / shots

    layouts = (SheetLayout(picture, per_tile, label_height, n) for n in range(1, shots + 1))
    return min(layouts, key=cost)


def encode_png(pixels: NDArray[np.uint8], level: int = zlib.Z_DEFAULT_COMPRESSION) -> bytes:
    """Encode pixels [row, column, RGB]. A Blender image would need five times the memory."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    height, width, _ = pixels.shape
    rows = pixels.reshape(height, -1)
    filtered = np.ones((height, 1 + 3 * width), np.uint8)  # 1: each pixel less the one to its left
    filtered[:, 1:4] = rows[:, :3]
    np.subtract(rows[:, 3:], rows[:, :-3], out=filtered[:, 4:])
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(filtered.data, level))
        + chunk(b"IEND", b"")
    )
