"""Keeps the groups' names distinct, and renames a group's agents and records with it."""

from __future__ import annotations

import json
from collections.abc import Collection
from itertools import count
from typing import Any

from ...api.clips import PREVIEW
from ...blender.crowd import layers, store
from ...core.errors import UserError
from ...model.recipe import AgentGroup


def free_name(wanted: str, taken: Collection[str]) -> str:
    names = (wanted if n == 1 else f"{wanted} {n}" for n in count(1))
    return next(name for name in names if name not in taken and name != PREVIEW)


def on_group_renamed(group: Any, context: Any) -> None:
    old, scene = group.known_as, group.id_data
    if group.name == old:
        return
    try:
        made = set(store.stored_groups(scene))
    except UserError:  # Populate reports a damaged record
        made = set()
    siblings = scene.path_resolve(group.path_from_id().rpartition("[")[0])
    taken = (made - {old}) | {each.name for each in siblings if each != group}
    new = free_name(group.name.strip() or old or AgentGroup().name, taken)
    group.known_as = new  # first, since setting the name comes back here
    group.name = new
    if old in made and new != old:
        _rename_agents(scene, old, new)
        for key in ("made_as", "made_from"):
            if table := getattr(group, key):
                setattr(group, key, json.dumps(json.loads(table) | {"name": new}))


def _rename_agents(scene: Any, old: str, new: str) -> None:
    for agent, (name, document) in layers.stored_layers(scene, old).items():
        layer = store.entry_of(scene, name)
        layer["name"] = layers.layer_name(new, agent)
        layer["document"] = json.dumps(document | {"layer_of": new})
    entry = store.entry_of(scene, old)
    document = json.loads(entry["document"])
    document["recipe"]["group"][0]["name"] = new
    entry["name"], entry["document"] = new, json.dumps(document)
    if (collection := entry.get("collection")) and collection.name == f"Crowd {old}":
        collection.name = f"Crowd {new}"
    for block in entry["owned"].values():
        if block and not block.library and block.name.startswith(f"{old} "):
            block.name = new + block.name.removeprefix(old)
