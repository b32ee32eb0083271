"""Baselines: snapshots of data-blocks as they were generated, which reveal the artist's edits."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import bpy

from ...formats.records import from_json
from ..rna import as_text
from ..snapshot import Snapshot, changed_paths, snapshot
from .ownership import dependents

BLENDER_VERSION = "{}.{}".format(*bpy.app.version)
ARTIST_BLOCK_PREFIX = "<own "  # how `as_text` starts a pointer to the artist's data
TYPES_WITHOUT_BASELINES = (bpy.types.Library, bpy.types.Key, bpy.types.Collection)
DISPLACED_SUFFIX = " (other)"  # added to an object that had to give its name to a story's role
COPY_NUMBER = re.compile(r"\.\d{3}\b")


@dataclass(frozen=True)
class Baseline:
    key: str  # the same for the block that takes its place in the next run; pointers show it
    name: str
    blender: str
    values: dict[str, str]  # empty if release 0.1.0 made the block, since it recorded none
    family: str = ""  # keys are unique only within it, where several are merged at once


Baselines = dict[Any, Baseline]  # by data-block


def make_baselines(
    names: Mapping[Any, str], skip: Collection[str] = (), keys: Mapping[Any, str] | None = None
) -> Baselines:
    """Baselines of new blocks, each given with its intended name. Keys default to type and name."""
    found = {block: snapshot(block, skip) for block in names if _has_baseline(block)}
    keys = keys or _default_keys({block: names[block] for block in found}, found)
    return {
        block: Baseline(keys[block], names[block], BLENDER_VERSION, as_text(values, keys))
        for block, values in found.items()
    }


def current_values(
    baselines: Baselines, skip: Collection[str] = (), only: Collection[Any] = ()
) -> dict[Any, dict[str, str]]:
    """A snapshot of each block as it is now, as text that compares with its baseline."""
    keys = {block: baseline.key for block, baseline in baselines.items()}
    return {block: as_text(snapshot(block, skip), keys) for block in only or baselines}


def edited_paths(block: Any, baseline: Baseline, now: Mapping[str, str]) -> set[str]:
    """The paths that differ from the baseline.

    If that has no values, they are what only an artist adds: constraints, and their own data.
    """
    if baseline.values:
        return changed_paths(baseline.values, now, baseline.blender == BLENDER_VERSION)
    added = ("constraints[", '["') if isinstance(block, bpy.types.Object) else ()
    return {
        path
        for path, text in now.items()
        if ARTIST_BLOCK_PREFIX in text or (path.startswith(added) and "autodirector" not in path)
    }


def has_artist_work(
    block: Any, baselines: Baselines, now: Mapping[str, str], users: set[Any]
) -> bool:
    """Whether the artist has edited or renamed the block, or made something depend on an object."""
    baseline, is_object = baselines[block], isinstance(block, bpy.types.Object)
    built_on = is_object and any(user not in baselines for user in dependents(users))
    return built_on or is_renamed(block, baseline) or bool(edited_paths(block, baseline, now))


def edited_names(
    baselines: Baselines, skip: Collection[str] = (), only: Collection[Any] = ()
) -> list[str]:
    """The sorted names of the blocks that hold the artist's work."""
    now, users = current_values(baselines, skip, only), bpy.data.user_map(subset=list(baselines))
    return sorted({b.name for b in now if has_artist_work(b, baselines, now[b], users[b])})


def is_renamed(block: Any, baseline: Baseline) -> bool:
    """Whether the artist renamed the block. The number that a copy is given does not count."""
    name = without_copy_number(block.name).removesuffix(DISPLACED_SUFFIX)
    return name != without_copy_number(baseline.name)


def without_copy_number(name: str) -> str:
    return COPY_NUMBER.sub("", name)


def pack_baselines(baselines: Mapping[str, Baseline]) -> bytes:
    rows = {number: vars(baseline) for number, baseline in baselines.items()}
    return zlib.compress(json.dumps(rows).encode(), level=3)


@lru_cache(maxsize=2)  # the sidebar asks on every redraw
def unpack_baselines(packed: bytes) -> dict[str, Baseline]:
    """The inverse of `pack_baselines`. Call it within `catch_damage`."""
    return dict(from_json(dict[str, Baseline], json.loads(zlib.decompress(packed))))


def baselines_to_record(baselines: Baselines, others: Iterable[Any] = ()) -> dict[str, Any]:
    """The "owned" and "baselines" entries of a record. `others` are owned, with no baselines."""
    blocks = {str(n): block for n, block in enumerate(dict.fromkeys((*baselines, *others)))}
    rows = {number: baselines[block] for number, block in blocks.items() if block in baselines}
    return {"owned": blocks, "baselines": pack_baselines(rows)}


def baselines_from_record(stored: Any) -> Baselines:
    """The baselines in a record. One from release 0.1.0 gives baselines with no values."""
    blocks = {n: block for n, block in stored["owned"].items() if block and _has_baseline(block)}
    if "baselines" in stored:
        rows = unpack_baselines(stored["baselines"])
        return {block: rows[number] for number, block in blocks.items() if number in rows}
    by_name = sorted(blocks.values(), key=lambda block: block.name)
    found = make_baselines({block: without_copy_number(block.name) for block in by_name})
    return {block: replace(baseline, values={}) for block, baseline in found.items()}


def _has_baseline(block: Any) -> bool:
    return block.library is None and not isinstance(block, TYPES_WITHOUT_BASELINES)


def _default_keys(names: Mapping[Any, str], values: Mapping[Any, Snapshot]) -> dict[Any, str]:
    keys, counts = {}, Counter[str]()
    for block, name in names.items():
        counts[key := f"{block.id_type} {name}"] += 1
        keys[block] = f"{key} {counts[key]}"
    for block, found in values.items():  # an action's own name is often an accident
        for path, value in found.items():
            if path.endswith("animation_data.action") and value in keys:
                keys[value] = f"{keys[block]} {path}"
    return keys
