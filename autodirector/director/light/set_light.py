"""The light on the still set: from lamps with shadows, from the world, and from the set itself."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths.arrays import Array, dot
from ...maths.sphere import even_directions, map_cells, map_directions, map_solid_angles
from ...model.geometry import RayHits
from ...model.lighting import LUMINANCE, Lamp, Lighting, on_frames
from ...model.scene_model import SceneModel
from ...spatial.surfaces import SurfaceTable
from .glow import glowing_patches
from .place_cache import PlaceCache, patch_keys
from .sources import LightSources

LIFT_M = 0.01  # rays leave a surface from this far off it
# The size of a patch that shares one value, over its distance from whoever looks, and its least.
DIRECT_PATCH, MIN_DIRECT_PATCH_M = 1 / 16, 0.125
BOUNCE_REACH_M = 2.0  # a bounce's patch is as wide as its ray's share of the view, from this far on
AMBIENT_PATCH, MIN_AMBIENT_PATCH_M = 1.0, 1.0
NORMAL_STEPS = 2  # direct light tells normals apart this many times as finely as ambient light
AMBIENT_RAYS, FURTHER_BOUNCES = 40, 4
INDOOR_RAYS, INDOOR_OPENNESS = 512, 0.1  # a point is indoors if less of its view is open
COMPACT_CELLS, COMPACT_CELL_M = 60, 2.0
SHADOW_RAYS, MAX_SPLIT = 6, 2  # for each point, and along each side of an area lamp
MAX_PAIRS = 200_000  # of a point and a source, worked out at a time
MAX_SHADOWLESS_LAYERS = 4
FAINT = 1e-4  # less light than this needs no shadow ray
STATE_S = 0.5  # bounced light follows lamps that change in steps of this length
STATE_CHANGE = 0.25  # and at once if all their light changes by this share in a frame


class SetLight:
    """Light is given as what a white diffuse surface shows, before exposure."""

    def __init__(self, world: SceneModel, lighting: Lighting) -> None:
        self._world, self._lighting = world, lighting
        self._direct, self._ambient = PlaceCache(), PlaceCache()
        self.lamps = (*lighting.lamps, *lighting.glows)
        self._changing = LightSources([each for each in self.lamps if each.changes], MAX_SPLIT)
        self._skies: dict[int, Array] = {}
        self.states = _light_states(lighting, world.count(STATE_S))

    @cached_property
    def _surfaces(self) -> SurfaceTable:
        return SurfaceTable(self._world.opaque.placed)

    @cached_property
    def glowing(self) -> list[Lamp]:
        """The set's emitting surfaces, less those that are among `lamps`."""
        followed = {lamp.name for lamp in self._lighting.glows}
        return glowing_patches(self._surfaces, self._world.opaque.placed.has_name(followed))

    @cached_property
    def _still(self) -> LightSources:
        lamps = [lamp for lamp in self.lamps if not lamp.changes]
        return LightSources([*lamps, *self.glowing], MAX_SPLIT)

    @cached_property
    def _shadowless(self) -> Array:
        """[placed mesh], and a last False for a miss."""
        return np.append(self._world.opaque.placed.has_name(self._lighting.shadowless), False)

    @cached_property
    def _is_compact(self) -> bool:
        """Whether the action keeps to so few places that each can have many rays."""
        cores = [actor.core[actor.present] for actor in self._world.actors if actor.weight > 0]
        places = np.concatenate([np.zeros((0, 3)), *cores])
        cells = patch_keys(places, 0 * places, np.full(len(places), COMPACT_CELL_M))
        return len(np.unique(cells)) <= COMPACT_CELLS

    def forget(self) -> None:
        self._direct.clear()
        self._ambient.clear()

    def seen(self, frames: Array, starts: Array, directions: Array, hits: RayHits) -> Array:
        """[ray, 3]: the set where each ray hit it, and else the world."""
        sky, shown = self._lighting.sky, np.empty((len(starts), 3))
        missed = np.flatnonzero(~hits.blocked)
        cells = map_cells(directions.take(missed, axis=0), sky.backdrop.shape[1])
        shown[missed] = sky.backdrop[(on_frames(sky.states, frames[missed]), *cells)]
        if len(rows := np.flatnonzero(hits.blocked)):
            points, normals, colours, glow = self._struck(starts, directions, hits, rows)
            frames, distances = frames[rows], hits.distances[rows]
            sizes = np.maximum(DIRECT_PATCH * distances, MIN_DIRECT_PATCH_M)
            light = self._from_sources(frames, points, normals, sizes)
            sizes = np.maximum(AMBIENT_PATCH * distances, MIN_AMBIENT_PATCH_M)
            light += self._from_surroundings(frames, points, normals, sizes)
            shown[rows] = colours * np.maximum(light, 0) + glow
        return shown

    def ambient(self, frames: Array, points: Array, normals: Array, count: int) -> Array:
        """[point, k, 3]: the light from the world and the set, for normals [point or 1, k, 3].

        Each point casts `count` rays. Indoors it casts more if there is time, as a small window or
        a patch of sun may give most of the light.
        """
        radiance, openness = self._surroundings(frames, points, count)
        light: Array = _cosine_weights(normals, count) @ radiance
        if len(rows := np.flatnonzero(openness < INDOOR_OPENNESS)) and self._is_compact:
            radiance, _ = self._surroundings(frames[rows], points[rows], INDOOR_RAYS)
            facing = normals if len(normals) == 1 else normals[rows]
            light[rows] = _cosine_weights(facing, INDOOR_RAYS) @ radiance
        return light

    def _surroundings(self, frames: Array, points: Array, count: int) -> tuple[Array, Array]:
        """The radiance [point, count, 3] from each of `even_directions`, less lamps and glow.

        Also [point]: the share of those directions that are open to the world.
        """
        spread = even_directions(count)
        starts, directions = np.repeat(points, count, axis=0), np.tile(spread, (len(points), 1))
        hits = self._world.opaque.cast(starts, starts + 2 * self._world.reach * directions)
        first = self._sky_by_direction(count)[on_frames(self._lighting.sky.states, frames)]
        openness = 1 - hits.blocked.reshape(-1, count).mean(axis=1)
        if not len(rows := np.flatnonzero(hits.blocked)):
            return first, openness
        struck, normals, colours, _ = self._struck(starts, directions, hits, rows)
        sizes = np.sqrt(4 * np.pi / count) * np.maximum(hits.distances[rows], BOUNCE_REACH_M)
        direct = self._from_sources(frames[rows // count], struck, normals, sizes)
        first.reshape(-1, 3)[rows] = colours * direct
        # What a ray hit is taken to have the same surroundings as the point that it came from,
        # to the first order of spherical harmonics. That gives more bounces for no more rays.
        reflects, facing = np.zeros(first.shape, np.float32), np.ones((len(starts), 4), np.float32)
        reflects.reshape(-1, 3)[rows], facing[rows, 1:] = colours, normals
        facing = facing.reshape(-1, count, 4)
        moments, radiance = (np.c_[np.ones(count), 2 * spread].T / count).astype(np.float32), first
        for _ in range(FURTHER_BOUNCES):
            radiance = first + reflects * np.maximum(facing @ (moments @ radiance), 0)
        return radiance, openness

    def unshadowed(self, sources: LightSources, which: Array, starts: Array, steps: Array) -> Array:
        """[ray]: whether the set lets the light of the sources `which`, `steps` away, through."""
        distances = np.maximum(np.sqrt(dot(steps, steps)), 1e-9)
        short = np.minimum(distances - sources.radii[which] - LIFT_M, 2 * self._world.reach)
        directions = steps / distances[:, None]
        ends = starts + directions * np.maximum(short, 1e-6)[:, None]
        clear, rows = np.ones(len(starts), bool), np.arange(len(starts))
        for _ in range(MAX_SHADOWLESS_LAYERS):
            hits = self._world.opaque.cast(starts, ends[rows])
            passes = self._shadowless[hits.meshes]
            clear[rows] = passes | ~hits.blocked
            if not len(rows := rows[passes]):
                break
            starts = starts[passes] + directions[rows] * (hits.distances[passes, None] + LIFT_M / 2)
        return clear

    def _struck(
        self, starts: Array, directions: Array, hits: RayHits, rows: Array
    ) -> tuple[Array, Array, Array, Array]:
        """For these rays: a point just off the surface, its normal on their side, colour, glow."""
        distances, directions = hits.distances[rows], directions.take(rows, axis=0)
        found = self._surfaces.at(
            RayHits(distances, hits.meshes[rows], hits.triangles[rows], hits.placed)
        )
        normals = found.normals * np.copysign(1, -dot(found.normals, directions))[:, None]
        points = starts.take(rows, axis=0) + directions * (distances[:, None] - LIFT_M / 2)
        return points + LIFT_M * normals, normals, found.colours, found.glow

    def _from_sources(self, frames: Array, points: Array, normals: Array, sizes: Array) -> Array:
        def still(rows: Array) -> Array:
            return self._shine(self._still, frames[rows], points[rows], normals[rows])

        light = self._direct.get(patch_keys(points, NORMAL_STEPS * normals, sizes), still)
        if self._changing.count:
            light += self._shine(self._changing, frames, points, normals)
        return light

    def _shine(self, sources: LightSources, frames: Array, points: Array, normals: Array) -> Array:
        """[point, 3]: the light of these sources, with the set's shadows."""
        light = np.zeros((len(points), 3))
        step = max(MAX_PAIRS // max(sources.count, 1), 1)
        for first in range(0, len(points) if sources.count else 0, step):
            some = slice(first, first + step)
            directions, distances, colours = sources.arriving(frames[some], points[some])
            colours = colours * np.maximum(dot(directions, normals[some, None]), 0)[..., None]
            tests = ShadowTests(sources, colours, SHADOW_RAYS)
            steps = directions[tests.pairs] * distances[tests.pairs][:, None]
            rows, which = tests.pairs
            clear = self.unshadowed(sources, which, points[some][rows], steps)
            light[some] = np.einsum("ps,psc->pc", tests.shares(clear), colours)
        return light

    def _from_surroundings(
        self, frames: Array, points: Array, normals: Array, sizes: Array
    ) -> Array:
        def gather(rows: Array) -> Array:
            return self.ambient(frames[rows], points[rows], normals[rows, None], AMBIENT_RAYS)[:, 0]

        states = on_frames(self.states, frames)
        return self._ambient.get(patch_keys(points, normals, sizes, states), gather)

    def _sky_by_direction(self, count: int) -> Array:
        """[state, count, 3]: the world's mean round each of `even_directions`."""
        if count not in self._skies:
            maps = self._lighting.sky.light
            cells = map_directions(maps.shape[1]).reshape(-1, 3)
            nearest = (cells @ even_directions(count).T).argmax(axis=1)
            weights = (nearest == np.arange(count)[:, None]) * map_solid_angles(
                maps.shape[1]
            ).ravel()
            weights /= weights.sum(axis=1, keepdims=True)
            self._skies[count] = (weights @ maps.reshape(len(maps), -1, 3)).astype(np.float32)
        return self._skies[count]


class ShadowTests:
    """Chooses the pairs of a point and a source that get a shadow ray, up to `most` a point.

    The strongest half get one each. The other rays go to the rest in proportion to their light,
    and all of the rest are shadowed as those are on average.
    """

    def __init__(self, sources: LightSources, colours: Array, most: int) -> None:
        weights = np.abs(colours @ LUMINANCE) * sources.casts_shadows
        weights[weights < FAINT / sources.count] = 0
        tested, self._drawn = weights > 0, None
        if sources.count > most:
            own, points = most // 2, np.arange(len(weights))[:, None]
            rest = weights.copy()
            rest[points, np.argpartition(-weights, own, axis=1)[:, :own]] = 0
            sums = np.cumsum(rest, axis=1)
            marks = np.rint(sums / np.maximum(sums[:, -1:], 1e-30) * (most - own))
            self._drawn, self._rest = np.diff(marks, axis=1, prepend=0) / (most - own), rest > 0
            tested &= ~self._rest | (self._drawn > 0)
        self.pairs, self._shape = np.nonzero(tested), tested.shape

    def shares(self, clear: Array) -> Array:
        """[point, source]: how much light arrives, given which of `pairs` are clear."""
        shares = np.ones(self._shape)
        shares[self.pairs] = clear
        if self._drawn is None:
            return shares
        return np.where(self._rest, dot(shares, self._drawn)[:, None], shares)


def _cosine_weights(normals: Array, count: int) -> Array:
    """[..., count]: the share of a surface's light that each of `even_directions` gives."""
    weights = np.maximum(normals @ even_directions(count).T, 0)
    result: Array = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-9)
    return result.astype(np.float32)


def _light_states(lighting: Lighting, step: int) -> Array:
    """[frame]: a number that stays the same for as long as bounced light may be reused."""
    lamps = [lamp for lamp in (*lighting.lamps, *lighting.glows) if lamp.changes]
    tables = [table for lamp in lamps for table in (lamp.poses, lamp.strengths, lamp.cones)]
    frames = np.arange(max(map(len, (*tables, lighting.sky.states))))
    changed = np.zeros(len(frames), bool)
    for table in (table for table in tables if len(table) > 1):
        changed[1 : len(table)] |= np.diff(table.reshape(len(table), -1), axis=0).any(axis=1)
    counts = np.cumsum(changed)
    begins = np.diff(counts[frames // step * step], prepend=0) > 0
    begins |= np.diff(on_frames(lighting.sky.states, frames), prepend=0) != 0
    if lamps:
        total = sum(np.abs(on_frames(lamp.strengths, frames) @ LUMINANCE) for lamp in lamps)
        begins[1:] |= np.abs(np.diff(total)) > STATE_CHANGE * np.max(total)
    return np.cumsum(begins)
