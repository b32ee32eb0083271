"""Decodes WAV files. Not every Blender has `aud`, and `wave` refuses studios' formats."""

from __future__ import annotations

import struct

import numpy as np

from ..maths.arrays import Array

EXTENSIBLE = 0xFFFE  # the format tag after which the real one lies further on
# By format and bits. Of a 24-bit sample, the top two bytes are enough.
SAMPLE_TYPES = {(1, 8): "u1", (1, 16): "<i2", (1, 24): "<i2", (1, 32): "<i4", (3, 32): "<f4"}


def decode_wav(content: bytes) -> tuple[Array, int]:
    """A view [sample, channel] of the file, and its rate in Hz. Raises ValueError otherwise."""
    view, at, chunks = memoryview(content), 12, {}
    while content[8:12] == b"WAVE" and at + 8 <= len(content):
        name, size = struct.unpack_from("<4sI", content, at)
        chunks[name] = view[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    header, data = chunks.get(b"fmt ", view[:0]), chunks.get(b"data", view[:0])
    header = memoryview(bytes(header).ljust(26, b"\0"))  # one that is cut short has no valid format
    form, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header)
    if form == EXTENSIBLE:
        (form,) = struct.unpack_from("<H", header, 24)
    if (form, bits) not in SAMPLE_TYPES or not channels or not rate:
        raise ValueError("not plain samples")
    kind, width = np.dtype(SAMPLE_TYPES[form, bits]), bits // 8
    shape, strides = (len(data) // (channels * width), channels), (channels * width, width)
    return np.ndarray(shape, kind, data, width - kind.itemsize, strides), rate
