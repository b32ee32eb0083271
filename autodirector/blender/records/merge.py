"""A three-way merge of newly generated data-blocks into those of the last run.

The baseline, a snapshot from the last run, separates the add-on's changes from the artist's. If the
add-on's changes can be assigned to the old block, it is updated in place. Otherwise the new block
replaces it and gets the artist's edits. If an edit would be lost, a copy of the old block is kept.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import bpy

from ..rna import ReadOnlyValue, as_text
from ..snapshot import Snapshot, assign, changed_paths, snapshot
from . import baselines
from .baselines import ARTIST_BLOCK_PREFIX, Baseline, Baselines, current_values, is_renamed
from .baselines_0_1_0 import guess_baseline_values, may_be_edited, release_tables
from .keep_aside import keep_aside
from .ownership import UserMap, dependents, used_elsewhere


@dataclass
class MergeResult:
    """A new block's *successor* is the survivor of the merge: itself, or the updated old block."""

    followed: list[Any] = field(default_factory=list)  # the successors that were asked for
    baselines: Baselines = field(default_factory=dict)  # by successor
    renamed: dict[Any, str] = field(default_factory=dict)  # the artist's name for a successor
    kept: list[Any] = field(default_factory=list)

    def apply_names(self) -> Baselines:
        """Name the successors, once the old blocks have gone. Returns the baselines to store."""
        for block, baseline in self.baselines.items():
            if block.name != (name := self.renamed.get(block, baseline.name)):
                block.name = name
        return {
            block: baseline if block in self.renamed else replace(baseline, name=block.name)
            for block, baseline in self.baselines.items()
        }


@dataclass
class _BlockPair:
    old: Any
    new: Any
    ours: set[str]  # paths that have to take the new value
    theirs: set[str]  # paths that the artist changed


def merge_blocks(
    scenes: Collection[Any],
    old: Baselines,
    new: Baselines,
    follow: Iterable[Any] = (),
    skip: Collection[str] = (),
    overrules: Callable[[Any, str], bool] = lambda block, path: False,
    copy_aside: Callable[[list[Any]], list[Any]] | None = None,
) -> MergeResult:
    """Merge the `new` blocks into the `old`, which `scenes` share. Other scenes are not touched.

    New blocks must be in no scene yet. The merge deletes some of them, so pass any that you
    still need in `follow`, and use the result's `followed` in their place.
    Old blocks with no successor are left to the caller, unless they are kept aside.

    Where `overrules` says so, a path takes the new value even if only the artist changed it.
    `copy_aside` is given the old blocks whose edits would be lost, and returns the copies.
    """
    scene, merged = next(iter(scenes)), MergeResult()
    if any(isinstance(block, bpy.types.Object) and block.mode == "EDIT" for block in old):
        bpy.ops.object.mode_set(mode="OBJECT")  # or its data is stale, and cannot be replaced
    users = bpy.data.user_map() if old else {}
    shared = used_elsewhere(scenes, set(old), users)
    now, by_key = current_values(old, skip), {(each.family, each.key): b for b, each in old.items()}

    def copy_each_aside(blocks: list[Any]) -> list[Any]:
        return [keep_aside(scene, block.copy(), block.name) for block in blocks]

    copy_aside = copy_aside or copy_each_aside
    pairs = [
        _compare(was, old[was], now[was], block, baseline, overrules)
        for block, baseline in new.items()
        if (was := by_key.pop((baseline.family, baseline.key), None))
    ]
    renamed = {pair.new: pair.old.name for pair in pairs if is_renamed(pair.old, old[pair.old])}
    own = {pair.old: found for pair in pairs if (found := _artist_materials(pair, old))}
    updates = {pair.new: _update_for(pair, now[pair.old], shared, skip) for pair in pairs}
    # An object lists its vertex groups, but they go with its mesh.
    weighted = {p.old.data for p in pairs if any(t.startswith("vertex_groups[") for t in p.theirs)}
    lossy = [
        pair.old
        for pair in pairs
        if (
            updates[pair.new] is None
            and (not _copy_edits_to_new(pair, skip) or pair.old in weighted)
        )
        or pair.ours & pair.theirs
    ]
    merged.kept += copy_aside(lossy)
    successors = {block: block for block in new}
    for pair in pairs:
        if (update := updates[pair.new]) is None:
            continue
        if not assign(pair.old, update, remove=pair.ours - update.keys()):
            successors[pair.new] = pair.old
        elif not _copy_edits_to_new(pair, skip) and pair.old not in lossy:
            merged.kept += copy_aside([pair.old])
    for block in (block for block in by_key.values() if block not in shared):
        unsure = not old[block].values and may_be_edited(block, now[block])
        if unsure or baselines.has_artist_work(block, old, now[block], users[block]):
            merged.kept.append(keep_aside(scene, block, block.name))
    for tree in (block for block in merged.kept if isinstance(block, bpy.types.NodeTree)):
        release_tables(tree, {block for block, baseline in old.items() if not baseline.values})
    merged.baselines = {successors[block]: baseline for block, baseline in new.items()}
    merged.renamed = {successors[block]: name for block, name in renamed.items()}
    merged.followed = [successors.get(block, block) for block in follow]
    materials = {successors[pair.new]: own[pair.old] for pair in pairs if pair.old in own}
    for pair in pairs:
        if isinstance(pair.old, bpy.types.Action) and successors[pair.new] == pair.new:
            _refit_nla_strips(pair, users[pair.old] - shared)
    _remap_users(pairs, successors, shared, users)
    for obj, slots in materials.items():  # its mesh, which held them, may be another now
        present = [slot.material for slot in obj.material_slots]
        assign(obj, {f"material_slots[{n}]": m for n, m in slots.items() if m not in present})
    return merged


def repoint(users: Iterable[Any], successors: Mapping[Any, Any]) -> None:
    """Point these users, and no others, at the successors of the blocks that they use."""
    for user in users:
        values = snapshot(user)
        blocks = {path: each for path, each in values.items() if isinstance(each, bpy.types.ID)}
        changes = {path: successors[each] for path, each in blocks.items() if each in successors}
        if "parent" in changes:  # setting it clears this
            changes["matrix_parent_inverse"] = values["matrix_parent_inverse"]
        assign(user, changes)


def _compare(
    old: Any,
    baseline: Baseline,
    now: Mapping[str, str],
    new: Any,
    wanted: Baseline,
    overrules: Callable[[Any, str], bool],
) -> _BlockPair:
    """Find the paths that the new run changed, and those that the artist changed."""
    differing = changed_paths(now, wanted.values)
    if not baseline.values:
        baseline = replace(wanted, values=guess_baseline_values(old, now, new, wanted.values))
    theirs = baselines.edited_paths(old, baseline, now)
    ours = changed_paths(baseline.values, wanted.values, baseline.blender == wanted.blender)
    # The artist's own material or parent outranks whichever of ours would go there.
    ours -= {path for path in theirs if ARTIST_BLOCK_PREFIX in now.get(path, "")}
    ours |= {path for path in differing if overrules(old, path)}
    return _BlockPair(old, new, ours & differing, theirs & differing)


def _artist_materials(pair: _BlockPair, old: Baselines) -> dict[int, Any]:
    """By slot: the materials that the artist gave an object."""
    if not isinstance(pair.old, bpy.types.Object):
        return {}
    ours = {None, *(slot.material for slot in pair.new.material_slots)}
    recorded = (old[each].values.values() for each in (pair.old, pair.old.data) if each in old)
    ours |= {text for texts in recorded for text in texts if text.startswith(ARTIST_BLOCK_PREFIX)}
    slots = {slot.slot_index: slot.material for slot in pair.old.material_slots}
    return {
        number: material
        for number, material in slots.items()
        if not (material in old or material in ours or as_text({"": material})[""] in ours)
    }


def _update_for(
    pair: _BlockPair, now: Mapping[str, str], shared: set[Any], skip: Collection[str]
) -> Snapshot | None:
    """The values that bring the old block up to date, or None if it has to be replaced."""
    if pair.old in shared:
        return None
    values = snapshot(pair.new, skip, mask=False) if pair.ours else {}
    for path in pair.ours:
        can_be_set = path.startswith(('["', "material_slots[")) or (path in now and path in values)
        if isinstance(values.get(path), ReadOnlyValue) or not can_be_set:
            return None
    return {path: value for path, value in values.items() if path in pair.ours}


def _copy_edits_to_new(pair: _BlockPair, skip: Collection[str]) -> bool:
    """Give the new block the artist's edits. Returns whether all could be assigned."""
    if not (paths := pair.theirs - pair.ours):
        return True
    values = {path: value for path, value in snapshot(pair.old, skip).items() if path in paths}
    return not assign(pair.new, values, remove=paths - values.keys())


def _refit_nla_strips(pair: _BlockPair, users: set[Any]) -> None:
    """Have the strips that play the old action to its end play the new one to its end."""
    animations = filter(None, (getattr(user, "animation_data", None) for user in users))
    for strip in (s for each in animations for track in each.nla_tracks for s in track.strips):
        if strip.action == pair.old and strip.action_frame_end == pair.old.frame_range[1]:
            strip.action_frame_end = pair.new.frame_range[1]


def _remap_users(
    pairs: list[_BlockPair], successors: Mapping[Any, Any], shared: set[Any], users: UserMap
) -> None:
    """Point every user at the successors, and remove the blocks that they supersede."""
    staying = {pair.old: pair.new for pair in pairs if pair.old in shared}
    # Only this scene's users may be changed, so these go one by one.
    repoint(dependents({user for block in staying for user in users[block]}) - shared, staying)
    winners = {
        pair.new if successors[pair.new] == pair.old else pair.old: successors[pair.new]
        for pair in pairs
        if pair.old not in shared
    }
    for loser, its_users in bpy.data.user_map(subset=list(winners)).items() if winners else ():
        if any(user not in winners for user in its_users):  # remapping scans the whole file
            loser.user_remap(winners[loser])
    bpy.data.batch_remove(list(winners))
