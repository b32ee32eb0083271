"""Makes lamps of the glowing surfaces that move, come and go, or are keyed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...maths.arrays import Array, cross, dot, length
from ...maths.triangles import area_vectors, square_poses
from ...model.actor import Actor
from ...model.geometry import PlacedTable, ShapeTable, TriangleMesh
from ...model.lighting import LUMINANCE, Lamp, LampKind, collapsed, on_frames
from ...model.scene_sample import SampledObject
from ...spatial.surfaces import Emitters, SurfaceTable
from .parts import to_4x4
from .skins import bones_near

MAX_SURFACES = 64  # the strongest that are followed
FAINT_M2 = 0.01  # luminance times area: less does not light even a face that is close to it
# Patches: for all surfaces together, and for one. With fewer than the least, it is a point.
SCENE_PATCHES, MAX_PATCHES, MIN_PATCHES = 48, 24, 6
# A bulb is a point too: it is this small, and this share of it faces along every axis.
BULB_RADIUS_M, BULB_SHARE = 0.3, 0.2
CLOSED_SHARE = 1e-3  # of its area: a closed mesh's area vectors cancel to within this
INSIDE_SAMPLES = 16  # frames on which actors are looked for inside a glowing object
GLOW_CONE = np.array([[np.pi / 2, 0]])


@dataclass(eq=False)
class _Surface:
    """Some of an item's triangles, where they are on one frame, in metres."""

    item: SampledObject
    frame: int
    placed: PlacedTable
    gains: Array  # [frame or 1, 3]: on the glow of its meshes

    @cached_property
    def table(self) -> SurfaceTable:
        return SurfaceTable(self.placed)

    @cached_property
    def sample(self) -> Emitters:
        return self.table.emitters(MAX_PATCHES)

    @cached_property
    def power(self) -> float:
        """Luminance times area, at its brightest."""
        return float(((self.sample.areas @ self.sample.radiance * self.gains) @ LUMINANCE).max())


def glow_lamps(
    items: Sequence[SampledObject], in_cast: Collection[int], actors: Sequence[Actor], scale: float
) -> tuple[Lamp, ...]:
    """In metres, named after their objects: for the cast, and for the set where its glow is keyed.

    `scale` turns scene units into metres.
    """
    surfaces = [
        surface
        for index, item in enumerate(items)
        if not item.is_spray and (index in in_cast or item.has_keyed_glow)
        for surface in _surfaces_of(item, scale)
        if surface.power > FAINT_M2
    ]
    surfaces = sorted(surfaces, key=lambda each: -each.power)[:MAX_SURFACES]
    total, lamps = sum(each.power**0.5 for each in surfaces), list[Lamp]()
    for surface in surfaces:
        count = min(int(SCENE_PATCHES * surface.power**0.5 / total), MAX_PATCHES)
        if count < MIN_PATCHES or _is_bulb(surface.sample):
            lamps.append(_as_point(surface, items, scale))
        else:
            lamps += _as_patches(surface, count, items, actors, scale)
    return tuple(lamps)


def _surfaces_of(item: SampledObject, scale: float) -> Iterator[_Surface]:
    """One for each material whose glow is keyed, and one for all else that glows."""
    keyed = {name: look.glow for name, look in item.keyed_looks.items() if look.glow is not None}
    frame, shapes, world = 0, item.shapes, np.eye(4)
    if item.changing:
        if not (snapshots := item.changing.snapshots):
            return
        sizes = _diagonals(item)
        largest = max(snapshots, key=lambda each: sizes[each.frame])
        frame, shapes = largest.frame, largest.shapes
    shapes = ShapeTable.of(shapes)
    if not keyed and all(mesh.glow is None for mesh in shapes.meshes):
        return
    if not item.changing:  # it may grow from nothing
        frame = int(np.abs(np.linalg.det(item.poses[..., :3])).argmax())
        world = to_4x4(item.poses[frame])
    world = np.diag((scale, scale, scale, 1.0)) @ world

    def glowing(mesh: TriangleMesh, name: str | None) -> TriangleMesh:
        if name is not None:
            return replace(mesh, glow=mesh.has_material([name])[:, None] * np.ones(3))
        others = ~mesh.has_material(keyed)[:, None]
        return mesh if mesh.glow is None else replace(mesh, glow=mesh.glow * others)

    shown = 1 if item.shown is None else item.shown[:, None]
    shown = shown * item.changing.exists[:, None] if item.changing else shown
    for name, gains in ((None, np.ones((1, 3))), *keyed.items()):
        placed = shapes.with_meshes(partial(glowing, name=name)).moved(world)
        if placed:
            yield _Surface(item, frame, PlacedTable.named([(item.name, placed)]), gains * shown)


def _diagonals(item: SampledObject) -> Array:
    """[frame]: of the bounds of a shape that changes."""
    assert item.changing
    return length(item.changing.bounds[:, 1] - item.changing.bounds[:, 0])


def _middle(patches: Emitters) -> tuple[Array, float]:
    """Their centre, and the radius round it that holds them."""
    centre = np.average(patches.positions, axis=0, weights=patches.areas)
    return centre, float(length(patches.positions - centre).max())


def _is_bulb(patches: Emitters) -> bool:
    facing = (patches.normals.T * patches.areas) @ patches.normals / patches.areas.sum()
    return _middle(patches)[1] < BULB_RADIUS_M and np.linalg.eigvalsh(facing)[0] > BULB_SHARE


def _as_point(surface: _Surface, items: Sequence[SampledObject], scale: float) -> Lamp:
    """It gives as much light, evenly all round."""
    patches, (centre, radius) = surface.sample, _middle(surface.sample)
    (poses,) = _carried(surface, np.c_[np.eye(3), centre][None], items, scale)
    growth = np.abs(np.linalg.det(poses[..., :3]))[:, None] ** (2 / 3)
    sides = 1 if _outward_sign(surface.placed) else 2
    strengths = sides * patches.areas @ patches.radiance / (4 * np.pi) * growth * surface.gains
    return Lamp(surface.item.name, "point", poses, collapsed(strengths), GLOW_CONE, radius)


def _as_patches(
    surface: _Surface,
    count: int,
    items: Sequence[SampledObject],
    actors: Sequence[Actor],
    scale: float,
) -> Iterator[Lamp]:
    """A closed object shines only outward, unless somebody is in it."""
    patches = surface.table.emitters(count)
    outward = _outward_sign(surface.placed)
    squares = square_poses(patches.positions, -(outward or 1) * patches.normals, patches.areas)
    tracks = _carried(surface, squares, items, scale)
    is_solid = outward and not _surrounds_someone(tracks, actors, surface.item.name)
    kind: LampKind = "face" if is_solid else "glow"
    for poses, radiance in zip(tracks, patches.radiance, strict=True):
        areas = 4 * length(cross(poses[..., 0], poses[..., 1]))[:, None]
        strengths = collapsed(radiance * areas / np.pi * surface.gains)
        yield Lamp(surface.item.name, kind, poses, strengths, GLOW_CONE)


def _carried(
    surface: _Surface, poses: Array, items: Sequence[SampledObject], scale: float
) -> list[Array]:
    """[frame or 1, 3, 4] for each of these poses [patch, 3, 4] on the surface's own frame."""
    item, frame, rig = surface.item, surface.frame, items[surface.item.parent]
    if item.changing:  # it moves and swells with its bounds
        sizes = np.maximum(_diagonals(item), 1e-9)[:, None, None]
        middles = item.changing.bounds.mean(axis=1)[..., None]
        carriers = [to_4x4(np.concatenate([sizes * np.eye(3), middles], axis=2))] * len(poses)
    elif item.skin and rig.bones:
        bones = bones_near(item, poses[..., 3] / scale)
        carriers = [to_4x4(rig.poses) @ to_4x4(rig.bones.poses[:, bone]) for bone in bones]
    else:
        carriers = [to_4x4(item.poses)] * len(poses)
    return [
        collapsed(scale * (carrier @ np.linalg.pinv(carrier[frame]) @ to_4x4(pose / scale))[:, :3])
        for carrier, pose in zip(carriers, poses, strict=True)
    ]


def _outward_sign(placed: PlacedTable) -> int:
    """1 if the meshes that glow are closed, -1 if they are also inside out, and else 0."""
    signs = set()
    for mesh in (m for m in placed.shapes.meshes if m.glow is not None and m.glow.any()):
        vertices = mesh.vertices - mesh.vertices.mean(axis=0, dtype=float)
        areas = area_vectors(vertices, mesh.triangles)
        is_closed = length(areas.sum(axis=0)) < CLOSED_SHARE * length(areas).sum()
        volume = dot(areas, vertices[mesh.triangles[:, 0]]).sum()
        signs.add(int(np.sign(volume)) if is_closed else 0)
    return signs.pop() if len(signs) == 1 else 0


def _surrounds_someone(tracks: list[Array], actors: Sequence[Actor], name: str) -> bool:
    """Whether another actor is ever behind all the patches, as under a dome or in a lift."""
    for actor in (actor for actor in actors if name not in actor.parts):
        frames = np.linspace(0, len(actor.eye) - 1, INSIDE_SAMPLES).astype(int)
        poses = np.array([on_frames(track, frames) for track in tracks])
        behind = dot(actor.eye[frames] - poses[..., 3], poses[..., 2]) > 0
        if (behind.all(axis=0) & actor.present[frames]).any():
            return True
    return False
