"""Finds each group of a crowd its characters, and gives them their motion."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..animation.motion_graph.graph import MotionGraph
from ..animation.motion_graph.transition_edits import read_transition_edits
from ..blender.assets.character import Character
from ..blender.assets.characters import CharacterLoader
from ..blender.paths import cache_folder
from ..core.errors import UserError
from ..core.progress import Progress, Work, scale_progress
from ..crowd.animation.clip_selection import plainest
from ..crowd.animation.levels import (
    animate,
    build_of,
    check_gait,
    choose_level,
    lacking,
    perform,
    radius_of,
    rehearse,
)
from ..crowd.animation.loops import as_they_are, beating, build_aloft, in_step, tilted
from ..crowd.animation.vignettes import in_time, rehearsed
from ..crowd.spawn.camera_clearance import close_ups
from ..maths.arrays import Array
from ..model.brain import Brain
from ..model.clips import Skeleton
from ..model.crowd_poses import Poses, RigPoses
from ..model.recipe import AgentGroup
from ..model.site import Site
from ..model.tracks import BodySpec, GroundHeight, Tracks
from ..procedural.creatures import BIRD, FISH
from .arguments import character_source


def share(number: int, count: int, start: float, end: float) -> tuple[float, float]:
    return start + (end - start) * number / count, start + (end - start) * (number + 1) / count


@dataclass(frozen=True, eq=False)
class Troupe:
    """A group, with its characters and what each can do."""

    site: Site
    group: AgentGroup
    brain: Brain
    characters: list[Character]
    graphs: list[MotionGraph]
    builds: list[BodySpec]

    @property
    def floor(self) -> GroundHeight | None:
        """None for those aloft, and those in seats, whose toes may hang over the next row."""
        return None if self.group.seats or self.brain.aloft else self.site.floor(self.group)

    def pose(
        self, member: int, tracks: Tracks, agents: Array, level: str, lag: int = 0
    ) -> Work[Poses]:
        """Those agents as one of the characters. `lag` is a delay that their tracks have had."""
        graph, group = self.graphs[member], self.group
        library, reel = graph.library, None
        if self.brain.aloft:
            reel = beating(library, tracks, agents, lag)
        elif group.takes:
            reel = in_time(self.site, group, library, tracks, agents, lag)
        elif "march" in self.brain.acts:
            reel = in_step(library, tracks, agents, lag)
        if reel is None:
            return (yield from animate(graph, tracks, agents, level, self.floor, group, lag))
        poses = yield from perform(library, reel, tracks, agents, level, self.floor)
        if isinstance(poses, RigPoses) and tracks.tilts is not None:
            return tilted(poses, library.skeleton, tracks.tilts)
        return poses

    def pose_all(self, tracks: Tracks, warnings: list[str]) -> Work[list[tuple[Character, Poses]]]:
        levels = np.full(len(tracks), choose_level(self.group.level, tracks), object)
        if self.group.level == "auto" and "instanced" in levels[:1]:
            heights = (
                np.array([build.height for build in self.builds])[tracks.characters] * tracks.scales
            )
            levels[close_ups(self.site, self.group, tracks, heights, warnings)] = "unique"
        levels[: self.group.heroes] = "rigs"
        jobs = [
            (member, level, agents)
            for member in range(len(self.characters))
            for level in ("rigs", "unique", "instanced")
            if len(agents := np.flatnonzero((levels == level) & (tracks.characters == member)))
        ]
        bodies = []
        for number, (member, level, agents) in enumerate(jobs):
            character = self.characters[member]
            warnings += lacking(character.name, self.graphs[member], tracks, agents)
            posing = self.pose(member, tracks, agents, level)
            bodies.append(
                (character, (yield from scale_progress(posing, *share(number, len(jobs), 0, 1))))
            )
        return bodies


class Agency:
    """Casts groups, doing the same work only once."""

    def __init__(self, scene: Any, wardrobe: CharacterLoader, site: Site) -> None:
        self.scene, self.wardrobe, self.site = scene, wardrobe, site
        self.characters: dict[str, Character] = {}
        self.graphs: dict[tuple[Skeleton, str], MotionGraph] = {}
        self.builds: dict[MotionGraph, BodySpec] = {}
        self.warnings: list[str] = []

    def cast(self, group: AgentGroup, brain: Brain) -> Work[Troupe]:
        place = group.place_of()
        read_transition_edits(group.transitions, group.place_of("transitions"))
        graphs = []
        try:
            if brain.aloft:
                return (yield from self._aloft(group, brain))
            if group.takes:
                return (yield from self._players(group, brain))
            characters = self._characters(group)
            for character in characters:
                yield Progress("Casting the crowd", 0)
                key = (
                    character.skeleton,
                    repr((group.clips, group.bone_map, group.labels, group.transitions)),
                )
                if key not in self.graphs:
                    graph = self.graphs[key] = yield from self._rehearse(group, character)
                    self.builds[graph] = build_of(graph)
                graphs.append(self.graphs[key])
                check_gait(character.name, graphs[-1], group, brain)
        except UserError as fault:
            raise UserError(
                "\n".join(f"{place}: {line}" for line in str(fault).splitlines())
            ) from None
        return Troupe(self.site, group, brain, characters, graphs, [self.builds[g] for g in graphs])

    def _aloft(self, group: AgentGroup, brain: Brain) -> Work[Troupe]:
        flies, fps, graphs = "fly" in brain.acts, float(self.site.fps), []
        if group.characters:
            characters = self._characters(group)
            for each in characters:
                clips, said = yield from self.wardrobe.clips(group.clips, each, fps, group.bone_map)
                self.warnings += said
                graphs.append(as_they_are(each.skeleton, clips))
        else:
            creature = (BIRD if flies else FISH).sized(group.height)
            characters = [self.wardrobe.creature(creature)]
            graphs = [as_they_are(creature.skeleton, creature.clips(fps))]
        builds = [build_aloft(each.skeleton, flies) for each in characters]
        return Troupe(self.site, group, brain, characters, graphs, builds)

    def _players(self, group: AgentGroup, brain: Brain) -> Work[Troupe]:
        characters, fps, casts = self._characters(group), float(self.site.fps), {}
        for each in characters:
            if each.skeleton not in casts:
                takes, said = yield from self.wardrobe.clips(group.takes, each, fps, group.bone_map)
                self.warnings += said
                if len(takes) < 2 or min(map(len, takes)) < 4:
                    raise UserError(
                        "'takes' needs a clip for each part: two or more, all different."
                    )
                idle = None
                if each.skeleton.roles and group.marks:
                    (idle,), _ = yield from self.wardrobe.clips(["idle"], each, fps)
                casts[each.skeleton] = (each.skeleton, takes, idle)
        parts = dict(zip(casts, rehearsed([*casts.values()], not group.marks), strict=True))
        graphs = [as_they_are(each.skeleton, parts[each.skeleton]) for each in characters]
        builds = [BodySpec(radius_of(c.skeleton), c.skeleton.height, 0, 0) for c in characters]
        return Troupe(self.site, group, brain, characters, graphs, builds)

    def _rehearse(self, group: AgentGroup, character: Character) -> Work[MotionGraph]:
        edits, fps = (
            read_transition_edits(group.transitions, group.place_of()),
            float(self.site.fps),
        )
        reading = self.wardrobe.clips(group.clips, character, fps, group.bone_map, group.labels)
        clips, said = yield from reading
        self.warnings += said
        if not group.clips or any(Path(each).is_dir() for each in group.clips):
            named = {name for edit in edits for name in (edit.source, edit.target)}
            clips = plainest(character.skeleton, clips, {*named, *group.labels})
        return (
            yield from rehearse(character.name, character.skeleton, clips, edits, cache_folder())
        )

    def _characters(self, group: AgentGroup) -> list[Character]:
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
