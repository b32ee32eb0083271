"""Checks a .blend's header and last block without opening it in Blender."""

from __future__ import annotations

import gzip
import importlib
import os
import re
import zlib
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from ..core.errors import UserError

GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
ZSTD_SEEK_TABLE_END = b"\xb1\xea\x92\x8f"  # the last thing that Blender writes when it compresses
HEADER = re.compile(rb"BLENDER(?:[-_][vV](\d)(\d\d)|\d\d-\d\d[vV](\d\d)(\d\d))")  # to 4.5, from 5.0
LAST_BLOCK = b"ENDB"
EDGE_BYTES = 32  # holds the header, or the last block
CHUNK_BYTES = 1 << 20


def saved_version(path: Path) -> tuple[int, int] | None:
    """The Blender version that saved a whole .blend; None if this Python cannot unpack it."""
    with path.open("rb") as file:
        head = file.read(EDGE_BYTES)
        file.seek(max(0, file.seek(0, os.SEEK_END) - EDGE_BYTES))
        tail = file.read()
        file.seek(0)
        if head.startswith(GZIP):
            try:
                with gzip.open(file) as stream:
                    head, tail = _head_and_tail(stream)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise _truncation_error(path) from error
        elif head.startswith(ZSTD):
            edges = _zstd_head_and_tail(path, file, whole=tail.endswith(ZSTD_SEEK_TABLE_END))
            if edges is None:
                return None
            head, tail = edges
    header = HEADER.match(head)
    if header is None and not b"BLENDER".startswith(head[:7]):
        raise UserError(
            f"'{path}' is not a .blend file. Check that it is the right file, has the right "
            "ending, and is not a Git LFS pointer."
        )
    if header is None or LAST_BLOCK not in tail:
        raise _truncation_error(path)
    major, minor = (int(part) for part in header.groups() if part)
    return major, minor


def contains_name(path: Path, name: str) -> bool:
    """Whether a Zstandard-compressed .blend contains this name, such as a custom property's."""
    wanted, before = name.encode() + b"\0", b""
    with suppress(ImportError):
        zstandard = importlib.import_module("zstandard")
        with suppress(OSError, zstandard.ZstdError), path.open("rb") as file:
            stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            while chunk := stream.read(CHUNK_BYTES):
                if wanted in before + chunk:
                    return True
                before = chunk[-len(wanted) :]
    return False


def _zstd_head_and_tail(path: Path, file: IO[bytes], whole: bool) -> tuple[bytes, bytes] | None:
    try:
        zstandard = importlib.import_module("zstandard")  # Linux distributions may leave it out
    except ImportError:
        return None
    try:
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        return (stream.read(EDGE_BYTES), LAST_BLOCK) if whole else _head_and_tail(stream)
    except zstandard.ZstdError as error:
        raise _truncation_error(path) from error


def _head_and_tail(stream: BufferedIOBase) -> tuple[bytes, bytes]:
    head = tail = b""
    while chunk := stream.read(CHUNK_BYTES):
        head = head or chunk[:EDGE_BYTES]
        tail = (tail + chunk)[-EDGE_BYTES:]
    return head, tail


def _truncation_error(path: Path) -> UserError:
    return UserError(
        f"'{path}' is cut off or damaged. Copy or save it again, or use its .blend1 backup."
    )
