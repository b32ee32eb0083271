"""What a render would show of the actors and the set, in linear RGB after exposure."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths.arrays import Array
from ...model.geometry import RayHits
from ...model.lighting import LUMINANCE, on_frames
from ...spatial.occlusion import OcclusionQuery
from .actor_light import ActorLight
from .set_light import SetLight
from .sources import LightSources

MAX_SPLIT = 4  # an area lamp lights an actor as up to this many patches along each side
STRONGEST_LAMPS = 4


class Shading:
    """For a world that has `lighting`. It works nothing out until it is asked."""

    def __init__(self, occlusion: OcclusionQuery) -> None:
        assert occlusion.world.lighting
        self._occlusion, self._lighting = occlusion, occlusion.world.lighting
        self._actors: dict[int, ActorLight] = {}
        self.is_sky = self._lighting.sky.is_scenery  # the world was meant to be seen

    @cached_property
    def _set(self) -> SetLight:
        return SetLight(self._occlusion.world, self._lighting)

    @cached_property
    def _sources(self) -> LightSources:
        return LightSources([*self._set.lamps, *self._set.glowing], MAX_SPLIT)

    @cached_property
    def _lamps(self) -> LightSources:
        return LightSources(self._lighting.lamps)

    def forget(self) -> None:
        """Nearby rays share the light that the first of them found. After this, what is asked
        does not depend on what was asked before."""
        self._actors.clear()
        self._set.forget()

    def on_actor(self, index: int, frames: Array, normals: Array) -> Array:
        """What a white diffuse surface shows at an actor's head, for normals [..., frame, k, 3]."""
        if index not in self._actors:
            self._actors[index] = ActorLight(index, self._occlusion, self._set, self._sources)
        gains = on_frames(self._lighting.gains, frames)[..., None, None]
        result: Array = self._actors[index].at(frames, normals) * gains
        return result

    def seen(self, frames: Array, starts: Array, directions: Array, hits: RayHits) -> Array:
        """[ray, 3]: what each ray shows that was cast at `world.opaque` along a unit vector.

        Actors cast no shadows on the set.
        """
        gains = on_frames(self._lighting.gains, frames)[:, None]
        result: Array = self._set.seen(frames, starts, directions, hits) * gains
        return result

    def lamps(self, frames: Array, towards: Array) -> tuple[Array, Array]:
        """The strongest lamps as seen from points [..., frame, 3], without shadows.

        Returns their places [..., frame, lamp, 3], and the luminance [..., frame, lamp] of a white
        surface there that faces each.
        """
        shape, count = towards.shape[:-1], min(self._lamps.count, STRONGEST_LAMPS)
        if not count:
            return np.zeros((*shape, 0, 3)), np.zeros((*shape, 0))
        frames = np.broadcast_to(frames, shape).ravel()
        colours = self._lamps.arriving(frames, towards.reshape(-1, 3))[2]
        light = (
            np.maximum(colours @ LUMINANCE, 0) * on_frames(self._lighting.gains, frames)[:, None]
        )
        places = self._lamps.places(frames)
        if count < self._lamps.count:
            strongest = np.arange(len(light))[:, None], np.argsort(-light, axis=1)[:, :count]
            places, light = places[strongest], light[strongest]
        return places.reshape(*shape, count, 3), light.reshape(*shape, count)
