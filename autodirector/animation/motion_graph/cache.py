"""A disk cache of transitions, keyed by a hash of the motion and of the code that finds them."""

from __future__ import annotations

import hashlib
import zipfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ...core.progress import Work
from . import transitions
from .library import ClipLibrary
from .transitions import Transitions, find_transitions

SMALL = 1500  # frames; fewer are quicker to search than to look after
MAX_FILES = 50


def cached_transitions(library: ClipLibrary, folder: Path | None) -> Work[Transitions]:
    """`find_transitions`, through a cache in `folder`. A broken cache only costs time."""
    if folder is None or len(library) < SMALL:
        return (yield from find_transitions(library))
    digest = hashlib.sha256(Path(transitions.__file__).read_bytes())
    for name in ("rotations", "hips", "steps", "labels", "spans", "loops", "original", "fps"):
        digest.update(np.asarray(getattr(library, name)).tobytes())
    digest.update(library.skeleton.rest.tobytes())
    path = folder / f"transitions-{digest.hexdigest()[:32]}.npz"
    if (kept := _read(path)) is not None:
        return kept
    found = yield from find_transitions(library)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        # Written in place: a file that is cut off or mixed with another's fails its checksums.
        np.savez(path, **asdict(found))
        by_age = sorted(folder.glob("transitions-*.npz"), key=lambda file: -file.stat().st_mtime)
        for old in by_age[MAX_FILES:]:
            old.unlink()
    return found


def _read(path: Path) -> Transitions | None:
    # Damage comes up from zipfile and numpy as many kinds of exception.
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        if archive.testzip() is None:
            with np.load(path, allow_pickle=False) as stored:
                return Transitions(**stored)
    return None
