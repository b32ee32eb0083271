"""An actor's colours: about each point of its hull, and on its face."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...maths.arrays import UP, Array, from_bearing, length, transform
from ...maths.triangles import area_vectors, spread_weights
from ...model.actor import Actor, Head
from ...model.geometry import PLAIN_GREY, TriangleMesh
from ...model.scene_sample import SampledObject
from .parts import to_4x4
from .skins import bones_near

SURFACE_SAMPLES, MAX_SHAPES = 2000, 32  # of an actor, and of the instances in one of its objects
# The middle of the face is this far down the front of the head, below the hair, and its reach.
FACE_DROP_RADII, FACE_RADII = 0.35, 0.7
MIN_FACE_SAMPLES = 4


def with_colours(
    actor: Actor, items: Sequence[SampledObject], members: Sequence[int], scale: float
) -> Actor:
    """Laid out as it is when it first appears. `scale` turns scene units into metres."""
    frame = int(actor.present.argmax())
    shapes = [(items[n], *shape) for n in members for shape in _shapes(items[n], frame)]
    if not (shapes := [each for each in shapes if len(each[1].triangles)]):
        return actor
    places, colours, keyed = _surface_samples(shapes, items, frame)
    if not len(places):
        return actor
    places *= scale
    gaps = length(places[:, None] - actor.hull.points(np.array([frame]))[0])
    # Each point has the surface that is nearest to it, and at least the sample nearest to it.
    shares = gaps == gaps.min(axis=1, keepdims=True)
    shares[gaps.argmin(axis=0), np.arange(gaps.shape[1])] = True
    weights = shares.T / shares.sum(axis=0)[:, None]
    face = _face_weights(actor.head, frame, places) if actor.head else weights[0]
    actor = replace(
        actor, colours=weights @ colours, head_colour=face @ colours if actor.head else None
    )
    if not keyed:
        return actor
    weights = np.vstack([face, weights])
    shifts = sum(
        weights[:, rows].sum(axis=1)[:, None] * (table - table[0])[:, None] for rows, table in keyed
    )
    return replace(actor, colour_shifts=np.asarray(shifts, np.float32))


def _face_weights(head: Head, frame: int, places: Array) -> Array:
    """[sample]: its share of the face."""
    to_face = from_bearing(head.gaze[frame]) - FACE_DROP_RADII * UP
    gaps = length(places - head.centre[frame] - head.radius * to_face)
    count = max(int((gaps < FACE_RADII * head.radius).sum()), MIN_FACE_SAMPLES)
    return np.bincount(np.argsort(gaps)[:count], minlength=len(places)) / count


def _shapes(item: SampledObject, frame: int) -> list[tuple[TriangleMesh, Array]]:
    """Some of its meshes, each without its glass unless it is all glass, in the world."""
    shapes, world = item.shapes, to_4x4(item.poses[min(frame, len(item.poses) - 1)])
    if item.changing and item.changing.snapshots:
        shapes = min(item.changing.snapshots, key=lambda each: abs(each.frame - frame)).shapes
        world = np.eye(4)
    some = shapes[:: len(shapes) // MAX_SHAPES + 1]
    return [(mesh if mesh.is_clear else mesh.opaque, world @ matrix) for mesh, matrix in some]


def _surface_samples(
    shapes: list[tuple[SampledObject, TriangleMesh, Array]],
    items: Sequence[SampledObject],
    frame: int,
) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """Places and first colours [sample, 3], spread evenly by area.

    Also the samples that have each keyed material, with its colours [frame, 3].
    """
    vertices = [transform(matrix, mesh.vertices) for _, mesh, matrix in shapes]
    areas = [length(area_vectors(v, s[1].triangles)) for v, s in zip(vertices, shapes, strict=True)]
    totals = np.cumsum(np.concatenate(areas))
    if not 0 < totals[-1] < np.inf:
        return np.empty((0, 3)), np.empty((0, 3)), []
    steps = (np.arange(SURFACE_SAMPLES) + 0.5) / SURFACE_SAMPLES
    chosen, weights = np.searchsorted(totals, steps * totals[-1]), spread_weights(SURFACE_SAMPLES)
    places, colours = np.empty((SURFACE_SAMPLES, 3)), np.full((SURFACE_SAMPLES, 3), PLAIN_GREY)
    first, keyed = 0, []
    for (item, mesh, _), points in zip(shapes, vertices, strict=True):
        rows = slice(*np.searchsorted(chosen, (first, first + len(mesh.triangles))))
        own, first = chosen[rows] - first, first + len(mesh.triangles)
        places[rows] = np.einsum("nc,nci->ni", weights[rows], points[mesh.triangles[own]])
        if frame and item.skin and not item.changing:
            places[rows] = _posed(places[rows], item, items[item.parent], frame)
        if mesh.colours is not None:
            colours[rows] = mesh.colours.take(own, axis=0, mode="clip")
        for name, look in item.keyed_looks.items():
            if look.colours is not None:
                among = np.flatnonzero(mesh.has_material([name]).take(own, mode="clip"))
                keyed.append((rows.start + among, look.colours))
    return places, colours, keyed


def _posed(places: Array, item: SampledObject, rig: SampledObject, frame: int) -> Array:
    """Places on a skin on the first frame, carried to another by the bones."""
    assert rig.bones
    before, after = (
        to_4x4(rig.poses[min(each, len(rig.poses) - 1)]) @ to_4x4(rig.bones.poses[each])
        for each in (0, frame)
    )
    return transform((after @ np.linalg.pinv(before))[bones_near(item, places)], places)
