"""Stores what each crowd group was made for, and finds the groups that are out of date."""

from __future__ import annotations

import io
import json
from collections.abc import Collection, Mapping
from dataclasses import asdict
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import UserError
from ...core.progress import Work
from ...crowd import staleness
from ...crowd.decks import motion_changed, seen_from, site_of
from ...formats.records import catch_damage, from_json
from ...model.recipe import AgentGroup, Recipe
from ...model.site import Site
from ..read.ray_caster import BVHRayCaster
from ..timing import frame_range, frame_rate, time_stretch_of
from .agents import populated_groups
from .site import read_site
from .store import (
    crowd_objects,
    entry_of,
    record_source,
    stored_deck,
    stored_frames,
    unedited_tracks,
)

INPUTS, DISTANCES = "inputs", "distances"  # keys of a group's entry; 0.1.0 stored neither


def store_inputs(scene: Any, group: AgentGroup, site: Site) -> None:
    """For a group that has just been put in the scene."""
    document = populated_groups(scene)[group.name]
    tracks, site = unedited_tracks(scene, group.name), site_of(site, group.name)
    probes = staleness.Probes(tracks, document, site, BVHRayCaster)
    inputs, distances = staleness.fingerprint(group, probes)
    packed, entry = io.BytesIO(), entry_of(scene, group.name)
    np.savez_compressed(packed, **distances)  # type: ignore[arg-type, unused-ignore]
    entry[INPUTS], entry[DISTANCES] = json.dumps(asdict(inputs)), packed.getvalue()


def changed_settings(scene: Any, name: str) -> list[str]:
    """How the frame range, frame rate and units differ from the group's. Cheap enough to draw."""
    made, now, causes = stored_frames(scene, name), frame_range(scene), []
    stretch = time_stretch_of(scene)
    # To hold still for a part of one animation frame is not to freeze.
    if stretch.time(now[0]) <= made[0] - 1 or stretch.time(now[-1]) >= made[-1] + 1:
        made = stretch.scene_frames(made)
        causes.append(
            f"it was made for frames {made.start}-{made.stop - 1}, and the scene now has "
            f"{now.start}-{now.stop - 1}"
        )
    inputs, fps = _inputs(scene, name), frame_rate(scene)
    if inputs and not isclose(inputs.fps, fps, rel_tol=1e-4):
        causes.append(f"it was made for {inputs.fps:.5g} fps, and the frame rate is now {fps:.5g}")
    if not _same_units(scene, name):
        causes.append("the scene's unit scale has changed")
    return causes


def stale_groups(scene: Any, names: Collection[str] | None = None) -> Work[dict[str, list[str]]]:
    """The causes, for each group that is out of date. It steps through the scene's frames."""
    documents = {n: d for n, d in populated_groups(scene).items() if names is None or n in names}
    causes = {name: changed_settings(scene, name) for name in documents}
    by_frames: dict[range, dict[str, Any]] = {}
    for name, document in documents.items():
        if _same_units(scene, name):
            by_frames.setdefault(stored_frames(scene, name), {})[name] = document
    for frames, groups in by_frames.items():
        recipe = Recipe(tuple(_objects_to_read(scene, *group) for group in groups.items()))
        try:
            site = (yield from read_site(scene, recipe, crowd_objects(scene), frames)).checked()
        except UserError as fault:
            causes |= {name: [*causes[name], str(fault).rstrip(".")] for name in groups}
            continue
        for name, document in groups.items():
            tracks, own = unedited_tracks(scene, name), site_of(site, name)
            points = seen_from(tracks, own.deck).places[[0, -1]].reshape(-1, 3)
            if motion_changed(tracks.deck, own.deck, points):
                causes[name].append("the motion of its ground has changed")
                continue
            probes = staleness.Probes(tracks, document, own, BVHRayCaster)
            if inputs := _inputs(scene, name):
                with catch_damage(record_source(scene)):
                    with np.load(io.BytesIO(entry_of(scene, name)[DISTANCES])) as arrays:
                        before = dict(arrays)
                    causes[name] += staleness.changes_since(probes, inputs, before)
            else:
                causes[name] += staleness.collisions(probes)
    return {name: found for name, found in causes.items() if found}


def source_files(scene: Any, name: str) -> list[Path]:
    """The characters, clips and brains that the group was made from."""
    return [*map(Path, inputs.files)] if (inputs := _inputs(scene, name)) else []


def _inputs(scene: Any, name: str) -> staleness.GroupInputs | None:
    with catch_damage(record_source(scene)):
        text = entry_of(scene, name).get(INPUTS)
        return None if text is None else from_json(staleness.GroupInputs, json.loads(text))


def _same_units(scene: Any, name: str) -> bool:
    with catch_damage(record_source(scene)):
        units = entry_of(scene, name)["units_per_metre"]
        return isclose(units * scene.unit_settings.scale_length, 1, rel_tol=1e-4)


def _objects_to_read(scene: Any, name: str, document: Mapping[str, Any]) -> AgentGroup:
    """A group that names the same objects, less those that have gone, and needs no files."""
    zones = inputs.zones if (inputs := _inputs(scene, name)) else {}
    named = (*staleness.ground_and_seats(document), zones)
    ground, seats, marks = (tuple(n for n in names if n in scene.objects) for names in named)
    if not ground and (deck := stored_deck(scene, name)) and deck.carrier in scene.objects:
        ground = (deck.carrier,)  # it has been renamed
    return AgentGroup(name=name, ground=ground, seats=seats, marks=marks)
