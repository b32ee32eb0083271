"""Treats a skin as rigid pieces, each of which goes with one bone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length
from ...maths.point_clouds import nearest_rows
from ...maths.triangles import area_vectors
from ...model.geometry import TriangleMesh
from ...model.scene_sample import SampledObject, SampledSkin

MIN_CLEAR_SHARE = 0.02  # of the skin on a bone: less, such as eyelashes, opens no view
NOTHING = TriangleMesh(np.empty((0, 3), np.float32), np.empty((0, 3), np.int32))


def bones_near(item: SampledObject, places: Array) -> Array:
    """[place]: the bone that carries each place in the world, on the skin's first frame."""
    assert item.skin
    pose = item.poses[0]
    skin = item.skin.vertices @ pose[:, :3].T + pose[:, 3]
    bones: Array = np.maximum(item.skin.bones[nearest_rows(places, skin)], 0)
    return bones


def glazed_pieces(skin: SampledSkin, bones: Array, all_clear: bool) -> dict[int, TriangleMesh]:
    """The triangles of each bone that carries some glass. `bones` is [sampled vertex]."""
    mesh = skin.mesh
    if not (all_clear or mesh.opaque_part):
        return {}
    owners = np.full(len(mesh.vertices), -1)
    owners[skin.rows] = bones
    leads = mesh.triangles[:, 0]
    if len(unread := np.unique(leads[owners[leads] < 0])):
        owners[unread] = bones[nearest_rows(mesh.vertices[unread], skin.vertices)]
    owners, opaque = owners[leads], NOTHING if all_clear else mesh.opaque
    sources = np.empty(0, int) if opaque.sources is None else opaque.sources
    areas = length(area_vectors(mesh.vertices, mesh.triangles))
    blocking = length(area_vectors(opaque.vertices, opaque.triangles))
    whole = np.bincount(owners, areas)
    clear = whole - np.bincount(owners[sources], blocking, len(whole))
    return {
        bone: replace(
            _part_of(mesh, owners == bone), opaque_part=_part_of(opaque, owners[sources] == bone)
        )
        for bone in np.flatnonzero(clear > MIN_CLEAR_SHARE * whole).tolist()
    }


def _part_of(mesh: TriangleMesh, chosen: Array) -> TriangleMesh:
    used, corners = np.unique(mesh.triangles[chosen], return_inverse=True)
    return TriangleMesh(mesh.vertices[used], corners.reshape(-1, 3).astype(np.int32))
