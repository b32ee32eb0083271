"""Keeps the last reading of a scene, and what was worked out from it, for the next run.

Each result is under a key made of all that it depends on. None holds Blender's data, and nothing
may change one. They are dropped when another file is loaded.
"""

from __future__ import annotations

import atexit
import hashlib
import pickle
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import bpy

from ..blender.files.dependencies import scene_files
from ..blender.overrides import Overrides
from ..blender.read.scene_state import BlockDigests, scene_state
from ..core.progress import Progress, Work
from ..model.scene_model import SceneModel

T = TypeVar("T")

_results: dict[str, tuple[bytes, Any]] = {}  # by what each is: its key and itself
_digests: BlockDigests = {}  # of the scene as it last was


def scene_key(
    overrides: Overrides, scene: Any, ignore: Set[Any], cameras: Set[Any], asked: Any
) -> Work[bytes | None]:
    """A key for what is `asked` of the scene and its files, or None. See `scene_state`."""
    if _forget not in bpy.app.handlers.load_pre:  # the add-on may not be registered
        bpy.app.handlers.load_pre.append(_forget)
    state = yield from scene_state(overrides, scene, ignore, cameras, _digests)
    return key_with(state, ascii((asked, file_stamps(scene_files()))))


def file_stamps(paths: Iterable[Path]) -> list[Any]:
    """The size and times of each that exists."""
    stamps = []
    for path in paths:
        with suppress(OSError, ValueError):
            status = path.stat()
            stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps


def key_with(key: bytes | None, more: Any) -> bytes | None:
    """The key of what also depends on `more`, in which a data-block stands for its name."""
    if key is None:
        return None
    sha = hashlib.sha1(key, usedforsecurity=False)
    pickler: Any = _NamingPickler(SimpleNamespace(write=sha.update), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # or equal values would differ by which of their parts are shared
    pickler.dump(more)
    return sha.digest()


class _NamingPickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return value.name_full if isinstance(value, bpy.types.ID) else None


def holds(what: str, key: bytes | None) -> bool:
    return what in _results and _results[what][0] == key


def kept_or_done(what: str, key: bytes | None, work: Work[T]) -> Work[T]:
    """The result that is kept under this key, or else the work's. With no key, none is kept."""
    if key is None:
        return (yield from work)
    if not holds(what, key):
        _results.pop(what, None)
        _results[what] = key, (yield from work)
    result: T = _results[what][1]
    return result


def kept_world(key: bytes | None, built: SceneModel, world: SceneModel) -> Work[SceneModel]:
    """`world`, which adds to the kept model `built`; or the last one, with its events, if alike."""
    if key is None:
        return world
    yield Progress("Looking for changes", 1)
    parts = {each.name: getattr(world, each.name) for each in fields(world) if each.init}
    key = key_with(key, {name: x for name, x in parts.items() if x is not getattr(built, name)})
    if key and not (holds("world", key) and _results["world"][1][0] is built):
        _results["world"] = key, (built, world)
    kept: SceneModel = _results["world"][1][1]
    return kept


def forget_results() -> None:
    _results.clear()


@atexit.register  # with the handler still in place, the bpy module hangs on its way out
def forget_readings() -> None:
    """Free all that is kept, and leave no handler behind."""
    _forget()
    if _forget in bpy.app.handlers.load_pre:
        bpy.app.handlers.load_pre.remove(_forget)


def _forget(*_: Any) -> None:
    """A handler that is not persistent, so Blender removes it once it has run."""
    forget_results()
    _digests.clear()
