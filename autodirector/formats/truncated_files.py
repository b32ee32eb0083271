"""Detects truncated PNG, MP4 and USD files. On a full disk, Blender's writers may not say."""

from __future__ import annotations

import os
import struct
from pathlib import Path

PNG_START = b"\x89PNG\r\n\x1a\n"
PNG_END = b"\0\0\0\0IEND\xae\x42\x60\x82"
USDC_START = b"PXR-USDC"


def is_complete_png(path: Path) -> bool:
    head, tail, _ = _head_tail_size(path)
    return head.startswith(PNG_START) and tail.endswith(PNG_END)


def is_complete_mp4(path: Path) -> bool:
    """Whether its boxes fill it exactly and include the index, which is written last."""
    size, at, kinds = _head_tail_size(path)[2], 0, set()
    while at + 8 <= size:
        with path.open("rb") as file:
            file.seek(at)
            length, kind, longer = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        if (length := longer if length == 1 else length) < 8:
            return False
        at += length
        kinds.add(kind)
    return at == size and {b"mdat", b"moov"} <= kinds


def is_complete_usd(path: Path) -> bool:
    head, tail, size = _head_tail_size(path)
    if not head.startswith(USDC_START):
        return head.startswith(b"#usda") and tail.rstrip().endswith(b"\n}")
    contents = int.from_bytes(head[16:24], "little")  # the table that ends the file
    if not 0 < contents < size:
        return False
    with path.open("rb") as file:
        file.seek(contents)
        sections = int.from_bytes(file.read(8), "little")
    return sections > 0 and contents + 8 + 32 * sections <= size


def _head_tail_size(path: Path) -> tuple[bytes, bytes, int]:
    try:
        with path.open("rb") as file:
            head, size = file.read(32), file.seek(0, os.SEEK_END)
            file.seek(max(0, size - 32))
            return head, file.read(), size
    except FileNotFoundError:
        return b"", b"", 0
