"""Meshes of street furniture: a fountain, trees, benches, lamps, a stall and planters."""

from __future__ import annotations

import numpy as np

from ..figure.gestures import SEAT_HEIGHT_M
from .buildings import awning
from .solids import SceneryMesh, centred


def fountain() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.lathe("dark stone", [(2.4, 0), (2.4, 0.12)], 12)
    rim = [(2.05, 0.12), (2.05, 0.48), (2.15, 0.5), (2.15, 0.6), (1.8, 0.6), (1.8, 0.3)]
    mesh.lathe("stone", rim, 12)
    mesh.lathe("water", [(1.82, 0.32), (1.82, 0.47)], 12)
    stem = [(0.45, 0.4), (0.4, 0.7), (0.2, 0.85), (0.22, 1.25), (0.9, 1.5), (0.95, 1.62)]
    mesh.lathe("stone", stem, 12)
    mesh.lathe("water", [(0.84, 1.6), (0.84, 1.635)], 12)
    mesh.lathe("stone", [(0.16, 1.6), (0.1, 2.1), (0.42, 2.28), (0.45, 2.36)], 12)
    mesh.lathe("spray", [(0.04, 2.36), (0.06, 2.7), (0.14, 2.85), (0.03, 2.95)])
    for angle in np.linspace(0, 2 * np.pi, 6, endpoint=False):
        out = np.array((np.cos(angle), np.sin(angle), 0))
        corners = 0.022 * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])
        fall = [(0.9 + 0.5 * t) * out + (0, 0, 1.63 - 1.2 * t * t) for t in np.linspace(1, 0, 6)]
        mesh.loft("spray", [point + corners for point in fall])
    return mesh


def tree(number: int) -> SceneryMesh:
    mesh = SceneryMesh()
    random = np.random.default_rng(number)
    mesh.lathe("dark stone", [(0.75, 0), (0.75, 0.18)])
    mesh.lathe("leaf", [(0.62, 0.18), (0.5, 0.24)])
    mesh.lathe("bark", [(0.24, 0.2), (0.16, 0.6), (0.13, 3.2)], 7)
    mesh.ball("leaf", (0, 0, 4.3), 1.35, sides=9)
    for i, angle in enumerate(np.linspace(0, 2 * np.pi, 5, endpoint=False) + number):
        at = (0.95 * np.cos(angle), 0.95 * np.sin(angle), random.uniform(3.3, 4.1))
        mesh.ball("leaf" if i % 2 else "young leaf", at, random.uniform(0.75, 1.0))
    return mesh


def bench() -> SceneryMesh:
    mesh = SceneryMesh()
    for y in (-0.16, 0.0, 0.16):
        mesh.box("wood", centred(0, 1.8), centred(y, 0.14), (SEAT_HEIGHT_M - 0.04, SEAT_HEIGHT_M))
    for z in (0.62, 0.8):
        mesh.box("wood", centred(0, 1.8), (0.24, 0.28), centred(z, 0.13))
    for x in (-0.75, 0.75):
        mesh.box("iron", centred(x, 0.06), (-0.22, -0.16), (0, 0.36))
        mesh.box("iron", centred(x, 0.06), (0.28, 0.33), (0, 0.88))
        mesh.box("iron", centred(x, 0.06), (-0.22, 0.28), (0.36, SEAT_HEIGHT_M - 0.04))
    return mesh


def lamp_post() -> SceneryMesh:
    mesh = SceneryMesh()
    post = [(0.16, 0), (0.14, 0.2), (0.08, 0.3), (0.07, 0.9), (0.045, 1.0), (0.04, 3.0)]
    mesh.lathe("iron", [*post, (0.12, 3.1)])
    mesh.lathe("lamplight", [(0.14, 3.1), (0.23, 3.5)], 4)
    mesh.lathe("iron", [(0.3, 3.5), (0.06, 3.7), (0.01, 3.85)], 4)
    return mesh


def stall() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.box("wood", centred(0, 2.8), centred(0, 1.1), (0, 0.8))
    mesh.box("cream", centred(0, 2.9), centred(0, 1.2), (0.8, 0.85))
    for x in (-1.45, 1.45):
        for y, top in ((-0.6, 2.35), (0.6, 2.7)):
            mesh.box("bark", centred(x, 0.07), centred(y, 0.07), (0, top))
    awning(mesh, centred(0, 3.2), (-0.9, 0.8), (2.3, 2.8), "red")
    for x, fruit in ((-1.02, "orange"), (-0.34, "young leaf"), (0.34, "red"), (1.02, "ochre")):
        mesh.box("wood", centred(x, 0.6), (-0.5, 0.2), (0.85, 0.97))
        for i in range(9):
            at = (x + 0.18 * (i % 3 - 1), 0.2 * (i // 3) - 0.36, 1.0 + 0.03 * (i // 3))
            mesh.ball(fruit, at, 0.09, sides=6)
    return mesh


def planter() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.lathe("terracotta", [(0.25, 0), (0.36, 0.5), (0.4, 0.5), (0.4, 0.58)])
    mesh.ball("leaf", (0, 0, 0.92), 0.45)
    return mesh
