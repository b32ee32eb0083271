"""Lends characters and their clips, and leaves nothing behind that is not in use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import bpy
import numpy as np

from ...animation.ingest.source_clip import SourceClip
from ...animation.retarget.transfer import retarget
from ...animation.rig.bone_names import name_words
from ...animation.rig.humanoid import bones_named, check_role_names, mapped_bones
from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...model.clips import LABELS, Clip, Skeleton
from ...procedural.creatures import Creature
from ...procedural.figure import source_clips
from ...procedural.figure.duets import DUETS
from .armatures import armature_of, meshes_of, rest_matrix
from .asset_scene import AssetScene
from .character import Character
from .clip_sources import CLIP_ENDINGS, BoneMap, ClipSources, LazyClip
from .creatures import add_creature
from .figure import add_figure

ADULT_M = 1.75
HUMAN_M = (1.4, 2.1)
PLAUSIBLE_M = (0.2, 10.0)


class CharacterLoader:
    """Use it in a `with` block. Characters from files last only as long as the block."""

    def __init__(self, scene: bpy.types.Scene, units_per_metre: float = 1.0) -> None:
        self._units_per_metre = units_per_metre
        self._backstage = AssetScene()
        self._shelf = ClipSources(self._backstage, scene.render.fps / scene.render.fps_base)
        self._figures: list[Character] = []
        self._bone_maps: dict[Character, BoneMap] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backstage.clear()

    @property
    def warnings(self) -> list[str]:
        """About the files that have been opened."""
        return self._backstage.warnings

    def figures(self, count: int = len(source_clips.LOOKS)) -> list[Character]:
        """The built-in looks, which share one skeleton."""
        for look in source_clips.LOOKS[len(self._figures) : count]:
            name = f"Figure {len(self._figures) + 1}"
            with self._backstage.making():
                rig = add_figure(self._backstage.scene, name, look)
            self._figures.append(
                Character(name, source_clips.FIGURE_SKELETON, rig, meshes_of(rig), np.eye(4))
            )
        return self._figures[:count]

    def creature(self, creature: Creature) -> Character:
        with self._backstage.making():
            return add_creature(self._backstage.scene, creature)

    def character(
        self,
        source: Path | bpy.types.Object | None,
        bone_map: BoneMap = None,
        height: float | None = None,
    ) -> Character:
        """`bone_map` is from role to bone name, and `height` is in metres."""
        if height is not None and not 0 < height < np.inf:
            raise UserError(f"A character's height must be above zero, not {height}.")
        if source is None and height is None:
            return self.figures(1)[0]
        source = source or self.figures(1)[0].rig
        from_file = isinstance(source, Path)
        name = source.stem if isinstance(source, Path) else source.name
        rig = self._shelf.armature_in(source) if isinstance(source, Path) else armature_of(source)
        if rig is None or not rig.data.bones:
            raise UserError(f"'{name}' has no armature, so it cannot play clips. Rig it first.")
        self._check_map(name, rig, bone_map)
        if not (scale := float(np.cbrt(abs(np.linalg.det(rest_matrix(rig)))))):
            raise UserError(f"'{name}' has no height. Check its scale.")
        body = self._shelf.body(rig, bone_map)
        tall = body.skeleton.height * scale / (1.0 if from_file else self._units_per_metre)
        if tall <= 0:
            raise UserError(f"'{name}' has no height. Check its scale.")
        height = height or _likely_height(body.skeleton, tall, from_file)
        body = body.scaled(height / body.skeleton.height)
        character = Character(name, body.skeleton, rig, meshes_of(rig), body.to_body)
        self._bone_maps[character] = bone_map
        return character

    def clips(
        self,
        sources: Sequence[Path | str],
        character: Character,
        fps: float,
        bone_map: BoneMap = None,
        labels: Mapping[str, str] | None = None,
    ) -> Work[tuple[list[Clip], list[str]]]:
        """The clips, on the character's skeleton, and warnings. `bone_map` is for the sources."""
        check_role_names(bone_map)
        warnings: list[str] = []
        faults: list[str] = []
        entries: list[tuple[LazyClip, list[str]]] = []  # each with where its complaint belongs
        for number, source in enumerate(sources):
            folder = Path(source).is_dir() and source not in self._shelf.user_actions()
            complaints = warnings if folder else faults
            for each in _files_in(Path(source), faults) if folder else [source]:
                yield Progress(f"Reading {Path(each).name}", 0.2 * number / len(sources))
                try:
                    found = self._entries(each, character, fps, bone_map)
                except UserError as error:
                    complaints.append(f"Skipped: {error}" if folder else str(error))
                else:
                    entries += [(entry, complaints) for entry in found]
        if not sources:
            entries = [(entry, faults) for entry in self._own(character, fps, warnings)]
        relaxed = self._idle_pose(character)
        clips: dict[str, Clip] = {}
        bones = set(character.skeleton.names)
        for number, (entry, complaints) in enumerate(dict(entries).items()):
            yield Progress(f"Fitting {entry.name}", 0.2 + 0.8 * number / len(entries))
            try:
                read = entry.read()
                bones.update(read.skeleton.names)
                exact = read.skeleton is character.skeleton
                clip = read.clip if exact else retarget(read, character.skeleton, fps, relaxed)
            except UserError as error:
                complaints.append(f"Skipped: {error}" if complaints is warnings else str(error))
            else:
                names = (entry.name, *(f"{entry.name} {n + 2}" for n in range(len(clips))))
                name = next(name for name in names if name not in clips)
                clips[name] = replace(clip, name=name)
        if not clips and not faults:
            faults = [f"None of the clips can be played by '{character.name}'.", *warnings]
        if faults:
            raise UserError("\n".join(faults))
        warnings += [
            f"The bone map's {role} is '{bone}', but neither '{character.name}' nor its clips have "
            f"such a bone. {suggestion(bone, sorted(bones))}".strip()
            for role, bone in (bone_map or {}).items()
            if role not in bones_named(list(bones), bone_map)
        ]
        return _relabelled(clips, labels or {}, warnings), warnings

    def _entries(
        self, source: Path | str, character: Character, fps: float, bone_map: BoneMap
    ) -> list[LazyClip]:
        """Text names an action in the file, one of the character's own clips, or a file."""
        shelf, rig, own_map = self._shelf, character.rig, self._bone_maps.get(character)
        if isinstance(source, str):
            own = shelf.own_actions(rig)
            actions = shelf.user_actions() | own
            if action := actions.get(NameMatcher(actions).find(source)):
                author = shelf.author_of(action, rig)
                return [
                    shelf.played(author, action, source, own_map if author == rig else bone_map)
                ]
            if Path(source).suffix.lower() not in CLIP_ENDINGS and not Path(source).exists():
                generated = {entry.name: entry for entry in _generated(fps)}
                if source in generated:
                    return [generated[source]]
                if source in DUETS:
                    return [
                        LazyClip(
                            f"{source} {n + 1}", partial(source_clips.duet_clip, source, n, fps)
                        )
                        for n in range(2)
                    ]
                nearest = suggestion(source, [*DUETS, *own, *shelf.user_actions(), *generated])
                raise UserError(f"There is no action, file or folder called '{source}'. {nearest}")
        own_file = shelf.came_from(rig, Path(source))
        return shelf.in_file(Path(source), own_map if own_file else bone_map)

    def _own(self, character: Character, fps: float, warnings: list[str]) -> list[LazyClip]:
        name, rig = character.name, character.rig
        if not any(rig == figure.rig for figure in self._figures):
            if own := self._shelf.own_actions(rig):
                bone_map = self._bone_maps.get(character)
                return [self._shelf.played(rig, a, n, bone_map) for n, a in own.items()]
            if not character.skeleton.roles:
                raise UserError(f"'{name}' has no clips. Give it some that were made for its rig.")
            warnings.append(f"'{name}' has no clips of its own, so it has the built-in ones.")
        return _generated(fps)

    def _idle_pose(self, character: Character) -> Array | None:
        """From the most plainly named idle, as the others hold things."""
        own = self._shelf.own_actions(character.rig) if character in self._bone_maps else {}
        if not character.skeleton.roles or not (
            idles := [n for n in own if "idle" in name_words(n)]
        ):
            return None
        plain = {"idle", "loop", "neutral", "unarmed"}
        name = min(
            idles, key=lambda n: (len(set(name_words(n)) - plain), "neutral" not in name_words(n))
        )
        body = self._shelf.body(character.rig, self._bone_maps[character])
        return self._shelf.first_pose(character.rig, own[name], body)

    def _check_map(self, name: str, armature: Any, bone_map: BoneMap) -> None:
        check_role_names(bone_map)
        rig = self._shelf.rig(armature)
        found = mapped_bones(rig, bone_map)
        if not found:  # then the map is for the clips
            return
        if faults := [
            f"The bone map's {role} is '{bone}', but '{name}' has no such bone. "
            f"{suggestion(bone, rig.names)}"
            for role, bone in (bone_map or {}).items()
            if role not in found
        ]:
            raise UserError("\n".join(faults))


def _generated(fps: float) -> list[LazyClip]:
    def entry(source: SourceClip) -> LazyClip:
        return LazyClip(source.clip.name, lambda: source)

    return [entry(source) for source in source_clips.figure_clips(fps)]


def _likely_height(skeleton: Skeleton, metres: float, from_file: bool) -> float:
    least, most = HUMAN_M if from_file and skeleton.roles else PLAUSIBLE_M
    if skeleton.roles:
        return metres if least <= metres <= most else ADULT_M
    while metres > most:  # made in centimetres or millimetres; but it may well be a mouse
        metres /= 100 if metres < 100 * most / 2 else 1000
    return metres


def _files_in(folder: Path, faults: list[str]) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in CLIP_ENDINGS and not path.name.startswith(".")
    )
    if not files:
        faults.append(f"The folder '{folder}' has no {', '.join(CLIP_ENDINGS)} files.")
    return files


def _relabelled(
    clips: dict[str, Clip], labels: Mapping[str, str], warnings: list[str]
) -> list[Clip]:
    if faults := [
        f"The clip '{name}' cannot be labelled '{label}'. {suggestion(label, LABELS)}"
        for name, label in labels.items()
        if label not in LABELS
    ]:
        raise UserError("\n".join(faults))
    for written, label in labels.items():
        if (name := NameMatcher(clips).find(written)) in clips:
            given = np.full_like(clips[name].labels, LABELS.index(label))
            clips[name] = replace(clips[name], labels=given)
        else:
            warnings.append(f"There is no clip '{name}' to label. {suggestion(name, clips)}")
    return list(clips.values())
