"""Builds a story's props, each with its origin at its centre and its front towards -Y."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import UserError
from ...core.limits import coordinate_error, within_coordinate_limit
from ...maths.arrays import UP, Array, bearing, transform
from ...model.story import StoryProp
from ...procedural.scenery.shapes import resolve_size, shape_mesh
from ...story.cast import PropShape
from ..assets.armatures import rest_matrix
from ..assets.asset_scene import AssetScene
from ..rna import read_column
from .scenery import SceneryObjects
from .static_geometry import world_triangles

YAW_BY_FRONT = {"-Y": 0.0, "+Y": math.pi, "-X": math.pi / 2, "+X": -math.pi / 2}
SOLID_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META"}


@dataclass(frozen=True, eq=False)
class BuiltProp:
    objects: list[Any]  # the topmost first
    shape: PropShape
    placement: tuple[Array, float] | None = None  # the place and yaw of a model in the scene


def prop_from_shape(name: str, prop: StoryProp, assets: AssetScene, units: float) -> BuiltProp:
    mesh, size = shape_mesh(prop)
    with assets.making():
        obj = SceneryObjects(units).new(name, mesh, -size[2] / 2)
    if prop.shape == "ball":
        obj.data.shade_smooth()
    return BuiltProp([obj], PropShape(size, prop.shape == "car"))


def prop_from_model(
    name: str, prop: StoryProp, parts: Sequence[Any], top: Any, assets: AssetScene, units: float
) -> BuiltProp:
    """Static copies of `parts` under an empty. `top` is their parent, if they are in the scene."""
    yaw = float(bearing(rest_matrix(top)[:3, 0])) if top else 0.0
    turn = YAW_BY_FRONT[prop.front or "-Y"] - yaw
    upright = Matrix.Rotation(turn, 4, "Z") @ Matrix.Scale(1 if top else units, 4)
    solid = [part for part in parts if part.type in SOLID_TYPES or part.is_instancer]
    for part in solid:
        vertices = part.data.vertices if part.type == "MESH" else None
        if vertices and not within_coordinate_limit(read_column(vertices, "co", 3)):
            raise coordinate_error(part.name, "mesh")
    with assets.making():
        root = bpy.data.objects.new(name, None)
        shown = [part for part in solid if not part.hide_render] or solid
        copies = [_static_copy(part, upright) for part in shown]
    for copy in copies:
        assets.scene.collection.objects.link(copy)
    points = world_triangles(assets.scene, set(copies)).reshape(-1, 3)
    if not len(points):
        raise UserError(f"'{prop.model}' has no faces to show. Name a model with a mesh.")
    own = np.maximum(np.ptp(points, axis=0), 1e-6)
    centre, size = points.min(axis=0) + own / 2, resolve_size(own / units, prop.size)
    fit = Matrix.Diagonal((*(size * units / own), 1)) @ Matrix.Translation((-centre).tolist())
    for copy in copies:
        copy.parent, copy.matrix_parent_inverse = root, fit
    base = transform(np.array(upright.inverted()), centre - UP * own[2] / 2) / units
    return BuiltProp([root, *copies], PropShape(size), (base, -turn) if top else None)


def _static_copy(part: Any, placing: Matrix) -> Any:
    copy = part.copy()
    copy.animation_data_clear()
    copy.constraints.clear()
    for modifier in [each for each in copy.modifiers if each.type == "ARMATURE"]:
        copy.modifiers.remove(modifier)
    copy.parent, copy.parent_type = None, "OBJECT"
    copy.matrix_basis = placing @ Matrix(rest_matrix(part).tolist())
    copy.hide_render = copy.hide_viewport = copy.use_fake_user = False
    return copy
