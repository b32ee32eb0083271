"""Reads a scene's world into small maps, and takes a sun out of it as a lamp."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...maths.arrays import UP, Array, unit
from ...maths.sphere import map_directions, map_solid_angles
from ...model.lighting import LUMINANCE, Lamp, Sky
from ..compat import shader_tree
from ..fcurves import curves_of
from .animated import nested_trees
from .light_nodes import KeyedValues, LightRays

MAP_ROWS, SUBSAMPLES = 32, 3  # the nodes are worked out at this many points along a cell's side
MAX_STATES = 16  # of a world that is keyed
SUN_OVER_MEAN, SUN_COSINE = 30, np.cos(np.radians(10))  # a sun is this bright, and this small
PATTERN_CONTRAST = 0.1  # a world that varies by this share of its mean shows something
# A plain colour is taken for sky if it is this bright, and has this much more blue than red.
SKY_LUMINANCE, SKY_BLUE_OVER_RED = 0.08, 1.2


def read_world(scene: Any, times: Sequence[float]) -> tuple[Sky, list[Lamp]]:
    """The sky over these animation frames, and its sun if it has one."""
    states, keyed = _keyed_states(scene.world, times)
    images: dict[Any, Array | None] = {}
    pairs = [_maps(scene.world, values, images) for values in keyed]
    parted = [_without_sun(light) for light, _ in pairs]
    rest, towards, strengths = map(np.array, zip(*parted, strict=True))
    backdrop = _shrunk(np.array([seen for _, seen in pairs]))
    is_scenery = not scene.render.film_transparent and any(map(_is_scenery, backdrop))
    sky = Sky(_shrunk(rest), backdrop, states, is_scenery)
    if not strengths.any():
        return sky, []
    poses = np.zeros((len(states), 3, 4))
    poses[..., 2] = towards[states]
    return sky, [Lamp(scene.world.name, "sun", poses, strengths[states], np.zeros((1, 2)))]


def _keyed_states(world: Any, times: Sequence[float]) -> tuple[Array, list[KeyedValues]]:
    """Each frame's state, and the keyed values in each. States lie evenly along the change."""
    blocks = (world, *nested_trees(world.node_tree)) if world else ()
    curves = [(block, curve) for block in blocks for curve in curves_of(block) if not curve.mute]
    if not curves:
        return np.zeros(1, int), [{}]
    values = np.nan_to_num([[curve.evaluate(time) for _, curve in curves] for time in times])
    shares = (values - values.min(axis=0)) / np.maximum(np.ptp(values, axis=0), 1e-9)
    levels = MAX_STATES - 1
    while True:  # coarser until there are few enough
        coarse = np.rint(shares * levels)
        _, firsts, states = np.unique(coarse, axis=0, return_index=True, return_inverse=True)
        if len(firsts) <= MAX_STATES:
            break
        levels -= 1
    states, keys = states.ravel(), [(block, c.data_path, c.array_index) for block, c in curves]
    means = (values[states == state].mean(axis=0) for state in range(len(firsts)))
    return states[: 1 if len(firsts) == 1 else None], [
        dict(zip(keys, m, strict=True)) for m in means
    ]


def _maps(world: Any, keyed: KeyedValues, images: dict[Any, Array | None]) -> tuple[Array, Array]:
    """[row, column, 3]: the world as it lights the scene, and as a camera sees it."""
    grid = map_directions(MAP_ROWS * SUBSAMPLES)
    rays = LightRays(grid.reshape(-1, 3), False, keyed, images)
    if not (tree := world and shader_tree(world)):
        plain = np.broadcast_to(rays.stored(world, "color") if world else np.zeros(3), grid.shape)
        return plain, plain
    light = seen = rays.emission(tree)
    if rays.asks_for_camera:
        seen = LightRays(grid.reshape(-1, 3), True, keyed, images).emission(tree)
    visible = getattr(world, "cycles_visibility", None)
    light, seen = light * getattr(visible, "diffuse", True), seen * getattr(visible, "camera", True)
    return np.maximum(light, 0).reshape(grid.shape), np.maximum(seen, 0).reshape(grid.shape)


def _without_sun(light: Array) -> tuple[Array, Array, Array]:
    """The map less its one very bright spot, the direction of that, and its strength as a lamp."""
    grid, sizes, luminance = (
        map_directions(len(light)),
        map_solid_angles(len(light)),
        light @ LUMINANCE,
    )
    most = SUN_OVER_MEAN * np.average(luminance, weights=sizes)
    if luminance.max() <= most:
        return light, UP, np.zeros(3)
    near = grid @ grid.reshape(-1, 3)[luminance.argmax()] > SUN_COSINE
    spot = near & (luminance > most / SUN_OVER_MEAN)
    power = light[spot] * sizes[spot, None]
    towards = unit(power @ LUMINANCE @ grid[spot])
    return np.where(spot[..., None], 0, light), towards, power.sum(axis=0) / np.pi


def _shrunk(maps: Array) -> Array:
    cells = maps.reshape(len(maps), MAP_ROWS, SUBSAMPLES, 2 * MAP_ROWS, SUBSAMPLES, 3)
    result: Array = cells.mean(axis=(2, 4)).astype(np.float32)
    return result


def _is_scenery(backdrop: Array) -> bool:
    mean = backdrop.mean(axis=(0, 1))
    if np.ptp(backdrop, axis=(0, 1)).max() > PATTERN_CONTRAST * mean.max():
        return True
    return bool(mean @ LUMINANCE > SKY_LUMINANCE and mean[2] > SKY_BLUE_OVER_RED * mean[0])
