"""The default set: paved ground, grass, and hills. `bounds` [low or high, 2] holds the action."""

from __future__ import annotations

import math

import numpy as np

from ...maths.arrays import Array
from .solids import SceneryMesh

GROUND, GRASS = "#dcc7a6", "#8fb069"
SLAB_M, MAX_SLABS = 1.5, 60
VERGE_M = 5.0  # of paving round the action
HILLS_M = 110.0  # from the action to the horizon
_SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])


def ground(bounds: Array, colour: str | None) -> SceneryMesh:
    """Paving slabs in slightly different tones, so that movement shows, with grass beyond."""
    mesh, random = SceneryMesh(), np.random.default_rng(0)
    low, high = bounds[0] - VERGE_M, bounds[1] + VERGE_M
    slab = max(SLAB_M, float((high - low).max()) / MAX_SLABS)
    xs, ys = (
        slab * np.arange(math.floor(a / slab), math.ceil(b / slab) + 1)
        for a, b in zip(low, high, strict=True)
    )
    tones = [_shaded(colour or GROUND, share) for share in (1.0, 0.97, 0.94)]
    far = 2.5 * _horizon(bounds)
    xs, ys = np.r_[xs[0] - far, xs, xs[-1] + far], np.r_[ys[0] - far, ys, ys[-1] + far]
    for column in range(len(xs) - 1):
        for row in range(len(ys) - 1):
            paved = 0 < column < len(xs) - 2 and 0 < row < len(ys) - 2
            size = (xs[column + 1] - xs[column], ys[row + 1] - ys[row], 0)
            tone = tones[random.integers(len(tones))] if paved else GRASS
            mesh.face(tone, _SQUARE * size + (xs[column], ys[row], 0))
    return mesh


def hills(bounds: Array) -> SceneryMesh:
    """Two rings of low hills on the horizon."""
    mesh, random, away = SceneryMesh(), np.random.default_rng(1), _horizon(bounds)
    for colour, distance, count in (("#86a878", 1.0, 17), ("#96b5ac", 1.5, 13)):
        for angle in np.linspace(0, 2 * np.pi, count, endpoint=False) + random.uniform(0, 1):
            radius, height = away * distance * random.uniform((0.22, 0.03), (0.34, 0.085))
            at = bounds.mean(axis=0) + 1.3 * away * distance * np.r_[np.cos(angle), np.sin(angle)]
            profile = [(radius, 0), (0.62 * radius, 0.62 * height), (0.25 * radius, height)]
            mesh.lathe(colour, profile, 9, (*at, 0))
    return mesh


def _horizon(bounds: Array) -> float:
    return HILLS_M + float(np.ptp(bounds, axis=0).max())


def _shaded(colour: str, share: float) -> str:
    return "#" + bytes(round(byte * share) for byte in bytes.fromhex(colour[1:])).hex()
