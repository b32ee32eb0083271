"""What a material's shaders reflect, emit and let a camera see through, at some points."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ....maths.arrays import Array
from ....model.geometry import PLAIN_GREY
from ...compat import shader_tree
from ..opacity import output_node
from .node_values import NodeValues, Thumbnails, constant, mix
from .shading_points import ShadingPoints

NO_MATERIAL_GREY = 0.8  # as Blender renders it
FROSTED_ROUGHNESS = 0.25  # rougher glass blurs what is behind it past knowing
MIN_BENDING_IOR = 1.02  # below this, rough glass blurs nothing
CLEAR_TINT = 0.2  # glass that passes this much of some colour hides nothing
MIN_COVER = 1e-3  # so that what has yet to fade in still has its colour
MAX_GLOW = 1e9
ZERO, ONE = constant(0), constant(1)
# A tree may hold anything, from any version or add-on.
UNREADABLE = (AttributeError, LookupError, RuntimeError, TypeError, ValueError)


class Shade(NamedTuple):
    """Each is [piece or 1, sample or 1, 1 or 3]."""

    reflected: Array  # its colour times `cover`
    glow: Array = ZERO
    clear: Array = ZERO  # how much of what is behind it can be made out
    cover: Array = ONE  # how much surface there is, be it glass

    def colours(self) -> Array:
        """[piece or 1, 3]: the mean over the surface that is there."""
        mean = self.reflected.mean(axis=1) / np.maximum(self.cover.mean(axis=1), MIN_COVER**2)
        return _as_colours(mean, 1)

    def radiance(self) -> Array:
        """[piece or 1, 3]."""
        return _as_colours(self.glow.mean(axis=1), MAX_GLOW)


UNKNOWN = Shade(constant(PLAIN_GREY))


def _as_colours(values: Array, most: float) -> Array:
    colours: Array = np.nan_to_num(values).clip(0, most) * np.ones(3)
    return colours.astype(np.float32)


def shade_material(material: Any, points: ShadingPoints, thumbnails: Thumbnails) -> Shade:
    """Plain grey if it cannot be understood."""
    if material is None:
        return Shade(constant(NO_MATERIAL_GREY))
    if not shader_tree(material):
        return Shade(points.stored(material, "diffuse_color"))
    if not (output := output_node(material)):
        return UNKNOWN
    surface, volume = output.inputs["Surface"], output.inputs["Volume"]
    if not surface.is_linked:
        return Shade(ZERO, ZERO, ONE, ZERO) if volume.is_linked else UNKNOWN
    try:
        with np.errstate(all="ignore"):
            return _shade(NodeValues(points, thumbnails), surface)
    except UNREADABLE:
        return UNKNOWN


def _shade(outer: NodeValues, socket: Any) -> Shade:
    values, source = outer.source(socket)
    node = source.node
    if source.type != "SHADER":  # a colour that is plugged in as a shader is emitted
        return Shade(ZERO, values.read_source(source))
    if not source.is_output:
        return Shade(ZERO)

    def read(name: str) -> Array:
        return values.read(node.inputs[name])

    if node.type == "MIX_SHADER":
        first, second = (_shade(values, each) for each in node.inputs[1:3])
        return _mixed(first, second, values.read(node.inputs[0]))
    if node.type == "ADD_SHADER":
        first, second = (_shade(values, each) for each in node.inputs[:2])
        clear, cover = np.maximum(first.clear, second.clear), np.maximum(first.cover, second.cover)
        return Shade(first.reflected + second.reflected, first.glow + second.glow, clear, cover)
    if node.type == "EMISSION":
        return Shade(ZERO, read("Color") * read("Strength"))
    if node.type == "BSDF_TRANSPARENT":
        return Shade(ZERO, ZERO, _passes(read("Color")), ZERO)
    if node.type in {"BSDF_GLASS", "BSDF_REFRACTION"}:
        return Shade(read("Color"), ZERO, _passes(read("Color")) * _is_sharp(values, node))
    if node.type == "BSDF_PRINCIPLED":
        colour, glow, clear = read("Base Color"), ZERO, ZERO
        if (strength := read("Emission Strength")).any():
            glow = strength * read("Emission Color")
        if (transmission := read("Transmission Weight").clip(0, 1)).any():
            glass = transmission * (1 - read("Metallic").clip(0, 1))
            clear = glass * _passes(colour) * _is_sharp(values, node)
        return _mixed(Shade(ZERO, ZERO, ONE, ZERO), Shade(colour, glow, clear), read("Alpha"))
    name = next((each for each in ("Base Color", "Color") if each in node.inputs), None)
    return Shade(read(name)) if name and node.type != "GROUP" else UNKNOWN


def _mixed(first: Shade, second: Shade, share: Array) -> Shade:
    share, some = share.clip(0, 1), share.clip(MIN_COVER, 1 - MIN_COVER)
    return Shade(
        mix(first.reflected, second.reflected, some),
        mix(first.glow, second.glow, share),
        mix(first.clear, second.clear, share),
        mix(first.cover, second.cover, some),
    )


def _passes(tint: Array) -> Array:
    result: Array = (tint.max(axis=-1, keepdims=True) / CLEAR_TINT).clip(0, 1)
    return result


def _is_sharp(values: NodeValues, node: Any) -> Array:
    roughness, ior = (values.read(node.inputs[name]) for name in ("Roughness", "IOR"))
    return (roughness < FROSTED_ROUGHNESS) | (ior < MIN_BENDING_IOR)
