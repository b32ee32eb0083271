"""The light on an actor's head through time, as a table by the way that a surface faces."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.sphere import octahedral_directions, octahedral_places
from ...model.lighting import on_frames
from ...spatial.occlusion import OcclusionQuery
from .place_cache import patch_keys
from .set_light import SetLight, ShadowTests
from .sources import LightSources

KEY_S = 0.2  # light is worked out this often, and blended between
BLOCK_KEYS = 48  # that are worked out together, when one of them is first asked for
TABLE_SIDE = 17
NORMALS = octahedral_directions(TABLE_SIDE).astype(np.float32)
CORNER_STEPS = np.add.outer((0, len(NORMALS)), (0, 1, TABLE_SIDE, TABLE_SIDE + 1)).ravel()
SHADOW_RAYS, AMBIENT_RAYS = 24, 128
AMBIENT_CELL_SIZES = 0.6  # while it stays in a cell of up to this size, its surroundings are alike
CARRIED_M = 0.3  # a body this near a lamp holds it, and its box is too coarse to cast a shadow


class ActorLight:
    """Light is given as what a white diffuse surface shows, before exposure."""

    def __init__(
        self, index: int, occlusion: OcclusionQuery, set_light: SetLight, sources: LightSources
    ) -> None:
        self._index, self._occlusion = index, occlusion
        self._set, self._sources = set_light, sources
        self._actor, self._step = occlusion.world.actors[index], occlusion.world.count(KEY_S)
        self._last = len(self._actor.core) - 1
        keys = self._last // self._step + 2
        self._tables = np.zeros((keys, len(NORMALS), 3), np.float32)
        self._known = np.zeros(keys // BLOCK_KEYS + 1, bool)

    def at(self, frames: Array, normals: Array) -> Array:
        """[..., frame, k, 3], for normals of that shape."""
        keys, rest = np.divmod(np.clip(frames, 0, self._last), self._step)
        blocks = np.concatenate([keys.ravel(), keys.ravel() + 1]) // BLOCK_KEYS
        for block in sorted(set(blocks[~self._known[blocks]].tolist())):
            self._fill(block)
        u, v = octahedral_places(normals.astype(np.float32), TABLE_SIDE)
        row, column = (np.minimum(each.astype(np.int32), TABLE_SIDE - 2) for each in (u, v))
        u, v, later = u - row, v - column, (rest / self._step)[..., None]
        nodes = keys[..., None] * len(NORMALS) + row * TABLE_SIDE + column
        # The eight entries round each normal, in the order of `CORNER_STEPS`.
        weights = np.empty((*nodes.shape, len(CORNER_STEPS)), np.float32)
        for corner, weight in enumerate(((1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v)):
            weights[..., corner], weights[..., corner + 4] = weight * (1 - later), weight * later
        entries = self._tables.reshape(-1, 3).take(nodes[..., None] + CORNER_STEPS, axis=0)
        result: Array = (weights[..., None, :] @ entries)[..., 0, :]
        return result

    def _fill(self, block: int) -> None:
        keys = np.arange(block * BLOCK_KEYS, min((block + 1) * BLOCK_KEYS, len(self._tables)))
        frames = np.minimum(keys * self._step, self._last)
        points = self._actor.eye[frames].astype(float)
        light = self._from_surroundings(frames, points)
        if self._sources.count:
            light += self._from_sources(frames, points)
        self._tables[keys], self._known[block] = np.maximum(light, 0), True

    def _from_surroundings(self, frames: Array, points: Array) -> Array:
        sizes = np.full(len(points), AMBIENT_CELL_SIZES * self._actor.size)
        cells = patch_keys(points, 0 * points, sizes, on_frames(self._set.states, frames))
        _, rows, copies = np.unique(cells, return_index=True, return_inverse=True)
        light = self._set.ambient(frames[rows], points[rows], NORMALS[None], AMBIENT_RAYS)
        return light.take(copies, axis=0)

    def _from_sources(self, frames: Array, points: Array) -> Array:
        directions, distances, colours = self._sources.arriving(frames, points)
        tests = ShadowTests(self._sources, colours, SHADOW_RAYS)
        rows, which = tests.pairs
        starts, towards, far = points[rows], directions[tests.pairs], distances[tests.pairs]
        clear = self._set.unshadowed(self._sources, which, starts, towards * far[:, None])
        short = far - CARRIED_M - self._sources.radii[which]
        ends = starts + towards * np.clip(short, 0, self._occlusion.world.reach)[:, None]
        clear[clear] = ~self._occlusion.blocked_by_bodies(
            frames[rows[clear]], starts[clear], ends[clear], (self._index,)
        )
        cosines = np.maximum(NORMALS @ directions.swapaxes(1, 2).astype(np.float32), 0)
        result: Array = cosines @ (colours * tests.shares(clear)[..., None]).astype(np.float32)
        return result
