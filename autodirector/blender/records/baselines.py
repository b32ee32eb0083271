"""What each generated data-block was like when it was made, to find the artist's edits since."""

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
from ..snapshot import Snapshot, as_text, changed_paths, snapshot
from .ownership import dependents

BLENDER = "{}.{}".format(*bpy.app.version)
FOREIGN = "<own "  # how `as_text` shows a pointer to a data-block of the artist's
UNMERGED = (bpy.types.Library, bpy.types.Key, bpy.types.Collection)
DISPLACED_SUFFIX = " (other)"  # ends the name of an object whose own a role has taken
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
    """Of new blocks, given with the names that they should have. Keys default to type and name."""
    found = {block: snapshot(block, skip) for block in names if _is_merged(block)}
    keys = keys or _keys({block: names[block] for block in found}, found)
    return {
        block: Baseline(keys[block], names[block], BLENDER, as_text(values, keys))
        for block, values in found.items()
    }


def current_values(baselines: Baselines, skip: Collection[str] = ()) -> dict[Any, dict[str, str]]:
    keys = {block: baseline.key for block, baseline in baselines.items()}
    return {block: as_text(snapshot(block, skip), keys) for block in baselines}


def edited_paths(block: Any, baseline: Baseline, now: Mapping[str, str]) -> set[str]:
    """With no recorded values, what only an artist adds: constraints, and their own data."""
    if baseline.values:
        return changed_paths(baseline.values, now, baseline.blender == BLENDER)
    added = ("constraints[", '["') if isinstance(block, bpy.types.Object) else ()
    return {
        path
        for path, text in now.items()
        if FOREIGN in text or (path.startswith(added) and "autodirector" not in path)
    }


def holds_work(block: Any, baselines: Baselines, now: Mapping[str, str], users: set[Any]) -> bool:
    """Whether the artist has changed the block, or built on it if it is an object."""
    baseline, is_object = baselines[block], isinstance(block, bpy.types.Object)
    built_on = is_object and any(user not in baselines for user in dependents(users))
    return built_on or is_renamed(block, baseline) or bool(edited_paths(block, baseline, now))


def edited_names(baselines: Baselines, skip: Collection[str] = ()) -> list[str]:
    now, users = current_values(baselines, skip), bpy.data.user_map(subset=list(baselines))
    return sorted({b.name for b in baselines if holds_work(b, baselines, now[b], users[b])})


def is_renamed(block: Any, baseline: Baseline) -> bool:
    """Copying a scene numbers the copies, which is no renaming."""
    return without_copy_number(block.name).removesuffix(DISPLACED_SUFFIX) != without_copy_number(
        baseline.name
    )


def without_copy_number(name: str) -> str:
    return COPY_NUMBER.sub("", name)


def pack(baselines: Mapping[str, Baseline]) -> bytes:
    rows = {number: vars(baseline) for number, baseline in baselines.items()}
    return zlib.compress(json.dumps(rows).encode(), level=3)


@lru_cache(maxsize=2)  # the sidebar asks on every redraw
def unpack(packed: bytes) -> dict[str, Baseline]:
    """Raises what `formats.records.reading` turns into a message."""
    return dict(from_json(dict[str, Baseline], json.loads(zlib.decompress(packed))))


def baselines_to_record(baselines: Baselines, others: Iterable[Any] = ()) -> dict[str, Any]:
    """The keys of a scene's record that say what it owns. `others` have no baselines."""
    blocks = {str(n): block for n, block in enumerate(dict.fromkeys((*baselines, *others)))}
    rows = {number: baselines[block] for number, block in blocks.items() if block in baselines}
    return {"owned": blocks, "baselines": pack(rows)}


def baselines_from_record(stored: Any) -> Baselines:
    blocks = {n: block for n, block in stored["owned"].items() if block and _is_merged(block)}
    if "baselines" in stored:
        rows = unpack(stored["baselines"])
        return {block: rows[number] for number, block in blocks.items() if number in rows}
    by_name = sorted(blocks.values(), key=lambda block: block.name)
    found = make_baselines({block: without_copy_number(block.name) for block in by_name})
    return {block: replace(baseline, values={}) for block, baseline in found.items()}


def _is_merged(block: Any) -> bool:
    return block.library is None and not isinstance(block, UNMERGED)


def _keys(names: Mapping[Any, str], values: Mapping[Any, Snapshot]) -> dict[Any, str]:
    keys, counts = {}, Counter[str]()
    for block, name in names.items():
        counts[key := f"{block.id_type} {name}"] += 1
        keys[block] = f"{key} {counts[key]}"
    for block, found in values.items():  # an action's own name is often an accident
        for path, value in found.items():
            if path.endswith("animation_data.action") and value in keys:
                keys[value] = f"{keys[block]} {path}"
    return keys
