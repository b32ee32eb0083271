"""Makes and writes the layers that show a group's edited agents."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..blender.assets.character import Character
from ..blender.crowd import layers
from ..blender.crowd.build import write_group
from ..blender.crowd.meshes import show_proxies
from ..blender.crowd.store import entry_of, owned_by, remove_layer
from ..core.errors import UserError, suggestion
from ..core.progress import Work
from ..crowd.pipeline import CastGroup
from ..crowd.sim.agent_edits import active_edits, apply_edit, redirect
from ..formats.brains import load_brain
from ..formats.recipes import to_plain_data
from ..model.crowd_poses import Poses
from ..model.recipe import AgentEdit
from ..model.tracks import Tracks
from .crowd_casting import GroupCaster


@dataclass(frozen=True, eq=False)
class EditLayer:
    edit: AgentEdit
    tracks: Tracks
    body: tuple[Character, Poses]


def make_layers(
    caster: GroupCaster,
    cast: CastGroup[Character],
    tracks: Tracks,
    crowd: Sequence[Tracks],
    remake: bool,
) -> Work[list[EditLayer]]:
    """The layers to write. Unless `remake`, an unchanged one is left, with any hand edits."""
    name, found = cast.group.name, []
    stored = {} if remake else layers.stored_layers(caster.scene, name)
    caster.warnings += [
        f"Group '{name}': there is no agent {edit.agent} to edit, as it has only {len(tracks)}. "
        "The edit is kept."
        for edit in cast.group.edits
        if edit.agent >= len(tracks)
    ]
    for edit in active_edits(cast.group, len(tracks)):
        if not edit.delete and stored.get(edit.agent, ("", {}))[1].get("edit") != _table(edit):
            others = [each for each in crowd if each is not tracks]
            others.append(tracks.select(np.delete(np.arange(len(tracks)), edit.agent)))
            found.append((yield from _make_layer(caster, cast, tracks, edit, others)))
    return found


def _make_layer(
    caster: GroupCaster,
    cast: CastGroup[Character],
    tracks: Tracks,
    edit: AgentEdit,
    others: list[Tracks],
) -> Work[EditLayer]:
    site, group, agent = cast.site, cast.group, tracks.select(np.array([edit.agent]))
    member, names = int(agent.characters[0]), [each.name for each in cast.characters]
    if edit.character in names:
        member = names.index(str(edit.character))
        agent = replace(agent, characters=np.array([member]))
    elif edit.character and group.takes:
        raise UserError(
            f"Group '{group.name}': agent {edit.agent} is in a vignette, so it can be only one of "
            f"the group's characters. {suggestion(str(edit.character), names)}"
        )
    elif edit.character:
        try:
            cast = yield from caster.cast(replace(group, characters=(edit.character,)), cast.brain)
        except UserError as fault:
            hint = suggestion(str(edit.character), names)
            raise UserError(
                f"{fault}\nThe edit of agent {edit.agent} asks for it. {hint}"
            ) from None
        member = 0
    stretched = replace(edit, delay=round(site.stretch.time(edit.delay)))
    agent = apply_edit(agent, stretched, float(site.fps), site.units_per_metre, cast.floor)
    if edit.goal:
        brain, start = load_brain("cross"), site.row(edit.frame)
        other = (edit.character,) if edit.character and edit.character not in names else None
        sent = replace(group, goal=edit.goal, characters=other or group.characters)
        cast = yield from caster.cast(sent, brain)
        agent = yield from redirect(site, sent, brain, cast.specs[member], agent, start, others)
    level = "rigs" if edit.rig or edit.agent < group.heroes or group.level == "rigs" else "unique"
    poses = yield from cast.pose(member, agent, np.arange(1), level, stretched.delay)
    return EditLayer(edit, agent, (cast.characters[member], poses))


def write_layers(
    scene: Any, cast: CastGroup[Character], tracks: Tracks, new: list[EditLayer], recipe: Any
) -> list[str]:
    """Write new layers, remove unused ones, and hide the edited agents. Returns warnings."""
    group, edits, warnings = cast.group, active_edits(cast.group, len(tracks)), []
    for layer in new:
        agent = layer.edit.agent
        own = replace(layer.tracks, group=layers.layer_name(group.name, agent))
        document = {"layer_of": group.name, "agent": agent, "edit": _table(layer.edit)}
        units = cast.site.units_per_metre
        variation = group.colour_variation
        warnings += write_group(scene, own, [layer.body], units, document, variation)
    shown = {edit.agent for edit in edits if not edit.delete}
    for agent, (name, _) in layers.stored_layers(scene, group.name).items():
        warnings += [] if agent in shown else remove_layer(scene, name)
    changes = {"recipe": recipe, "deleted": [edit.agent for edit in edits if edit.delete]}
    show_proxies(owned_by(entry_of(scene, group.name)), group.proxy)
    layers.update_group(scene, group.name, changes, [edit.agent for edit in edits])
    return warnings


def _table(edit: AgentEdit) -> Any:
    return json.loads(json.dumps(to_plain_data(edit)))
