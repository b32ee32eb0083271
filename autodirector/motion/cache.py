"""Transitions kept on disk, under a hash of the motion that they were found in."""

from __future__ import annotations

import hashlib
import os
import zipfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..model.progress import Work
from . import transitions
from .library import Library
from .transitions import Transitions, find_transitions

SMALL = 1500  # frames; fewer are quicker to search than to look after
MOST_FILES = 50


def cached_transitions(library: Library, folder: Path | None) -> Work[Transitions]:
    """A cache that cannot be read or written only costs time."""
    if folder is None or len(library) < SMALL:
        return (yield from find_transitions(library))
    digest = hashlib.sha256(Path(transitions.__file__).read_bytes())
    tables = (library.rotations, library.hips, library.steps, library.labels, library.spans)
    for table in (
        *tables,
        library.loops,
        library.original,
        library.skeleton.rest,
        np.array(library.fps),
    ):
        digest.update(table.tobytes())
    path = folder / f"transitions-{digest.hexdigest()[:32]}.npz"
    unreadable = (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile)
    with suppress(*unreadable), np.load(path) as stored:
        return Transitions(**stored)
    found = yield from find_transitions(library)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, **asdict(found))
        draft.replace(path)
        by_age = sorted(folder.glob("transitions-*.npz"), key=lambda file: -file.stat().st_mtime)
        for old in by_age[MOST_FILES:]:
            old.unlink()
    return found
