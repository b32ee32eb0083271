"""Meshes of houses and the gate. Each faces -Y, with the middle of its front at the origin."""

from __future__ import annotations

import numpy as np

from .solids import Pair, SceneryMesh, centred

DEPTH_M = 6.0
_STOREY_M = 2.8
_WALLS = ("ochre", "sky", "coral", "cream", "sage", "rose", "white")
_PAINTS = ("teal", "navy", "teal", "red", "navy", "teal", "red")


def house(width: float, number: int) -> SceneryMesh:
    """A terraced house. `number` picks its colours, height and roof, so that neighbours differ."""
    mesh = SceneryMesh()
    wall, paint = _WALLS[number % len(_WALLS)], _PAINTS[number % len(_PAINTS)]
    storeys = (2, 3, 2, 3, 3)[number % 5]
    eaves = storeys * _STOREY_M + 0.5
    mesh.box(wall, centred(0, width), (0, DEPTH_M), (0, eaves))
    mesh.box("dark stone", centred(0, width), (-0.05, 0), (0, 0.45))
    mesh.box("white", centred(0, width), (-0.07, 0), centred(_STOREY_M + 0.35, 0.14))
    roof = "slate" if number % 4 == 1 else "terracotta"
    if number % 3 == 1:
        _gable(mesh, width, eaves, wall, roof)
    else:
        mesh.extrude_x(roof, [(-0.4, eaves), (DEPTH_M, eaves), (3, eaves + 2.1)], centred(0, width))
        mesh.box("white", centred(0, width), (-0.2, 0), (eaves - 0.2, eaves))
    mesh.box("stone", centred(width / 4, 0.6), (2.0, 2.7), (eaves, eaves + 2.7))

    bays = [-0.31 * width, 0.0, 0.31 * width]
    for storey in range(1, storeys):
        for x in bays:
            sill = storey * _STOREY_M + 1.0
            _window(mesh, x, sill, paint if number % 2 == 0 else None)
            if storey == 1 and number % 3 != 2:
                _flower_box(mesh, x, sill)
    if number % 2:
        _door(mesh, bays[0], paint)
        left, right = -0.12 * width, 0.42 * width  # of a shop window
        _pane(mesh, (left, right), (0.7, 2.3))
        awning(mesh, (left - 0.2, right + 0.2), (-1.2, 0), (2.45, 3.0), paint)
    else:
        _door(mesh, 0, paint)
        for x in bays[::2]:
            _window(mesh, x, 1.0, paint)
    return mesh


def gate(width: float) -> SceneryMesh:
    """A clock tower over an arch."""
    mesh = SceneryMesh()
    half, radius, spring, top, depth = width / 2, 1.8, 2.5, 9.0, 2.5
    angles = np.linspace(0, np.pi, 12)
    arc = np.c_[np.cos(angles), np.sin(angles)]
    for sign in (-1, 1):
        mesh.box("stone", centred(sign * (half + radius) / 2, half - radius), (0, depth), (0, top))
        mesh.box("dark stone", centred(sign * (radius + 0.2), 0.5), (-0.1, 0.3), (0, spring))
    for i in range(len(arc) - 1):
        right, left = ((radius * x, spring + radius * z) for x, z in arc[i : i + 2])
        mesh.extrude_y("stone", [left, right, (right[0], top), (left[0], top)], (0, depth))
        rim = [(2.25 * x, spring + 2.25 * z) for x, z in arc[i : i + 2]]
        mesh.extrude_y("cream" if i % 2 else "dark stone", [left, right, *rim], (-0.1, 0))
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    for colour, size, out in (("navy", 1.0, -0.08), ("white", 0.85, -0.12)):
        mesh.extrude_y(colour, [(size * np.cos(a), 6.9 + size * np.sin(a)) for a in turn], (out, 0))
    mesh.box("iron", centred(0, 0.08), (-0.15, -0.12), (6.85, 7.6))
    mesh.box("iron", (0.04, 0.5), (-0.15, -0.12), centred(6.9, 0.09))
    plan = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (half + 0.3, depth / 2 + 0.3)
    tiers = [[(s * x, depth / 2 + s * y, z) for x, y in plan] for s, z in ((1, top), (0.05, 12))]
    mesh.loft("terracotta", tiers)
    return mesh


def _gable(mesh: SceneryMesh, width: float, eaves: float, wall: str, roof: str) -> None:
    half, ridge = width / 2, eaves + 0.42 * width
    mesh.extrude_y(wall, [(-half, eaves), (half, eaves), (0, ridge)], (0, DEPTH_M))
    for left, right in (((-half, eaves), (0, ridge)), ((0, ridge), (half, eaves))):
        slab = [left, right, (right[0], right[1] + 0.3), (left[0], left[1] + 0.3)]
        mesh.extrude_y(roof, slab, (-0.35, DEPTH_M))
    _pane(mesh, centred(0, 0.6), centred(eaves + 0.75, 0.7))


def _pane(mesh: SceneryMesh, x: Pair, z: Pair) -> None:
    mesh.box("white", (x[0] - 0.09, x[1] + 0.09), (-0.06, 0), (z[0] - 0.09, z[1] + 0.09))
    mesh.box("glass", x, (-0.07, -0.06), z)
    mesh.box("white", centred(sum(x) / 2, 0.05), (-0.09, -0.07), z)
    mesh.box("white", x, (-0.085, -0.07), centred(0.35 * z[0] + 0.65 * z[1], 0.05))


def _window(mesh: SceneryMesh, x: float, sill: float, shutters: str | None) -> None:
    height = (sill, sill + 1.3)
    _pane(mesh, centred(x, 0.72), height)
    if shutters:
        for sign in (-1, 1):
            mesh.box(shutters, centred(x + sign * 0.6, 0.28), (-0.05, 0), height)


def _flower_box(mesh: SceneryMesh, x: float, sill: float) -> None:
    mesh.box("wood", centred(x, 0.95), (-0.28, -0.06), (sill - 0.25, sill - 0.05))
    for offset, colour in ((-0.3, "leaf"), (-0.1, "red"), (0.1, "young leaf"), (0.3, "rose")):
        mesh.ball(colour, (x + offset, -0.2, sill + 0.03), 0.15, sides=5)


def _door(mesh: SceneryMesh, x: float, paint: str) -> None:
    mesh.box("white", centred(x, 1.25), (-0.08, 0), (0, 2.35))
    mesh.box(paint, centred(x, 1.0), (-0.1, -0.08), (0.1, 2.2))
    mesh.box("glass", centred(x, 0.6), (-0.11, -0.1), (1.45, 2.0))
    mesh.box("ochre", centred(x + 0.38, 0.07), (-0.15, -0.1), centred(1.05, 0.07))
    mesh.box("stone", centred(x, 1.5), (-0.4, 0), (0, 0.1))


def awning(mesh: SceneryMesh, x: Pair, y: Pair, z: Pair, colour: str) -> None:
    """Striped cloth that rises from front to back, with a valance."""
    edges = np.linspace(*x, 2 * round((x[1] - x[0]) / 0.7) + 2)
    (front, back), (low, high) = y, z
    cloth = [(front, low), (front, low - 0.2), (front + 0.03, low - 0.2)]
    cloth += [(front + 0.03, low - 0.03), (back, high - 0.04), (back, high)]
    for i in range(len(edges) - 1):
        mesh.extrude_x("white" if i % 2 else colour, cloth, (edges[i], edges[i + 1]))
