"""The areas of triangles, and points spread over them."""

from __future__ import annotations

import numpy as np

from .arrays import Array, cross, dot, length, unit

PLASTIC_STEPS = np.array((0.7548776662466927, 0.5698402909980532))  # the R2 sequence


def area_vectors(vertices: Array, triangles: Array) -> Array:
    """[triangle, 3]: along each normal, by the winding, and as long as the triangle's area."""
    first, second, third = (vertices.take(triangles[:, corner], axis=0) for corner in range(3))
    return cross(second - first, third - first) / 2


def distances_to_triangles(corners: Array) -> Array:
    """[triangle]: from the origin to each of these [triangle, corner, 3]."""
    edges = corners[:, (1, 2, 0)] - corners
    shares = np.clip(-dot(corners, edges) / np.maximum(dot(edges, edges), 1e-300), 0, 1)
    to_edges = length(corners + shares[..., None] * edges).min(axis=1)
    normals = cross(edges[:, 0], edges[:, 1])
    over = (dot(cross(corners, edges), normals[:, None]) > 0).all(axis=1)
    to_plane = np.abs(dot(corners[:, 0], normals)) / np.maximum(length(normals), 1e-300)
    return np.where(over, to_plane, to_edges)


def square_poses(centres: Array, normals: Array, areas: Array) -> Array:
    """[square, 3, 4], whose X and Y are its half sides and whose Z is its normal."""
    halves = np.sqrt(areas)[:, None] / 2
    across = unit(cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])) * halves
    return np.stack([across, cross(normals, across), normals, centres], axis=-1)


def spread_weights(count: int) -> Array:
    """[point, corner]: barycentric weights that cover a triangle evenly, from its centre on."""
    square = (1 / 3 + np.arange(count)[:, None] * PLASTIC_STEPS) % 1
    folded = np.where(square.sum(axis=1, keepdims=True) > 1, 1 - square, square)
    weights: Array = np.c_[1 - folded.sum(axis=1), folded].astype(np.float32)
    return weights
