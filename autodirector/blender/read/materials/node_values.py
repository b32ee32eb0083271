"""Evaluates the numbers, vectors and colours in a shader tree, on many points at once.

A value is [piece or 1, sample or 1, 1 or 3]. A procedural texture is not computed: its samples
are drawn from the spread of its values, so that what is mixed or ramped by it has a fair mean.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
from mathutils import Euler

from ....maths.arrays import Array
from ....model.geometry import PLAIN_GREY
from . import node_maths as maths
from .images import look_up
from .shading_points import ShadingPoints

NOISE_DEVIATION = 0.09  # of a Noise Texture, about 0.5
VORONOI_DISTANCE, VORONOI_DEVIATION, VORONOI_EDGE_DISTANCE = 0.52, 0.18, 0.11
FRESNEL, FACING = 0.1, 0.3  # from a usual angle
CURVE_STEPS = 65  # at which a ramp or a curve is read
Thumbnails = Callable[[Any], Array | None]


def constant(value: Any) -> Array:
    """A number, a vector, or a colour without its alpha."""
    return np.array(value[:3] if hasattr(value, "__len__") else value, np.float32).reshape(1, 1, -1)


def three(value: Array) -> Array:
    return np.broadcast_to(value, (*value.shape[:2], 3))


def mix(first: Array, second: Array, share: Array) -> Array:
    result: Array = first + share * (second - first)
    return result


@cache
def _bell(count: int) -> Array:
    return np.array([NormalDist().inv_cdf((each + 0.5) / count) for each in range(count)])


class NodeValues:
    """The values in one tree: a material's, or that of one group node in `outer`."""

    def __init__(
        self,
        points: ShadingPoints,
        thumbnails: Thumbnails,
        outer: tuple[NodeValues, Any] | None = None,
    ) -> None:
        self._points, self._thumbnails, self._outer = points, thumbnails, outer
        self._known: dict[Any, Array] = {}
        self._groups: dict[Any, NodeValues] = {}
        self._pixels: dict[Any, Array | None] = {}

    def source(self, socket: Any) -> tuple[NodeValues, Any]:
        """The output that feeds an input, past groups, reroutes and muted nodes; or an input."""
        links = socket.links if socket.is_linked else ()
        if not (
            link := next((each for each in links if each.is_valid and not each.is_muted), None)
        ):
            return self, socket
        node, output = link.from_node, link.from_socket
        if node.mute:
            through = (each.from_socket for each in node.internal_links if each.to_socket == output)
            return self.source(passed) if (passed := next(through, None)) else (self, socket)
        if node.type == "REROUTE":
            return self.source(node.inputs[0])
        if node.type == "GROUP_INPUT" and self._outer:
            values, group = self._outer
            return values.source(_same_socket(group.inputs, output))
        if node.type == "GROUP" and node.node_tree:
            ends = (each for each in node.node_tree.nodes if each.type == "GROUP_OUTPUT")
            if end := next((each for each in ends if each.is_active_output), None):
                if node not in self._groups:
                    self._groups[node] = self.inside(node)
                return self._groups[node].source(_same_socket(end.inputs, output))
        return self, output

    def inside(self, group: Any) -> NodeValues:
        """The values in a group node's tree."""
        return NodeValues(self._points, self._thumbnails, (self, group))

    def read(self, socket: Any) -> Array:
        """An input's value, with one channel if it takes a number and otherwise three."""
        values, source = self.source(socket)
        value = values.read_source(source)
        if socket.type in {"RGBA", "VECTOR"}:
            return three(value)
        is_colour = source.type == "RGBA"
        return maths.luminance(value) if is_colour else value.mean(axis=-1, keepdims=True)

    def read_source(self, source: Any) -> Array:
        """The value of what `source` found in this tree."""
        return self._output(source) if source.is_output else self._points.stored(source)

    def _inputs(self, node: Any) -> list[Array]:
        return [self.read(socket) for socket in node.inputs if socket.enabled]

    def _output(self, output: Any) -> Array:
        if output not in self._known:
            compute = NODES.get(output.node.type)
            value = compute(self, output.node, output) if compute else None
            if value is None and output.node.type.startswith("TEX_"):
                value = self._even(output.node, 1 if output.type == "VALUE" else 3)
            self._known[output] = constant(PLAIN_GREY) if value is None else value
        return self._known[output]

    def _ranks(self, node: Any, channels: int) -> Array:
        """[1, sample, channel]: the samples' numbers, shuffled in the node's own way."""
        random = np.random.default_rng(zlib.crc32(node.name.encode()))
        orders = [random.permutation(self._points.samples) for _ in range(channels)]
        ranks: Array = np.stack(orders, axis=1)[None]
        return ranks

    def _even(self, node: Any, channels: int = 1) -> Array:
        shares: Array = (self._ranks(node, channels) + 0.5) / self._points.samples
        return shares

    def _noise(self, node: Any, output: Any) -> Array:
        ranks = self._ranks(node, 3 if output.type == "RGBA" else 1)
        result: Array = 0.5 + NOISE_DEVIATION * _bell(self._points.samples)[ranks]
        return result

    def _voronoi(self, node: Any, output: Any) -> Array | None:
        if output.identifier != "Distance":
            return None
        if node.feature == "DISTANCE_TO_EDGE":
            distances: Array = -VORONOI_EDGE_DISTANCE * np.log(self._even(node))
            return distances
        spread: Array = _bell(self._points.samples)[self._ranks(node, 1)]
        return VORONOI_DISTANCE + VORONOI_DEVIATION * spread

    def _checker(self, node: Any, output: Any) -> Array:
        share = (self._even(node) - 0.5) * self._points.samples + 0.5  # a lone sample is half each
        share = share.clip(0, 1)
        colours = self.read(node.inputs["Color2"]), self.read(node.inputs["Color1"])
        return mix(*colours, share) if output.type == "RGBA" else share

    def _brick(self, node: Any, output: Any) -> Array:
        names = "Color1", "Color2", "Mortar", "Mortar Size", "Brick Width", "Row Height", "Bias"
        first, second, mortar, gap, width, height, bias = (self.read(node.inputs[n]) for n in names)
        across, up = ((1 - maths.divide(2 * gap, side)).clip(0, 1) for side in (width, height))
        bricks = mix(first, second, (self._even(node) + bias).clip(0, 1))
        return mix(mortar, bricks, across * up) if output.type == "RGBA" else 1 - across * up

    def _image(self, node: Any, output: Any) -> Array:
        if node not in self._pixels:
            self._pixels[node] = self._image_pixels(node)
        if (pixels := self._pixels[node]) is None:
            return constant(1 if output.identifier == "Alpha" else PLAIN_GREY)
        return pixels[..., 3:] if output.identifier == "Alpha" else pixels[..., :3]

    def _image_pixels(self, node: Any) -> Array | None:
        if (pixels := self._thumbnails(node.image.original) if node.image else None) is None:
            return None
        vector = node.inputs["Vector"]
        if node.projection != "FLAT":
            return look_up(pixels, self._even(node, 2), "REPEAT")
        places = self.read(vector) if self.source(vector)[1].is_output else self._uv()
        extension = "REPEAT" if node.image.source == "TILED" else node.extension
        return look_up(pixels, places[..., :2], extension)

    def _uv(self, name: str = "") -> Array:
        found = self._points.uv(name)
        return constant((0, 0, 0)) if found is None else found

    def _coordinates(self, node: Any, output: Any) -> Array:
        """The world's axes and places are taken to be the object's, which instances share."""
        name, found = output.identifier, None
        if name == "UV":
            return self._uv()
        if name == "Backfacing":  # either side may be seen, so it is neither
            return constant(0.5)
        if name == "Pointiness":
            return self._noise(node, output)
        if name in {"Normal", "True Normal"}:
            found = self._points.normal()
        elif name in {"Generated", "Object", "Position"}:
            found = self._points.position(generated=name == "Generated")
        return self._even(node, 3 if output.type == "VECTOR" else 1) if found is None else found

    def _mapping(self, node: Any, output: Any) -> Array:
        vector, scale = self.read(node.inputs["Vector"]), self.read(node.inputs["Scale"])
        angles = self.read(node.inputs["Rotation"]).mean(axis=(0, 1))
        turn = np.array(Euler(angles.tolist()).to_matrix(), np.float32)
        moves = node.vector_type in {"POINT", "TEXTURE"}
        shift = self.read(node.inputs["Location"]) if moves else constant(0)
        if node.vector_type == "TEXTURE":
            return maths.divide((vector - shift) @ turn, scale)
        result: Array = (vector * scale) @ turn.T + shift
        return result

    def _attribute(self, node: Any, output: Any) -> Array | None:
        if node.type == "VERTEX_COLOR":
            found = self._points.colour_attribute(node.layer_name)
        elif node.attribute_type == "GEOMETRY":
            found = self._points.attribute(node.attribute_name)
        else:
            found = self._object_colour() if node.attribute_name == "color" else None
        if output.identifier == "Alpha":
            return constant(1) if found is None else found[..., 3:]
        return None if found is None else found[..., :3]

    def _object_colour(self) -> Array:
        self._points.reads_object = True
        return np.array(self._points.object_colour, np.float32).reshape(-1, 1, 4)

    def _object_info(self, node: Any, output: Any) -> Array:
        if output.identifier == "Color":
            return self._object_colour()[..., :3]
        return self._object_colour()[..., 3:] if output.identifier == "Alpha" else self._even(node)

    def _math(self, node: Any, output: Any) -> Array | None:
        name = "MULTIPLY" if node.operation == "SCALE" else node.operation
        if name not in maths.MATHS:
            return None
        result = maths.MATHS[name](*[*self._inputs(node), constant(0), constant(0)][:3])
        return result.clip(0, 1) if getattr(node, "use_clamp", False) else result

    def _mix(self, node: Any, output: Any) -> Array:
        share, first, second = self._inputs(node)
        is_legacy, is_colour = node.type == "MIX_RGB", output.type == "RGBA"
        if is_colour and node.blend_type in maths.BLENDS:
            second = maths.BLENDS[node.blend_type](first, second)
        result = mix(first, second, share.clip(0, 1) if is_legacy or node.clamp_factor else share)
        clamps = node.use_clamp if is_legacy else is_colour and node.clamp_result
        return result.clip(0, 1) if clamps else result

    def _ramp(self, node: Any, output: Any) -> Array:
        ramp = node.color_ramp
        stops = [each.position + side for each in ramp.elements for side in (-1e-5, 1e-5)]
        places = np.union1d(np.linspace(0, 1, CURVE_STEPS), stops)
        table = np.array([ramp.evaluate(place) for place in places.tolist()]).T
        share = self.read(node.inputs[0])[..., 0]
        channels = table[3:] if output.identifier == "Alpha" else table[:3]
        return np.stack([np.interp(share, places, each) for each in channels], axis=-1)

    def _curves(self, node: Any, output: Any) -> Array:
        share, value = self._inputs(node)
        mapping, places = node.mapping, np.linspace(0, 1, CURVE_STEPS)
        tables = [[mapping.evaluate(c, x) for x in places.tolist()] for c in mapping.curves]
        bent = np.interp(value, places, tables[3]) if node.type == "CURVE_RGB" else value
        channels = [np.interp(bent[..., n], places, tables[n]) for n in range(value.shape[-1])]
        return mix(value, np.stack(channels, axis=-1), share)

    def _map_range(self, node: Any, output: Any) -> Array:
        value, low, high, first, last = self._inputs(node)[:5]
        share = maths.divide(value - low, high - low)
        if node.interpolation_type.startswith("SMOOTH"):
            share = share.clip(0, 1) ** 2 * (3 - 2 * share.clip(0, 1))
        return mix(first, last, share.clip(0, 1) if node.clamp else share)

    def _hue_saturation(self, node: Any, output: Any) -> Array:
        turn, richness, gain, share, colour = self._inputs(node)
        hue, saturation, value = np.split(maths.to_hsv(colour), 3, axis=-1)
        changed = maths.from_hsv(hue + turn - 0.5, (saturation * richness).clip(0, 1), value * gain)
        return mix(colour, changed, share)

    def _contrast(self, node: Any, output: Any) -> Array:
        colour, bright, contrast = self._inputs(node)
        result: Array = np.maximum((1 + contrast) * colour + bright - contrast / 2, 0)
        return result

    def _invert(self, node: Any, output: Any) -> Array:
        share, colour = self._inputs(node)
        return mix(colour, 1 - colour, share)

    def _separate(self, node: Any, output: Any) -> Array:
        value = self.read(node.inputs[0])
        value = value if getattr(node, "mode", "RGB") == "RGB" else maths.to_hsv(value)
        return value[..., list(node.outputs).index(output), None]

    def _combine(self, node: Any, output: Any) -> Array:
        channels = self._inputs(node)
        if getattr(node, "mode", "RGB") != "RGB":
            return maths.from_hsv(*channels)
        return np.concatenate(np.broadcast_arrays(*channels), axis=-1)

    def _occlusion(self, node: Any, output: Any) -> Array:
        return self.read(node.inputs["Color"]) if output.type == "RGBA" else constant(1)


def _same_socket(sockets: Any, like: Any) -> Any:
    return {socket.identifier: socket for socket in sockets}[like.identifier]


def _of_inputs(compute: Callable[..., Array]) -> Callable[[NodeValues, Any, Any], Array]:
    return lambda values, node, output: compute(*values._inputs(node))


# By a node's type: the value of one of its outputs, or None if that is not known.
NODES: dict[str, Callable[[NodeValues, Any, Any], Array | None]] = {
    "VALUE": lambda values, node, output: values._points.stored(output),
    "RGB": lambda values, node, output: values._points.stored(output),
    "LIGHT_PATH": lambda values, node, output: constant(output.identifier == "Is Camera Ray"),
    "FRESNEL": lambda values, node, output: constant(FRESNEL),
    "LAYER_WEIGHT": lambda values, node, out: constant(FACING if out.name == "Facing" else FRESNEL),
    "LIGHT_FALLOFF": lambda values, node, output: values.read(node.inputs["Strength"]),
    "UVMAP": lambda values, node, output: values._uv(node.uv_map),
    "BLACKBODY": _of_inputs(maths.blackbody),
    "RGBTOBW": _of_inputs(maths.luminance),
    "GAMMA": _of_inputs(lambda colour, gamma: np.maximum(colour, 0) ** gamma),
    "CLAMP": _of_inputs(lambda value, low, high: np.minimum(np.maximum(value, low), high)),
    "TEX_NOISE": NodeValues._noise,
    "TEX_VORONOI": NodeValues._voronoi,
    "TEX_CHECKER": NodeValues._checker,
    "TEX_BRICK": NodeValues._brick,
    "TEX_IMAGE": NodeValues._image,
    "TEX_COORD": NodeValues._coordinates,
    "NEW_GEOMETRY": NodeValues._coordinates,
    "MAPPING": NodeValues._mapping,
    "ATTRIBUTE": NodeValues._attribute,
    "VERTEX_COLOR": NodeValues._attribute,
    "OBJECT_INFO": NodeValues._object_info,
    "MATH": NodeValues._math,
    "VECT_MATH": NodeValues._math,
    "MIX": NodeValues._mix,
    "MIX_RGB": NodeValues._mix,
    "VALTORGB": NodeValues._ramp,
    "CURVE_RGB": NodeValues._curves,
    "CURVE_FLOAT": NodeValues._curves,
    "MAP_RANGE": NodeValues._map_range,
    "HUE_SAT": NodeValues._hue_saturation,
    "BRIGHTCONTRAST": NodeValues._contrast,
    "INVERT": NodeValues._invert,
    "SEPXYZ": NodeValues._separate,
    "SEPARATE_COLOR": NodeValues._separate,
    "COMBXYZ": NodeValues._combine,
    "COMBINE_COLOR": NodeValues._combine,
    "AMBIENT_OCCLUSION": NodeValues._occlusion,
}
