"""Finishes a picture: outlines round objects, and light ridges and dark creases within them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

GAMMA = 2.2
RIDGE_LIMIT, CREASE_LIMIT = 0.0625, 0.35  # the most that each changes the light, as a share of it
MIN_BEND = 10  # in steps of the normal's byte: less is the curve of a smooth surface
MAX_BEND = 510
OUTLINE = 46  # of 255


def _gains() -> NDArray[np.float32]:
    """What multiplies a colour, for each bend from -MAX_BEND to MAX_BEND."""
    bends = np.arange(-MAX_BEND, MAX_BEND + 1)
    change = 2 * (bends - bends.clip(-MIN_BEND, MIN_BEND)) / 127.5
    limit = np.where(change < 0, CREASE_LIMIT, RIDGE_LIMIT)
    gains: NDArray[np.float32] = ((1 + limit * np.tanh(change / limit)) ** (1 / GAMMA)).astype("f")
    return gains


GAINS = _gains()


@dataclass(frozen=True)
class Drawing:
    """What the shader wrote, as [row from the bottom, column, byte]."""

    picture: NDArray[np.uint8]  # RGBA
    surface: NDArray[np.uint8]  # the normal's x and y, and the object's number in two bytes


def draw_edges(drawing: Drawing) -> NDArray[np.uint8]:
    """The finished picture [row from the top, column, RGB]."""
    width = drawing.picture.shape[1]
    pixels = drawing.picture.reshape(-1, 4)
    slopes, objects = drawing.surface.reshape(-1, 4).view("<u2").T.copy()
    x, y = (slopes & 255).view(np.int16), (slopes >> 8).view(np.int16)
    # On rows laid end to end, each neighbour is one slice.
    centre, left, right, below, above = (
        slice(width + step, len(pixels) - width + step) for step in (0, -1, 1, -width, width)
    )
    bend = x[right] - x[left] + y[above] - y[below]
    others = sum(
        (objects[side] != objects[centre]).view(np.uint8) for side in (left, right, below, above)
    )
    at = np.flatnonzero((np.abs(bend) > MIN_BEND) | (others > 0))
    at = at[(at + 1) % width > 1]  # the first and last columns are not neighbours
    cover = np.asarray(others)[at, None] / np.float32(4)
    colours = pixels[centre].take(at, axis=0).astype(np.float32)
    colours *= np.where(cover, 1, GAINS[bend[at] + MAX_BEND, None])
    colours = np.sqrt((1 - cover) * colours**2 + cover * OUTLINE**2)  # mixed as light, nearly
    finished = np.minimum(colours + 0.5, 255).astype(np.uint8)
    pixels.view(np.uint32)[centre][at] = finished.view(np.uint32)
    return np.stack([drawing.picture[::-1, :, channel] for channel in range(3)], axis=2)
