"""Works out what the nodes of a world or a lamp emit in each direction, without rendering."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...maths.arrays import Array, length, unit
from .materials.node_values import NodeValues, constant, mix
from .materials.shading_points import ShadingPoints
from .sky_textures import environment_colours, sky_colours

FALLOFFS = {"Quadratic": 2, "Linear": 1, "Constant": 0}
KeyedValues = Mapping[tuple[Any, str, int], float]  # by data-block, data path and index


@dataclass(eq=False)
class LightRays:
    """The rays along which light is asked for, and what the nodes turned out to do with them."""

    directions: Array  # [direction, 3]
    for_camera: bool = False
    keyed: KeyedValues = field(default_factory=dict)  # in place of stored values
    images: dict[Any, Array | None] = field(default_factory=dict)  # pixels that have been read
    falloff: int = 2  # as a Light Falloff node has it
    asks_for_camera: bool = False  # whether the result may depend on `for_camera`

    def emission(self, tree: Any) -> Array:
        """[direction, 3]."""
        outputs = (tree.get_output_node(target) for target in ("CYCLES", "ALL", "EEVEE"))
        with np.errstate(all="ignore"):
            output = next(filter(None, outputs), None)
            light = _LightValues(self).emitted(output.inputs["Surface"]) if output else constant(0)
        return np.broadcast_to(np.nan_to_num(light[0], posinf=0, neginf=0), self.directions.shape)

    def stored(self, struct: Any, name: str) -> Array:
        """[1 or 3]: a number, a vector or a colour, as it is keyed."""
        values = np.array(getattr(struct, name), float).ravel()[:3]
        if self.keyed:
            block, path = struct.id_data, struct.path_from_id(name)
            values[:] = [self.keyed.get((block, path, n), v) for n, v in enumerate(values)]
        return values


class _LightValues(NodeValues):
    """Node values whose samples are directions."""

    def __init__(self, rays: LightRays, outer: tuple[NodeValues, Any] | None = None) -> None:
        super().__init__(ShadingPoints(len(rays.directions), (1, 1, 1, 1)), lambda _: None, outer)
        self._rays = rays

    def inside(self, group: Any) -> NodeValues:
        return _LightValues(self._rays, (self, group))

    def emitted(self, socket: Any) -> Array:
        """The light of the shader that feeds an input. A colour there counts as its emission."""
        values, source = self.source(socket)
        assert isinstance(values, _LightValues)
        if source.type != "SHADER":
            return values.read_source(source)
        inputs, light = source.node.inputs, constant(0)
        match source.is_output and source.node.type:
            case "BACKGROUND" | "EMISSION":
                light = values.read(inputs[0]) * values.read(inputs[1])
            case "ADD_SHADER":
                light = values.emitted(inputs[0]) + values.emitted(inputs[1])
            case "MIX_SHADER":
                share = values.read(inputs[0]).clip(0, 1)
                light = mix(values.emitted(inputs[1]), values.emitted(inputs[2]), share)
        return light

    def read_source(self, source: Any) -> Array:
        if not source.is_output or source.node.type in {"VALUE", "RGB"}:
            return self._rays.stored(source, "default_value")[None, None]
        if source not in self._known and (value := self._by_ray(source.node, source)) is not None:
            self._known[source] = value.reshape(1, len(value), -1)
        return super().read_source(source)

    def _by_ray(self, node: Any, output: Any) -> Array | None:
        """[direction or 1, ...], of a node that means something else here than on a surface."""
        rays, directions = self._rays, self._rays.directions
        match node.type:
            case "LIGHT_PATH":
                rays.asks_for_camera = True
                kind = "Is Camera Ray" if rays.for_camera else "Is Diffuse Ray"
                return np.array([float(output.name == kind)])
            case "LIGHT_FALLOFF":
                rays.falloff = FALLOFFS[output.name]
            case "TEX_COORD" if output.name == "Window":  # its middle, and up with the view
                return np.array(0.5 + directions[:, 2:] * (0, 1, 0))
            case "TEX_COORD" | "NEW_GEOMETRY" if output.type == "VECTOR":
                return -directions if output.name in {"Normal", "Incoming"} else directions
            case "TEX_SKY":
                return sky_colours(node, unit(self._vectors(node)), rays.stored)
            case "TEX_GRADIENT":
                return _gradient(node.gradient_type, self._vectors(node))
            case "TEX_ENVIRONMENT" | "TEX_IMAGE" if output.name == "Color":
                return environment_colours(node, unit(self._vectors(node)), rays.images)
        return None

    def _vectors(self, texture: Any) -> Array:
        directions = self._rays.directions
        if not (texture.inputs and self.source(texture.inputs[0])[1].is_output):
            return directions
        return np.broadcast_to(self.read(texture.inputs[0])[0], directions.shape)


def _gradient(kind: str, vectors: Array) -> Array:
    x, y = vectors[:, 0], vectors[:, 1]
    ramp, ball = np.clip(x, 0, 1), np.maximum(1 - length(vectors), 0)
    shapes = {
        "QUADRATIC": ramp**2,
        "EASING": ramp**2 * (3 - 2 * ramp),
        "DIAGONAL": (x + y) / 2,
        "RADIAL": np.arctan2(y, x) / (2 * np.pi) + 0.5,
        "SPHERICAL": ball,
        "QUADRATIC_SPHERE": ball**2,
    }
    result: Array = np.clip(shapes.get(kind, ramp), 0, 1)
    return result
