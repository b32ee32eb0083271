"""Moves finished files into place: all of them, or none and the work is kept beside them."""

from __future__ import annotations

import errno
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..model.errors import UserError

# On Windows, a virus scanner or a sync client holds a file for a moment, and a player for longer.
RETRY_WAITS_S = (0.05, 0.1, 0.2, 0.4, 0.8)
HELD = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.ETXTBSY)


@dataclass(frozen=True)
class Move:
    draft: Path | None  # None removes what is at the place
    place: Path
    backup: Path  # a hidden name, for what is at the place now
    is_bake: bool = False  # found by its folder's name, which follows that of the .blend

    def beside(self, tag: str) -> Path:
        if self.is_bake:
            return Path(f"{self.place.parent}.{tag}") / self.place.name
        return self.place.with_name(f"{self.place.stem}.{tag}{self.place.suffix}")


def publish(moves: Sequence[Move]) -> None:
    done: list[Move] = []
    for move in moves:
        try:
            if move is not moves[-1] and move.place.exists():
                _duplicate(move.place, move.backup)
            move.place.parent.mkdir(exist_ok=True)
            _replace(move.draft, move.place)
        except OSError as error:
            hint = " Another program may have it open: close that." * (error.errno in HELD)
            cause = f"Cannot replace '{move.place}': {error.strerror or error}.{hint}"
            raise UserError("\n".join((cause, *_back_out(moves, done)))) from error
        done.append(move)


def _back_out(moves: Sequence[Move], done: Sequence[Move]) -> list[str]:
    """Keep the new files under other names, and put the old ones back. Returns what to tell."""
    placed, tag, lines = set(done), _free_tag(moves, "new"), []
    for move in moves:
        if move.draft:
            kept = move.beside(tag)
            try:
                _duplicate(move.place if move in placed else move.draft, kept)
                lines.append(f"The new work is kept in '{kept.parent if move.is_bake else kept}'.")
            except OSError as error:
                lines.append(f"The new '{move.place}' could not be kept: {error.strerror}.")
    tag = _free_tag(done, "old")
    for move in reversed(done):
        try:
            _replace(move.backup if move.backup.exists() else None, move.place)
        except OSError:
            lines.append(f"'{move.place}' is new, and could not be put back.")
            with suppress(OSError):
                _duplicate(move.backup, move.beside(tag))
                lines.append(f"What it replaced is kept in '{move.beside(tag)}'.")
        if move.is_bake:
            with suppress(OSError):
                move.place.parent.rmdir()  # if it held nothing else
    return list(dict.fromkeys(lines))


def _free_tag(moves: Sequence[Move], word: str) -> str:
    tags = (word if number == 1 else f"{word}{number}" for number in count(1))
    return next(tag for tag in tags if not any(os.path.lexists(m.beside(tag)) for m in moves))


def _duplicate(file: Path, name: Path) -> None:
    name.parent.mkdir(exist_ok=True)
    try:
        name.hardlink_to(file)
    except OSError:  # FAT and some network drives have no hard links
        shutil.copy2(file, name)


def _replace(file: Path | None, place: Path) -> None:
    for wait in (*RETRY_WAITS_S, None):
        try:
            if file:
                file.replace(place)
            else:
                place.unlink(missing_ok=True)
            return
        except OSError as error:
            if wait is None or not (isinstance(error, PermissionError) or error.errno in HELD):
                raise
            time.sleep(wait)
