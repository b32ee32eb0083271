"""The colour of a clear sky and of its sun, by single scattering (Nishita 1993)."""

from __future__ import annotations

import numpy as np

from .arrays import Array, dot, length

EARTH_M, TOP_M = 6360e3, 6420e3
# Of air, dust and ozone, in red, green and blue: the share of light lost in a metre, and scattered.
EXTINCTION = np.array([(7.2, 13.0, 30.0), (22.2, 22.2, 22.2), (2.2, 1.7, 0.1)]) * 1e-6
SCATTERING = EXTINCTION[:2] * np.array([[1], [0.9]])
AIR_HEIGHT_M, DUST_HEIGHT_M, OZONE_PEAK_M, OZONE_HALF_M = 8e3, 1.2e3, 25e3, 15e3
DUST_FORWARDNESS = 0.76
SUNLIGHT = np.array((182.0, 163.0, 147.0))  # above the air, in the units of Blender's Sky texture
STEPS = 12


def sunlight(sun: Array, altitude: float, densities: Array) -> Array:
    """[3]: the irradiance from the sun, whose direction is `sun`, through air, dust and ozone."""
    result: Array = SUNLIGHT * _transmitted(_viewpoint(altitude), sun, densities)
    return result


def skylight(directions: Array, sun: Array, altitude: float, densities: Array) -> Array:
    """[direction, 3]: the sky's radiance. It fades to black below the horizon."""
    fade = np.clip(1 + 2.5 * np.minimum(directions[:, 2], 0), 0, 1) ** 3
    level = np.c_[directions[:, :2], np.maximum(directions[:, 2], 0)]
    level /= np.maximum(length(level), 1e-9)[:, None]
    points, amounts = _march(_viewpoint(altitude), level, densities)
    passed = np.exp(-(np.cumsum(amounts, axis=-2) - amounts / 2) @ EXTINCTION)
    cosines, g = level @ sun, DUST_FORWARDNESS
    air = 3 / (16 * np.pi) * (1 + cosines**2)
    dust = 2 * air * (1 - g * g) / ((2 + g * g) * (1 + g * g - 2 * g * cosines) ** 1.5)
    scattered = (amounts[..., :2] * np.c_[air, dust][:, None]) @ SCATTERING
    light = (scattered * passed * _transmitted(points, sun, densities)).sum(axis=1)
    result: Array = SUNLIGHT * light * fade[:, None]
    return result


def _viewpoint(altitude: float) -> Array:
    return np.array((0, 0, EARTH_M + np.clip(altitude, 1, TOP_M - EARTH_M - 1)))


def _march(starts: Array, directions: Array, densities: Array) -> tuple[Array, Array]:
    """Points [..., step, 3] on the way out to space, and the metres of each gas round them."""
    along = dot(starts, directions)
    far = (np.sqrt(np.maximum(along**2 + TOP_M**2 - dot(starts, starts), 0)) - along)[..., None]
    edges = np.linspace(0, 1, STEPS + 1) ** 2  # short steps first, where the air is thick
    distances = far * (edges[1:] + edges[:-1]) / 2
    points = starts[..., None, :] + distances[..., None] * directions[..., None, :]
    heights = np.maximum(length(points) - EARTH_M, 0)
    ozone = np.maximum(1 - np.abs(heights - OZONE_PEAK_M) / OZONE_HALF_M, 0)
    gases = np.stack([np.exp(-heights / AIR_HEIGHT_M), np.exp(-heights / DUST_HEIGHT_M), ozone], -1)
    return points, gases * densities * (far * np.diff(edges))[..., None]


def _transmitted(points: Array, sun: Array, densities: Array) -> Array:
    """[..., 3]: the share of sunlight that reaches these points."""
    along = points @ sun
    in_daylight = (along > 0) | (dot(points, points) - along**2 > EARTH_M**2)
    amounts = _march(points, sun, densities)[1].sum(axis=-2)
    result: Array = np.exp(-amounts @ EXTINCTION) * in_daylight[..., None]
    return result
