"""The mesh of the figure's head: skull, face and hair."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ...maths.arrays import Array
from .appearance import Look
from .loft import LoftedMesh, both_sides, cord, join, loft, oval
from .skeleton import EYE_HEIGHT_M
from .splines import ease

# From chin to crown: height, half width, half depth and shift backward.
_SKULL = np.array(
    [
        (1.492, 0.022, 0.022, -0.055),
        (1.503, 0.047, 0.048, -0.04),
        (1.53, 0.07, 0.075, -0.022),
        (1.57, 0.084, 0.094, -0.008),
        (1.615, 0.089, 0.1, -0.002),
        (1.66, 0.089, 0.101, 0.0),
        (1.695, 0.077, 0.089, 0.002),
        (1.722, 0.053, 0.063, 0.004),
        (1.737, 0.018, 0.022, 0.005),
    ]
)
_CROWN = _SKULL[-1, 0]
_FULLNESS = 2.4  # a superellipse, for a flatter face than an egg has

# The height at which the hair ends, by degrees round from the nose.
_CROPPED = {0: 1.688, 40: 1.686, 58: 1.665, 75: 1.61, 90: 1.64, 106: 1.63, 125: 1.575, 180: 1.55}
_TIED = {0: 1.695, 22: 1.685, 58: 1.65, 75: 1.625, 90: 1.638, 106: 1.625, 125: 1.58, 180: 1.555}
_BOBBED = {0: 1.668, 40: 1.662, 48: 1.65, 58: 1.53, 90: 1.515, 180: 1.51}
_ROUND_THE_HEAD = np.array((0, 22, 42, 58, 75, 90, 106, 125, 152))


def head_mesh(look: Look) -> LoftedMesh:
    angles = np.linspace(-180, 180, 20, endpoint=False)
    skull = loft(_on_skull(angles, _SKULL[:, :1]), "Head", "skin")
    parts = [skull, both_sides(*_eye(), _brow(look)), _nose(), _mouth(look), *_hair(look)]
    if look.hair_style != "bob":
        parts.append(both_sides(_ear()))
    return join([*parts, _beard()] if look.beard else parts)


def _section(heights: Array) -> list[Array]:
    return [np.interp(heights, _SKULL[:, 0], column) for column in _SKULL.T[1:]]


def _on_skull(degrees: Array, heights: Array, out: Array | float = 0.0) -> Array:
    """Points `out` metres off the skull, by degrees round from the nose and height."""
    wide, deep, back = _section(heights)
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    swell = (np.abs(sine) ** _FULLNESS + np.abs(cosine) ** _FULLNESS) ** (-1 / _FULLNESS)
    x, y = (wide * swell + out) * sine, back - (deep * swell + out) * cosine
    return np.stack(np.broadcast_arrays(x, y, heights), axis=-1)


def _on_face(outline: ArrayLike, out: float) -> Array:
    """An outline of (x, height), laid on the face and brought `out` metres forward."""
    x, z = np.asarray(outline).T
    wide, deep, back = _section(z)
    y = back - deep * (1 - np.abs(x / wide) ** _FULLNESS) ** (1 / _FULLNESS)
    return np.stack([x, y - out, z], axis=-1)


def _patch(outline: ArrayLike, out: float, slot: str) -> LoftedMesh:
    return loft([_on_face(outline, -0.002), _on_face(outline, out)], "Head", slot)


def _eye() -> list[LoftedMesh]:
    x, z = 0.036, EYE_HEIGHT_M
    lid = [(-0.019, 0.001), (-0.009, 0.0125), (0.008, 0.0135), (0.022, 0.001), (0.007, 0.009)]
    return [
        _patch(oval((x, z), (0.0175, 0), (0, 0.012), 10), 0.001, "whites"),
        _patch(oval((x - 0.001, z), (0.0092, 0), (0, 0.0105), 8), 0.002, "eyes"),
        _patch(oval((x + 0.002, z + 0.003), (0.0026, 0), (0, 0.0026), 4), 0.003, "whites"),
        _patch(np.add([*lid, (-0.008, 0.0085)], (x, z)), 0.0028, "eyes"),
    ]


def _brow(look: Look) -> LoftedMesh:
    thick = 0.0045 if look.slender else 0.0075
    lower = np.array([(0.017, 1.639), (0.04, 1.644), (0.059, 1.638)])
    upper = lower + np.outer((1, 1, 0.4), (0, thick))
    return _patch(np.concatenate([lower, upper[::-1]]), 0.003, "hair")


def _ear() -> LoftedMesh:
    rims = [(0.08, 0.002, 0.7), (0.097, 0.01, 1.0), (0.102, 0.013, 0.7)]
    rings = [oval((x, y, 1.603), (0, 0.014 * s, 0), (0, 0.004, 0.024 * s), 6) for x, y, s in rims]
    return loft(rings, "Head", "skin")


def _nose() -> LoftedMesh:
    # Height, half width and how far it stands out.
    levels = [
        (1.62, 0.005, 0.001),
        (1.588, 0.012, 0.017),
        (1.577, 0.016, 0.02),
        (1.569, 0.01, 0.007),
    ]
    rings = [oval(_on_face([(0, z)], 0)[0], (x, 0, 0), (0, y, 0), 6) for z, x, y in levels]
    return loft(rings, "Head", "skin")


def _mouth(look: Look) -> LoftedMesh:
    upper = [(-0.025, 1.552), (-0.011, 1.5485), (0.011, 1.5485), (0.025, 1.552)]
    lower = [(0.015, 1.543), (0, 1.54), (-0.015, 1.543)]
    return _patch(upper + lower, 0.01 if look.beard else 0.002, "lips")


def _beard() -> LoftedMesh:
    degrees = np.array((-84, -72, -54, -36, -18, 0, 18, 36, 54, 72, 84, 180))
    top = np.interp(np.abs(degrees), (0, 18, 36, 60, 84), (1.564, 1.563, 1.555, 1.572, 1.615))
    top[-1] = 1.53
    jaw = [np.full(len(top), z) for z in (1.53, 1.503, 1.48)]
    heights = np.array([top + 0.002, top - 0.004, *jaw])
    out = np.array((-0.002, 0.006, 0.008, 0.008, 0.004))[:, None]
    return loft(_on_skull(degrees, heights, out), "Head", "hair")


def _hair(look: Look) -> list[LoftedMesh]:
    style = look.hair_style
    line = {"bob": _BOBBED, "ponytail": _TIED, "bun": _TIED}.get(style, _CROPPED)
    degrees = np.r_[_ROUND_THE_HEAD, 180, -_ROUND_THE_HEAD[:0:-1]]
    edge = np.interp(np.abs(degrees), list(line), list(line.values()))
    # A side parting: the fringe sweeps across.
    edge -= 0.009 * np.sin(np.radians(2 * degrees)) * (np.abs(degrees) < 50)
    rise = np.array((0.0, 0.0, 0.3, 0.58, 0.8, 0.93, 1.0))[:, None]
    heights = edge + (_CROWN - edge) * rise
    thick = np.array((-0.003, 0.008, 0.013, 0.014, 0.014, 0.013, 0.006))[:, None]
    # A bob hangs straight from the widest part of the head.
    rings = _on_skull(degrees, np.maximum(heights, 1.6) if style == "bob" else heights, thick)
    rings[..., 2] = heights + 0.015 * ease(heights, 1.67, _CROWN) * (thick > 0)
    if style == "quiff":
        forelock = np.outer((0, 0.5, 1, 1, 0.7, 0.3, 0), ease(np.abs(degrees - 10), 65, 5))
        rings += forelock[..., None] * (0, -0.02, 0.022)
    parts = [loft(rings, "Head", "hair")]
    if style == "ponytail":
        back, up = (0.085, 0.125, 0.158, 0.165, 0.15, 0.155), (1.68, 1.69, 1.66, 1.59, 1.52, 1.47)
        radii = (0.022, 0.018, 0.033, 0.036, 0.024, 0.004)
        path = [(0, y, z) for y, z in zip(back, up, strict=True)]
        parts.append(loft(cord(path, radii, (1, 0, 0), 6), "Head", ["shirt"] + ["hair"] * 5))
    if style == "bun":
        path = [(0, 0.075 + 0.8 * d, 1.7 + 0.6 * d) for d in (0, 0.025, 0.06, 0.082)]
        parts.append(loft(cord(path, (0.03, 0.046, 0.042, 0.018), (1, 0, 0), 8), "Head", "hair"))
    return parts
