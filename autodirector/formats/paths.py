"""Finds files by paths in documents, which may have been written on another operating system."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ..core.names import to_nfc

# A backslash in double quotes is an escape to TOML, so "mocap\run.bvh" arrives damaged.
ESCAPES = {ord(c): f"\\{letter}" for c, letter in zip("\b\t\n\f\r", "btnfr", strict=True)}


def fold_file_name(name: str) -> str:
    """A key that is equal for names that Windows or macOS would take for the same file."""
    return to_nfc(name).casefold()


def find_file(written: str, folder: Path) -> Path | None:
    """As `find_path`, for a file only."""
    found = find_path(written, folder)
    return found if found and found.is_file() else None


def find_path(written: str, folder: Path) -> Path | None:
    """The existing file or folder at a path, matched in any letter case and with either slash."""
    found = Path()
    try:
        for part in as_path(written, folder).parts:
            if not (found / part).exists():
                (part,) = (
                    each.name
                    for each in found.iterdir()
                    if fold_file_name(each.name) == fold_file_name(part)
                )
            found /= part
        return found if found.exists() else None
    except (OSError, ValueError):
        return None


def as_path(written: str, folder: Path) -> Path:
    """The path relative to `folder`, with ~ expanded, whether or not it exists."""
    text = with_slashes(written)
    with suppress(ValueError):
        text = os.path.expanduser(text)  # noqa: PTH111 (Path's raises for a ~stranger)
    return folder / text


def with_slashes(written: str) -> str:
    """Forward slashes for backslashes, including those that TOML read as escapes."""
    return written.translate(ESCAPES).strip().strip('"').replace("\\", "/")


def names_beside(path: Path) -> list[str]:
    """The files with the same ending in the folder of a missing path, to suggest in its place."""
    try:
        return [each.name for each in path.parent.iterdir() if each.suffix == path.suffix]
    except (OSError, ValueError):
        return []
