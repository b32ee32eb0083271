"""Writes one group: its table of tracks, and each character's bodies at their level."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.progress import Progress, Work, finish
from ...crowd.animation.joint_packing import pack
from ...maths.arrays import Array
from ...model.crowd_poses import OwnPoses, Poses, RigPoses, SharedPoses
from ...model.tracks import Tracks
from ..assets.character import Character
from ..timing import animation_range
from . import geometry_nodes, store
from .character_mesh import CharacterMesh, read_character_mesh, skeleton_bones
from .datablocks import NewBlocks, set_attribute
from .geometry_nodes import Bodies, Table
from .layers import AGENT
from .materials import OutfitMaterials, outfits_of
from .meshes import add_proxy, fill_mesh, for_skinning, welded
from .rigs import RiggedAgent, add_rigs

# Workbench colours a mesh, not an instance, so each outfit that it shows multiplies the library.
LIBRARY_VERTICES = 2_000_000
LIBRARY_MESHES, GROUP_MESHES = 600, 2400  # each costs some 10 microseconds on every frame
MIN_OUTFITS, ENOUGH_LOOKS = 3, 6  # for each character, unless the group has that many in all


class Built(NamedTuple):
    entry: dict[str, Any]
    made: NewBlocks
    shown: list[Any]


def build_group(
    scene: Any,
    tracks: Tracks,
    bodies: Sequence[tuple[Character, Poses]],
    units_per_metre: float,
    document: Mapping[str, Any],
    colour_variation: float,
) -> Work[Built]:
    """Make a group's data, outside the scene. The tracks begin with its animation range.

    `colour_variation` runs from 0, the characters' own colours, to 1.
    """
    store.stored_groups(scene)  # refuses a record that is damaged or too new
    first = animation_range(scene).start
    frames = range(first, first + len(tracks.places))
    made, shown, doing = NewBlocks(), [], f"Building {tracks.group}"
    try:
        yield Progress(doing, 0)
        table = _tracks_table(made, tracks, frames, units_per_metre)
        yield Progress(doing, 0)
        entry = store.describe(tracks, table.obj, frames, units_per_metre, document)
        tailor = OutfitMaterials(made, tracks.group, colour_variation)
        group = _Group(made, tracks, frames, table, units_per_metre, tailor)
        surfaces: dict[Character, CharacterMesh] = {}
        for number, (character, poses) in enumerate(bodies):
            if len(poses.agents):
                yield Progress(doing, number / len(bodies))
                if character not in surfaces:
                    surfaces[character] = welded(read_character_mesh(character))
                shown += group.add(character, surfaces[character], poses)
    except BaseException:
        made.discard()
        raise
    return Built(entry, made, shown)


def write_group(
    scene: Any,
    tracks: Tracks,
    bodies: Sequence[tuple[Character, Poses]],
    units_per_metre: float,
    document: Mapping[str, Any],
    colour_variation: float,
) -> list[str]:
    """Build a group, and put it in place of the one of its name. Returns warnings."""
    building = build_group(scene, tracks, bodies, units_per_metre, document, colour_variation)
    return store.swap_in(scene, *finish(building))


def _tracks_table(made: NewBlocks, tracks: Tracks, frames: range, units_per_metre: float) -> Table:
    places, headings = tracks.places, tracks.headings
    if all((each[-1] == each[0]).all() and (each == each[0]).all() for each in (places, headings)):
        places, headings, frames = places[:1], headings[:1], frames[:1]
    name = f"{tracks.group} tracks"
    columns = {"heading": headings.ravel()}
    if tracks.tilts is not None:
        columns["tilt"] = np.pad(tracks.tilts[: len(places)].reshape(-1, 2), ((0, 0), (0, 1)))
    obj = made.table(name, places * np.float32(units_per_metre), **columns)
    return Table(obj, frames, len(tracks))


@dataclass(frozen=True, eq=False)
class _Group:
    made: NewBlocks
    tracks: Tracks
    frames: range
    table: Table
    units_per_metre: float
    tailor: OutfitMaterials

    def add(self, character: Character, surface: CharacterMesh, poses: Poses) -> list[Any]:
        """Build one character's agents, and return the objects that belong in the scene."""
        name = f"{self.tracks.group} {character.name}"
        outfits = outfits_of(self.tracks.tints[poses.agents], self.tailor.count)
        if isinstance(poses, RigPoses):
            return self._rigs(f"{name} rigged", character, surface, poses, outfits)
        if isinstance(poses, SharedPoses):
            crowd = self._shared(f"{name} mass", character, surface, poses, outfits)
        else:
            crowd = self._own(name, character, surface, poses, outfits)
        crowd[store.VERTICES] = len(surface.vertices)
        return [crowd]

    def _rigs(
        self,
        name: str,
        character: Character,
        surface: CharacterMesh,
        poses: RigPoses,
        outfits: Array,
    ) -> list[Any]:
        heroes = [
            RiggedAgent(
                self.tracks.group + f" agent {agent}" * (self.tracks.ids is None),
                clip,
                float(self.tracks.scales[agent]),
                self.tailor.outfit(character, surface, int(outfit)),
            )
            for agent, clip, outfit in zip(poses.agents, poses.clips, outfits, strict=True)
        ]
        first = self.frames.start
        objects = add_rigs(self.made, name, character, surface, heroes, first, self.units_per_metre)
        for obj, agent in zip(objects, 2 * self.tracks.numbers[poses.agents].tolist(), strict=True):
            obj[AGENT] = agent
        return objects

    def _own(
        self,
        name: str,
        character: Character,
        surface: CharacterMesh,
        poses: OwnPoses,
        outfits: Array,
    ) -> Any:
        worn, outfits = np.unique(outfits, return_inverse=True)
        materials = [self.tailor.outfit(character, surface, number) for number in worn.tolist()]
        crowd = self._agents(name, poses.agents, outfits)
        bodies = self._bodies(name, character, surface, poses.positions, poses.turns, materials)
        geometry_nodes.play_own(self.made, crowd, self.table, bodies)
        return crowd

    def _shared(
        self,
        name: str,
        character: Character,
        surface: CharacterMesh,
        poses: SharedPoses,
        outfits: Array,
    ) -> Any:
        characters, vertices = len(np.unique(self.tracks.characters)), len(surface.vertices)
        meshes = min(LIBRARY_MESHES, GROUP_MESHES // characters, LIBRARY_VERTICES // vertices)
        fewest = min(MIN_OUTFITS, -(-ENOUGH_LOOKS // characters))
        count = min(max(meshes // len(poses.positions), fewest), self.tailor.count)
        # With only some of the outfits, each character starts where the last left off.
        some = count < self.tailor.count
        first = some * count * int(self.tracks.characters[poses.agents[0]])
        materials = [
            self.tailor.outfit(character, surface, number % self.tailor.count, by_instance=some)
            for number in range(first, first + count)
        ]
        # The library holds only the pairs of a pose and an outfit that somebody shows.
        pairs = poses.shown * np.int32(count) + (outfits % count).astype(np.int32)
        used = np.zeros(len(poses.positions) * count, bool)
        used[pairs] = True
        pose, outfit = np.divmod(np.flatnonzero(used), count)
        picks = np.zeros(-(-pairs.size // 3) * 3, np.float32)
        picks[: pairs.size] = (np.cumsum(used) - 1).astype(np.float32)[pairs.ravel()]
        shown = Table(self.made.table(f"{name} shown", picks), self.frames, len(poses.agents))
        library = self.made.table(f"{name} library", np.zeros((len(pose), 3)), outfit=outfit)
        positions, turns = poses.positions[None, pose], poses.turns[None, pose]
        bodies = self._bodies(name, character, surface, positions, turns, materials)
        geometry_nodes.build_library(self.made, library, bodies)
        crowd = self._agents(name, poses.agents, outfits)
        geometry_nodes.play_shared(self.made, crowd, self.table, library, shown, bodies.proxy)
        return crowd

    def _agents(self, name: str, agents: Array, outfits: Array) -> Any:
        """A vertex for each agent. Its id is its column, which motion blur knows it by."""
        return self.made.table(
            name,
            self.tracks.places[0, agents] * self.units_per_metre,
            id=agents.astype(int),
            size=self.tracks.scales[agents] * float(self.units_per_metre),
            outfit=outfits,
            **{store.HIDDEN: np.zeros(len(agents), bool)},
        )

    def _bodies(
        self,
        name: str,
        character: Character,
        surface: CharacterMesh,
        positions: Array,
        turns: Array,
        materials: list[list[Any]],
    ) -> Bodies:
        made, (movers, _) = self.made, skeleton_bones(character)
        skinned = np.zeros(len(character.skeleton.names), bool)
        skinned[movers[surface.weights.any(axis=0)]] = True
        joints = pack(character.skeleton, positions, turns, skinned)
        proxy = add_proxy(made, f"{name} proxy", character, surface, positions[0, 0], turns[0, 0])
        surface, attributes = for_skinning(surface, joints.of_bone[movers])
        mesh = made.new(bpy.data.meshes, f"{name} at rest")
        fill_mesh(mesh, surface, materials[0])
        for attribute, values in attributes.items():
            set_attribute(mesh, attribute, values)
        joint_table = made.table(
            f"{name} joints",
            joints.offsets,
            parent=joints.parents,
            turn_column=joints.turn_columns,
            place_column=joints.place_columns,
            bind=joints.binds,
        )
        frames, members = positions.shape[:2]
        return Bodies(
            made.new(bpy.data.objects, f"{name} at rest", mesh),
            np.unique(attributes["weights"]).tolist(),
            joints,
            joint_table,
            Table(made.table(f"{name} poses", joints.table), self.frames[:frames], members),
            materials,
            proxy,
        )
