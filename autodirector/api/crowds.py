"""Filling a scene with a crowd, and clearing it."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..blender import crowd as output
from ..blender.character import Character
from ..blender.clips import Wardrobe
from ..blender.extras import standing_groups, tracks_over
from ..blender.files import cache_folder
from ..blender.site import read_site
from ..crowd.agents.simulation import simulate
from ..crowd.animating import animate, build_of, check_gait, choose_level, lacking, rehearse
from ..crowd.choosing import plainest
from ..formats.brains import load_brains
from ..formats.recipes import as_document, parse_recipe, read_recipe
from ..model.brain import Brain
from ..model.clips import Skeleton
from ..model.errors import UserError, suggestion
from ..model.poses import Poses
from ..model.progress import Work, finish, stage
from ..model.recipe import Group, Recipe
from ..model.site import Site
from ..model.tracks import Crowd, Tracks
from ..motion.edits import read_edits
from ..motion.graph import Graph
from .scenes import PathName, character_source, editable


def populate(
    scene: bpy.types.Scene | None,
    recipe: PathName | Mapping[str, Any],
    groups: Collection[str] | None = None,
) -> Crowd:
    """Make the groups of a recipe, given as a file or as its tables.

    A group replaces the one of its name, and any other stays exactly as it is. With no `groups`
    named, those are made that are new or changed; if none is, all are made again.
    """
    return finish(populating(scene, recipe, groups))


def populating(
    scene: bpy.types.Scene | None,
    recipe: PathName | Mapping[str, Any],
    groups: Collection[str] | None = None,
) -> Work[Crowd]:
    """`populate` in steps. Close it to cancel: nothing is written before the last step."""
    scene = editable(scene)
    if isinstance(recipe, Mapping):
        whole = parse_recipe(recipe, Path(bpy.path.abspath("//") or ".").absolute(), "Recipe")
    else:
        whole = read_recipe(Path(recipe))
    wanted = replace(whole, groups=_to_make(scene, whole, groups))
    brains = load_brains(wanted.groups)
    site = yield from stage(read_site(scene, wanted, output.crowd_objects(scene)), 0, 0.15)
    names = [group.name for group in wanted.groups]
    others = [tracks_over(scene, n, site.frames) for n in standing_groups(scene) if n not in names]
    with Wardrobe(scene, site.units_per_metre) as wardrobe:
        agency, casts = _Agency(scene, wardrobe, site, whole.source), {}
        for number, group in enumerate(wanted.groups):
            casting = agency.cast(group, brains[group.name])
            casts[group.name] = yield from stage(casting, *_share(number, len(names), 0.15, 0.35))
        builds = {name: [build_of(graph) for _, graph in cast] for name, cast in casts.items()}
        made, warnings = yield from stage(
            simulate(site, wanted.groups, brains, builds, others), 0.35, 0.55
        )
        bodies = []
        for number, (group, tracks) in enumerate(zip(wanted.groups, made, strict=True)):
            posing = _pose(group, tracks, casts[group.name], site, warnings)
            bodies.append((yield from stage(posing, *_share(number, len(names), 0.55, 1))))
        for group, tracks, posed in zip(wanted.groups, made, bodies, strict=True):
            sizes = [(build.radius, build.height) for build in builds[group.name]]
            document = {"recipe": _document(group), "sizes": sizes}
            output.write_group(
                scene, tracks, posed, site.units_per_metre, document, group.colour_variation
            )
    said = dict.fromkeys((*site.warnings, *agency.warnings, *warnings))
    levels = {g.name: choose_level(g.level, t) for g, t in zip(wanted.groups, made, strict=True)}
    asked = {
        g.name: len(t) if g.fill else g.count for g, t in zip(wanted.groups, made, strict=True)
    }
    return Crowd((*others, *made), site.frames, site.units_per_metre, asked, levels, tuple(said))


def clear_crowd(scene: bpy.types.Scene | None = None, groups: Collection[str] | None = None) -> int:
    """Remove these groups, or all. Returns how many there were."""
    return output.clear_groups(editable(scene), groups)


def stored_recipe(scene: bpy.types.Scene | None = None) -> dict[str, Any]:
    """The recipe of the groups that are in the scene, as `populate` takes it."""
    documents = standing_groups(scene or bpy.context.scene).values()
    tables = [table for document in documents for table in document["recipe"]["group"]]
    return as_document(Recipe(())) | {"group": tables}


def _share(number: int, count: int, start: float, end: float) -> tuple[float, float]:
    return start + (end - start) * number / count, start + (end - start) * (number + 1) / count


def _document(group: Group) -> Any:
    return json.loads(json.dumps(as_document(Recipe((group,)))))


def _to_make(scene: Any, recipe: Recipe, names: Collection[str] | None) -> tuple[Group, ...]:
    known = [group.name for group in recipe.groups]
    if names is not None:
        if faults := [
            f"{recipe.source}: has no group '{n}'. {suggestion(n, known)}"
            for n in names
            if n not in known
        ]:
            raise UserError("\n".join(faults))
        return tuple(group for group in recipe.groups if group.name in names)
    stored, frames = standing_groups(scene), range(scene.frame_start, scene.frame_end + 1)
    changed = tuple(
        group
        for group in recipe.groups
        if stored.get(group.name, {}).get("recipe") != _document(group)
        or output.stored_frames(scene, group.name) != frames
    )
    return changed or recipe.groups


Cast = list[tuple[Character, Graph]]


class _Agency:
    """Finds each group its characters and their motion, doing the same work only once."""

    def __init__(self, scene: Any, wardrobe: Wardrobe, site: Site, source: str) -> None:
        self.scene, self.wardrobe, self.fps, self.source = scene, wardrobe, float(site.fps), source
        self.characters: dict[str, Character] = {}
        self.graphs: dict[tuple[Skeleton, str], Graph] = {}
        self.warnings: list[str] = []

    def cast(self, group: Group, brain: Brain) -> Work[Cast]:
        place = f"{self.source}: group '{group.name}'"
        edits = read_edits(group.transitions, place)
        cast = []
        try:
            for character in self._characters(group):
                key = character.skeleton, repr((group.clips, group.bone_map, group.labels, edits))
                if key not in self.graphs:
                    reading = self.wardrobe.clips(
                        group.clips, character, self.fps, group.bone_map, group.labels
                    )
                    clips, said = yield from reading
                    self.warnings += said
                    if not group.clips or any(Path(each).is_dir() for each in group.clips):
                        named = {name for edit in edits for name in (edit.source, edit.target)}
                        clips = plainest(character.skeleton, clips, {*named, *group.labels})
                    rehearsal = rehearse(
                        character.name, character.skeleton, clips, edits, cache_folder()
                    )
                    self.graphs[key] = yield from rehearsal
                check_gait(character.name, self.graphs[key], group, brain)
                cast.append((character, self.graphs[key]))
        except UserError as fault:
            raise UserError(
                "\n".join(f"{place}: {line}" for line in str(fault).splitlines())
            ) from None
        return cast

    def _characters(self, group: Group) -> list[Character]:
        if not group.characters and not group.height:
            return self.wardrobe.figures()
        sources = [character_source(self.scene, each) for each in group.characters]
        found = []
        for source in sources or [figure.rig for figure in self.wardrobe.figures()]:
            key = repr((source, group.bone_map, group.height))
            if key not in self.characters:
                self.characters[key] = self.wardrobe.character(
                    source, group.bone_map, group.height or None
                )
            found.append(self.characters[key])
        return found


def _pose(
    group: Group, tracks: Tracks, cast: Cast, site: Site, warnings: list[str]
) -> Work[list[tuple[Character, Poses]]]:
    heroes = np.arange(len(tracks)) < group.heroes
    jobs = [
        (character, graph, level, agents)
        for number, (character, graph) in enumerate(cast)
        for level, some in (("rigs", heroes), (choose_level(group.level, tracks), ~heroes))
        if len(agents := np.flatnonzero(some & (tracks.characters == number)))
    ]
    bodies = []
    for number, (character, graph, level, agents) in enumerate(jobs):
        warnings += lacking(character.name, graph, tracks, agents)
        floor = None if group.seats else site.floor(group)  # toes may hang over the next row
        posing = animate(graph, tracks, agents, level, floor, group)
        bodies.append((character, (yield from stage(posing, *_share(number, len(jobs), 0, 1)))))
    return bodies
