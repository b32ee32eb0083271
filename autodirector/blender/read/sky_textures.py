"""The colours of Environment and Sky textures by direction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...maths.arrays import Array, unit
from ...maths.atmosphere import skylight, sunlight
from ...maths.sphere import map_cells, map_directions, map_solid_angles

IMAGE_ROWS, SKY_ROWS = 64, 32
OLD_SKIES = {"PREETHAM": 0.17, "HOSEK_WILKIE": 0.025}  # their brightness over that of the others
MULTIPLE_SCATTERING_GAIN = (1.2, 1.55, 2.0)  # over single scattering, as measured in Cycles
OLD_SKY_LOWEST = 0.1  # they go on below the horizon, with the colour that they have at this height


def environment_colours(node: Any, directions: Array, images: dict[Any, Any]) -> Array | None:
    """[direction, 3], or None if the node has no pixels. `images` keeps those that were read."""
    if node.image not in images:
        images[node.image] = _shrunk_pixels(node.image)
    if (pixels := images[node.image]) is None:
        return None
    if node.projection != "EQUIRECTANGULAR":
        return np.array([pixels.mean(axis=(0, 1))])
    return _interpolated(pixels[:, ::-1], directions)


def _shrunk_pixels(image: Any) -> Array | None:
    """[row, column, 3] in linear light. Each is a mean, so that a small sun keeps its power."""
    if not (image and all(image.size) and image.channels):
        return None
    width, height = image.size
    stored = np.empty(width * height * image.channels, np.float32)
    image.pixels.foreach_get(stored)
    pixels = stored.reshape(height, width, -1)
    if not image.is_float and image.colorspace_settings.name == "sRGB":
        pixels **= 2.2
    for axis, most in enumerate((IMAGE_ROWS, 2 * IMAGE_ROWS)):
        edges = np.linspace(0, pixels.shape[axis], min(most, pixels.shape[axis]) + 1).astype(int)
        counts = np.expand_dims(np.diff(edges), (1 - axis, 2))
        pixels = np.add.reduceat(pixels, edges[:-1], axis) / counts
    return np.nan_to_num(pixels[..., [0, 1, 2] if image.channels >= 3 else [0] * 3], posinf=0)


def _interpolated(pixels: Array, directions: Array) -> Array:
    """[direction, 3]: from a latitude-longitude map, laid out as `map_directions` is."""
    rows, columns = pixels.shape[:2]
    x, y, z = np.nan_to_num(directions).T
    up = np.clip((np.arcsin(np.clip(z, -1, 1)) / np.pi + 0.5) * rows - 0.5, 0, rows - 1)
    turn = (np.arctan2(y, x) / np.pi + 1) / 2 * columns - 0.5
    row, column = up.astype(int), np.floor(turn).astype(int)
    u, v = (turn - column)[:, None], (up - row)[:, None]
    low, high = (
        pixels[each, column % columns] * (1 - u) + pixels[each, (column + 1) % columns] * u
        for each in (row, np.minimum(row + 1, rows - 1))
    )
    result: Array = low + (high - low) * v
    return result


def sky_colours(node: Any, directions: Array, stored: Callable[[Any, str], Array]) -> Array:
    """[direction, 3]. The sun's disc is put in the nearest of `directions`, which are a map's."""

    def number(name: str) -> float:
        return float(stored(node, name)[0])

    grid = map_directions(SKY_ROWS)
    cells = grid.reshape(-1, 3)
    if node.sky_type in OLD_SKIES:
        cells = unit(np.c_[cells[:, :2], np.maximum(cells[:, 2], OLD_SKY_LOWEST)])
        sky = skylight(cells, unit(stored(node, "sun_direction")), 0, np.ones(3))
        return _interpolated(sky.reshape(grid.shape), directions) * OLD_SKIES[node.sky_type]
    up, turn = number("sun_elevation"), number("sun_rotation")
    sun = np.array((np.cos(up) * np.sin(turn), np.cos(up) * np.cos(turn), np.sin(up)))
    dust = "dust_density" if hasattr(node, "dust_density") else "aerosol_density"  # from 5.0
    air = number("altitude"), np.array([number(n) for n in ("air_density", dust, "ozone_density")])
    colours = _interpolated(skylight(cells, sun, *air).reshape(grid.shape), directions)
    if node.sky_type == "MULTIPLE_SCATTERING":
        colours *= MULTIPLE_SCATTERING_GAIN
    if node.sun_disc and (rows := round(np.sqrt(len(directions) / 2))) > 1:
        nearest = int((directions @ sun).argmax())
        size = map_solid_angles(rows)[map_cells(directions[nearest], rows)]
        colours[nearest] += sunlight(sun, *air) * number("sun_intensity") / size
    return colours
