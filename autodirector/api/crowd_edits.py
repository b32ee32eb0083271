"""Picking one agent of a crowd, and editing it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..blender.crowd.agents import populated_groups
from ..blender.crowd.layers import stored_tracks
from ..blender.crowd.store import entry_of, stored_frames
from ..blender.timing import animation_range, time_stretch_of
from ..core.errors import UserError, suggestion
from ..core.progress import Work, finish
from ..crowd.sim.agent_edits import pick_agent
from ..model.tracks import Crowd
from .arguments import editable_scene
from .crowd_recipe import stored_recipe
from .crowds import populating

PICK_RADII = 1.5  # how near a ray must pass, in body radii, which allows for the arms


def agent_at(
    scene: bpy.types.Scene | None, origin: Sequence[float], direction: Sequence[float]
) -> tuple[str, int] | None:
    """The group and number of the first agent that a ray meets, on the current frame."""
    scene, hits = scene or bpy.context.scene, []
    assert scene
    for name, document in populated_groups(scene).items():
        if len(tracks := stored_tracks(scene, name)):
            now = round(time_stretch_of(scene).time(scene.frame_current))
            row = now - stored_frames(scene, name).start
            radii, heights = np.array(document["sizes"])[tracks.characters].T * tracks.scales
            start = np.array(origin) / entry_of(scene, name)["units_per_metre"]
            places = tracks.places[np.clip(row, 0, len(tracks.places) - 1)]
            if hit := pick_agent(places, PICK_RADII * radii, heights, start, np.array(direction)):
                hits.append((hit[1], name, int(tracks.numbers[hit[0]])))
    return min(hits)[1:] if hits else None


def edit_agent(scene: bpy.types.Scene | None, group: str, agent: int, **keys: Any) -> Crowd:
    """Add these keys to an agent's edit, or with none, remove the edit. Nobody else changes."""
    return finish(editing_agent(scene, group, agent, **keys))


def editing_agent(
    scene: bpy.types.Scene | None, group: str, agent: int, **keys: Any
) -> Work[Crowd]:
    """`edit_agent` in steps."""
    scene = editable_scene(scene)
    recipe = stored_recipe(scene)
    tables = {table["name"]: table for table in recipe["group"]}
    if group not in tables:
        raise UserError(f"The scene has no crowd group '{group}'. {suggestion(group, tables)}")
    if stored_frames(scene, group) != animation_range(scene):
        raise UserError(f"The frame range has changed since '{group}' was made. Populate first.")
    edits = {edit["agent"]: edit for edit in tables[group].get("edits", [])}
    edits[agent] = {"agent": agent} | edits.get(agent, {}) | keys
    table = tables[group] | {"edits": [e for n, e in edits.items() if keys or n != agent]}
    return (yield from populating(scene, recipe | {"group": [table]}, again=False))
