"""Small linear copies of image textures, and looking points up in them."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....maths.arrays import Array

THUMBNAIL_PX = 256
TAPS = 2  # pixels averaged into one of a thumbnail's, each way
MAX_READ_PIXELS = 4096**2  # a larger image is shrunk first, as a pixel takes 16 bytes to read
KEPT_THUMBNAILS = 256
# Decoding is slow, and each retake of a shot reads the same images again.
_kept: dict[tuple[Any, ...], Array | None] = {}


def thumbnail(image: Any) -> Array | None:
    """[row, column, 4], in linear light; or None if the image is missing."""
    if (key := stored_identity(image)) is None:
        return _read(image)
    if key not in _kept:
        if len(_kept) >= KEPT_THUMBNAILS:
            del _kept[next(iter(_kept))]
        # If its file has changed, Blender holds the old pixels until the image is reloaded.
        has_changed = not image.packed_file and any(old[:-2] == key[:-2] for old in _kept)
        _kept[key] = _read_anew(image) if has_changed else _read(image)
    return _kept[key]


def look_up(pixels: Array, places: Array, extension: str) -> Array:
    """[..., 4]: the pixel at each place [..., 2], beyond the image as its node extends it."""
    places = np.nan_to_num(places, posinf=0, neginf=0)
    if extension == "REPEAT":
        places = places - np.floor(places)
    elif extension == "MIRROR":
        places = 1 - np.abs(places % 2 - 1)
    height, width = pixels.shape[:2]
    columns = np.clip(places[..., 0] * width, 0, width - 1).astype(np.int32)
    rows = np.clip(places[..., 1] * height, 0, height - 1).astype(np.int32)
    found: Array = pixels.reshape(-1, 4).take(rows * width + columns, axis=0).astype(np.float32)
    if extension == "CLIP":
        found *= ((places >= 0) & (places <= 1)).all(axis=-1, keepdims=True)
    return found


def stored_identity(image: Any) -> tuple[Any, ...] | None:
    """What decides its pixels, if they are those of a file."""
    if image.source != "FILE" or image.is_dirty:
        return None
    settings = image.colorspace_settings.name, image.alpha_mode
    if image.packed_file:
        return (*settings, image.packed_file.size, zlib.crc32(image.packed_file.data))
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (*settings, path, status.st_size, status.st_mtime_ns)


def _read_anew(image: Any) -> Array | None:
    copy = image.copy()
    try:
        return _read(copy)
    finally:
        bpy.data.images.remove(copy)


def _read(image: Any) -> Array | None:
    was_loaded = image.has_data
    try:
        width, height = image.size
        if not width * height:
            return None
        if width * height <= MAX_READ_PIXELS or image.is_dirty:  # a copy loses fresh paint
            return _shrink(image)
        copy = image.copy()
        try:
            copy.scale(TAPS * THUMBNAIL_PX, TAPS * THUMBNAIL_PX)
            return _shrink(copy)
        finally:
            bpy.data.images.remove(copy)
    finally:
        if not (was_loaded or image.is_dirty):
            image.buffers_free()


def _shrink(image: Any) -> Array:
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    taps = np.nan_to_num(pixels[_taps(height)[:, None, :, None], _taps(width)[:, None, :]])
    result = np.ones((*taps.shape[:-1], 4), np.float32)
    result[..., : max(image.channels, 3)] = taps
    colours, space = result[..., :3], image.colorspace_settings
    if not (image.is_float or space.is_data or space.name.startswith(("Linear", "ACEScg"))):
        colours[:] = np.where(
            colours > 0.04045, ((colours + 0.055) / 1.055) ** 2.4, colours / 12.92
        )
    if image.alpha_mode == "NONE":
        result[..., 3] = 1
    small: Array = result.mean(axis=(2, 3)).clip(0, np.finfo(np.float16).max).astype(np.float16)
    return small


def _taps(size: int) -> Array:
    """[thumbnail pixel, tap]: pixels along one side, jittered so that stripes do not alias."""
    if size <= THUMBNAIL_PX:
        return np.arange(size)[:, None]
    count = THUMBNAIL_PX * TAPS
    places = (np.arange(count) + np.random.default_rng(0).random(count)) * size / count
    return places.astype(int).reshape(-1, TAPS)
