"""Works out the layers that a group's edits make, and lays them over it."""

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
from ..blender.crowd.store import entry_of, owned_by, retire
from ..core.errors import UserError, suggestion
from ..core.progress import Work
from ..crowd.sim.agent_edits import altered, redirect
from ..formats.brains import load_brain
from ..formats.recipes import to_plain_data
from ..model.crowd_poses import Poses
from ..model.recipe import AgentEdit
from ..model.tracks import Tracks
from .crowd_casting import Agency, Troupe


@dataclass(frozen=True, eq=False)
class Layer:
    edit: AgentEdit
    tracks: Tracks
    body: tuple[Character, Poses]


def in_force(troupe: Troupe, tracks: Tracks) -> list[AgentEdit]:
    """Without those that change nothing, or whose agent is not there."""
    edits = troupe.group.edits
    return [
        e for e in edits if e.agent < len(tracks) and e != AgentEdit(agent=e.agent, frame=e.frame)
    ]


def work_out(
    agency: Agency, troupe: Troupe, tracks: Tracks, crowd: Sequence[Tracks], afresh: bool
) -> Work[list[Layer]]:
    """The layers to write. Unless `afresh`, one that is as it was is kept, hand edits and all."""
    name, found = troupe.group.name, []
    stored = {} if afresh else layers.stored_layers(agency.scene, name)
    agency.warnings += [
        f"Group '{name}': there is no agent {edit.agent} to edit, as it has only {len(tracks)}. "
        "The edit is kept."
        for edit in troupe.group.edits
        if edit.agent >= len(tracks)
    ]
    for edit in in_force(troupe, tracks):
        if not edit.delete and stored.get(edit.agent, ("", {}))[1].get("edit") != _table(edit):
            others = [each for each in crowd if each is not tracks]
            others.append(tracks.take(np.delete(np.arange(len(tracks)), edit.agent)))
            found.append((yield from _layer(agency, troupe, tracks, edit, others)))
    return found


def _layer(
    agency: Agency, troupe: Troupe, tracks: Tracks, edit: AgentEdit, others: list[Tracks]
) -> Work[Layer]:
    site, group, agent = troupe.site, troupe.group, tracks.take(np.array([edit.agent]))
    member, names = int(agent.characters[0]), [each.name for each in troupe.characters]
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
            troupe = yield from agency.cast(
                replace(group, characters=(edit.character,)), troupe.brain
            )
        except UserError as fault:
            hint = suggestion(str(edit.character), names)
            raise UserError(
                f"{fault}\nThe edit of agent {edit.agent} asks for it. {hint}"
            ) from None
        member = 0
    stretched = replace(edit, delay=round(site.stretch.time(edit.delay)))
    agent = altered(agent, stretched, float(site.fps), site.units_per_metre, troupe.floor)
    if edit.goal:
        brain, start = load_brain("cross"), site.row(edit.frame)
        cast = (edit.character,) if edit.character and edit.character not in names else None
        sent = replace(group, goal=edit.goal, characters=cast or group.characters)
        troupe = yield from agency.cast(sent, brain)
        agent = yield from redirect(site, sent, brain, troupe.builds[member], agent, start, others)
    level = "rigs" if edit.rig or edit.agent < group.heroes or group.level == "rigs" else "unique"
    poses = yield from troupe.pose(member, agent, np.arange(1), level, stretched.delay)
    return Layer(edit, agent, (troupe.characters[member], poses))


def lay(scene: Any, troupe: Troupe, tracks: Tracks, new: list[Layer], recipe: Any) -> list[str]:
    """Returns warnings."""
    group, edits, warnings = troupe.group, in_force(troupe, tracks), []
    for layer in new:
        agent = layer.edit.agent
        own = replace(layer.tracks, group=layers.layer_name(group.name, agent))
        document = {"layer_of": group.name, "agent": agent, "edit": _table(layer.edit)}
        units = troupe.site.units_per_metre
        variation = group.colour_variation
        warnings += write_group(scene, own, [layer.body], units, document, variation)
    shown = {edit.agent for edit in edits if not edit.delete}
    for agent, (name, _) in layers.stored_layers(scene, group.name).items():
        warnings += [] if agent in shown else retire(scene, name)
    changes = {"recipe": recipe, "deleted": [edit.agent for edit in edits if edit.delete]}
    show_proxies(owned_by(entry_of(scene, group.name)), group.proxy)
    layers.restate(scene, group.name, changes, [edit.agent for edit in edits])
    return warnings


def _table(edit: AgentEdit) -> Any:
    return json.loads(json.dumps(to_plain_data(edit)))
