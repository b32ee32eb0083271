"""Casts animals: loads and sizes a group's mount, and gives its riders their gestures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..animation.ingest.labels import override_labels
from ..animation.rig.body_space import ADULT_M
from ..blender.assets.character import Character
from ..blender.assets.character_loader import CharacterLoader
from ..blender.crowd.character_mesh import read_character_mesh, skeleton_bones
from ..blender.paths import cache_folder
from ..core.errors import UserError
from ..core.names import NameMatcher
from ..core.progress import Work
from ..crowd.animation import clip_selection
from ..crowd.animation.interludes import gestures_of, with_lent_clips
from ..crowd.animation.loops import plain_graph
from ..crowd.animation.riders import Saddle, find_saddle, seated_height
from ..crowd.decks import site_of
from ..crowd.mounted import MountedGroup
from ..crowd.pipeline import CastGroup
from ..model.brain import Brain
from ..model.recipe import AgentGroup
from ..model.site import Site
from ..procedural.figure.source_clips import retargeted_clip
from .arguments import character_source

# The saddle's height over the rider's: a horse's; and what is believed of a file, or of an object.
USUAL_SADDLE, FILE_SADDLES, OBJECT_SADDLES = 0.86, (0.6, 1.25), (0.5, 1.8)


def cast_mounted(
    scene: Any,
    loader: CharacterLoader,
    site: Site,
    group: AgentGroup,
    brain: Brain,
    riders: Sequence[Character],
    warnings: list[str],
) -> Work[MountedGroup[Character]]:
    """Each of the group's clips and labels goes to the mount if it fits, and else to the riders."""
    _check_riding(group, brain, riders)
    site, fps = site_of(site, group.name), float(site.fps)
    mount, saddle = _load_mount(scene, loader, group)
    fitting = []
    for source in group.clips:
        try:
            yield from loader.clips([source], mount, fps)
        except UserError:  # the riders try it, and say what is wrong with it
            continue
        fitting.append(source)
    clips, notes = yield from loader.clips(fitting, mount, fps)
    named = {clip.name: clip for clip in clips}
    own = {
        key: label for key, label in group.labels.items() if NameMatcher(named).find(key) in named
    }
    clips, warnings[:] = override_labels(named, own, notes), warnings + notes
    graph = yield from clip_selection.build_graph(
        mount.name, mount.skeleton, clips, (), cache_folder(), group, ridden=True
    )
    clip_selection.check_gait(mount.name, graph, group, brain, ridden=True)
    spec, graphs = clip_selection.measure_body(graph), {}
    sources = [source for source in group.clips if source not in fitting]
    labels = {key: label for key, label in group.labels.items() if key not in own}
    gestures = [each for each in gestures_of(group, brain) if not each.startswith("sit")]
    for rider in riders:
        if rider.skeleton not in graphs:
            clips, notes = yield from loader.clips(sources, rider, fps, group.bone_map, labels)
            warnings += notes
            if not sources:
                clips = clip_selection.neutral_clips(rider.skeleton, clips, labels)
            built_in = partial(retargeted_clip, skeleton=rider.skeleton, fps=fps)
            clips = with_lent_clips(rider.skeleton, clips, gestures, built_in)
            graphs[rider.skeleton] = plain_graph(rider.skeleton, clips)
    heights = (max(spec.height, seated_height(rider.skeleton, saddle)) for rider in riders)
    specs = [replace(spec, height=height) for height in heights]
    alone = CastGroup(site, group, brain, [mount], [graph], [spec])
    each = [graphs[rider.skeleton] for rider in riders]
    return MountedGroup(site, group, brain, list(riders), each, specs, alone, saddle)


def _check_riding(group: AgentGroup, brain: Brain, riders: Sequence[Character]) -> None:
    clashes = {"seats": group.seats, "takes": group.takes}
    if key := next((key for key, value in clashes.items() if value), None):
        raise UserError(f"riders stay on their 'mount', so they cannot have '{key}'. Remove one.")
    if brain.aloft:
        raise UserError(f"a 'mount' keeps to the ground, so it cannot '{brain.name}'. Remove one.")
    for rider in riders:
        if not rider.skeleton.roles:
            raise UserError(
                f"'{rider.name}' is no humanoid, so it cannot ride. Give the animal as the 'mount' "
                "and people as the 'characters', or name its limbs in a bone map."
            )


def _load_mount(scene: Any, loader: CharacterLoader, group: AgentGroup) -> tuple[Character, Saddle]:
    """The mount, at its own size if that suits the riders, and else at a horse's."""
    source = character_source(scene, group.mount)
    mount = loader.character(source)
    if mount.skeleton.roles:
        raise UserError(f"the mount '{mount.name}' is a humanoid. Give an animal to ride.")
    share = _saddle_of(mount).point[2] / (group.height or ADULT_M)
    least, most = FILE_SADDLES if isinstance(source, Path) else OBJECT_SADDLES
    if not least <= share <= most:
        mount = loader.character(source, height=mount.skeleton.height * USUAL_SADDLE / share)
    return replace(mount, is_mount=True), _saddle_of(mount)


def _saddle_of(mount: Character) -> Saddle:
    saddle = find_saddle(mount.skeleton, read_character_mesh(mount), skeleton_bones(mount)[0])
    if saddle is None or saddle.point[2] <= 0:
        raise UserError(f"the mount '{mount.name}' has no back to sit on between its legs.")
    return saddle
