"""Copies of the characters' materials, one set for each outfit.

Workbench reads only a material's viewport colour or its active image, so an outfit is a set of
materials and not an attribute. Every engine and exporter then shows the same colours.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import bpy
import numpy as np

from ...crowd import colour_variation
from ...crowd.skin_mesh import CharacterMesh
from ...maths.arrays import Array
from ..assets.character import Character
from ..assets.fbx_alpha import has_lost_opacity, make_opaque
from ..compat import shader_tree
from .datablocks import NewBlocks
from .node_builder import NodeBuilder, Socket

SWATCH_PIXELS = 256  # across the repainted copy of a texture that Workbench shows
GREY = (0.8, 0.8, 0.8)


class OutfitMaterials:
    def __init__(self, blocks: NewBlocks, group: str, variation: float) -> None:
        self._blocks, self._group = blocks, group
        self._variation = min(max(variation, 0.0), 1.0)
        self._cache: dict[tuple[Any, ...], Any] = {}
        self._kinds: dict[Character, list[str]] = {}
        self._copies: dict[Any, Any] = {}
        self._thumbnail = cache(_thumbnail)
        self.count = colour_variation.OUTFITS if self._variation else 1

    def outfit(
        self, character: Character, skin: CharacterMesh, number: int, by_instance: bool = False
    ) -> list[Any]:
        """A material for each slot. With `by_instance`, the shader reads the instance's outfit."""
        sources = skin.materials
        names = [_plain_name(source, character) for source in sources]
        if character not in self._kinds:
            self._kinds[character] = _material_kinds(character, skin, names)
        kinds = self._kinds[character]
        materials = []
        for slot, (source, kind) in enumerate(zip(sources, kinds, strict=True)):
            plain = kind == "fixed" or not self._variation
            key = (character, slot) if plain else (character, slot, number, by_instance)
            if key not in self._cache:
                words = [self._group, character.name, names[slot] or "material"]
                words += [] if plain else ["mass"] * by_instance + [str(number + 1)]
                material = self._cache[key] = self._copy(source, " ".join(words))
                material.diffuse_color[:3] = _colour(source)
                # The user may have imported it from FBX. Nobody means skin to be invisible.
                if kind == "skin" or has_lost_opacity(sources):
                    make_opaque(material)
                if not plain:
                    self._dye(material, kind, kinds[:slot].count(kind), number, by_instance)
            materials.append(self._cache[key])
        return materials

    def _copy(self, source: Any, name: str) -> Any:
        if source is None:
            return self._blocks.new(bpy.data.materials, name)
        material = self._blocks.copy(source, name)
        if material.node_tree:
            self._copy_dependencies(material.node_tree)
        return material

    def _copy_dependencies(self, tree: Any) -> None:
        """Copy images and node groups, since an imported character's are removed with it."""
        for node in tree.nodes:
            for field in ("image", "node_tree"):
                block = getattr(node, field, None)
                if block is None or getattr(block, "is_dirty", False):  # a copy loses fresh paint
                    continue
                if block not in self._copies:
                    self._copies[block] = self._blocks.copy(block, f"{self._group} {block.name}")
                    if field == "node_tree":
                        self._copy_dependencies(self._copies[block])
                setattr(node, field, self._copies[block])

    def _dye(self, material: Any, kind: str, rank: int, number: int, by_instance: bool) -> None:
        own = np.array(material.diffuse_color[:3])
        colours = colour_variation.dyed(own, kind, rank, self._variation)
        material.diffuse_color[:3] = colours[number]
        if (socket := _colour_socket(material)) is None:
            return
        nodes = NodeBuilder(material.node_tree)
        left = min(node.location.x for node in nodes.tree.nodes)
        bottom = min(node.location.y for node in nodes.tree.nodes)
        nodes.section("Outfit")
        if socket.is_linked:
            turns = colour_variation.hue_turns(kind, self._variation)
            shades = colour_variation.shades(kind, self._variation)
            changes = np.c_[turns + 0.5, shades, shades]
            change = _by_outfit(nodes, changes) if by_instance else changes[number]
            image = next((n for n in _upstream(socket) if n.type == "TEX_IMAGE" and n.image), None)
            nodes.tree.links.new(_repaint(nodes, socket.links[0].from_socket, change), socket)
            if swatch := image and self._swatch(image.image, number, turns[number], shades[number]):
                mapping = [link.from_socket for link in image.inputs["Vector"].links]
                shown = nodes.node("ShaderNodeTexImage", mapping, image=swatch, label="Workbench")
                shown.interpolation, nodes.tree.nodes.active = image.interpolation, shown
        else:
            socket.default_value[:3] = colours[number]
            if not by_instance:
                return
            nodes.tree.links.new(_by_outfit(nodes, colours), socket)
        nodes.arrange(left, bottom - 700)

    def _swatch(self, image: Any, number: int, turn: float, shade: float) -> Any:
        if (pixels := self._thumbnail(image)) is None:
            return None
        if (key := (image, turn, shade)) not in self._cache:
            name = f"{self._blocks.names.get(image, image.name)} {number + 1}"
            height, width = pixels.shape[:2]
            swatch = self._cache[key] = self._blocks.new(bpy.data.images, name, width, height)
            colours = np.clip(colour_variation.repainted(pixels[..., :3], turn, shade), 0, 1)
            painted = np.dstack([colours ** (1 / colour_variation.GAMMA), pixels[..., 3]])
            swatch.pixels.foreach_set(painted.astype(np.float32).ravel())
            swatch.pack()
        return self._cache[key]


def _plain_name(material: Any, character: Character) -> str:
    """Without the character's name, or the number that a second import gives it."""
    name = material.name if material else ""
    return re.sub(r"\.\d{3}$", "", name).removeprefix(f"{character.name} ")


def _material_kinds(character: Character, skin: CharacterMesh, names: list[str]) -> list[str]:
    heights = skin.vertices[skin.corners, 2] / max(skin.vertices[:, 2].max(), 1e-6)
    slots = np.repeat(skin.slots, skin.sizes)
    spans = [np.percentile(heights[slots == slot], (0, 100)) for slot in range(len(names))]
    colours = [_colour(material) for material in skin.materials]
    clothed = bool(character.skeleton.roles)
    return colour_variation.material_kinds(names, colours, spans, clothed)


def _thumbnail(image: Any) -> Array | None:
    """[row, column, 4], linear; or None if the image's file is missing."""
    width, height = image.size
    if not width or image.channels != 4:
        return None
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    step = -(-max(width, height) // SWATCH_PIXELS)
    small = pixels[min(step, height) // 2 :: step, min(step, width) // 2 :: step].copy()
    if not image.is_float:
        small[..., :3] **= colour_variation.GAMMA
    return small


def _upstream(socket: Any) -> list[Any]:
    """The nodes that feed a socket, nearest first."""
    found = [link.from_node for link in socket.links]
    for node in found:
        feeding = (link.from_node for each in node.inputs for link in each.links)
        found += [other for other in dict.fromkeys(feeding) if other not in found]
    return found


def _colour_socket(material: Any) -> Any:
    if (tree := shader_tree(material)) is None:
        return None
    output = next(filter(None, map(tree.get_output_node, ("ALL", "CYCLES", "EEVEE"))), None)
    shaders = _upstream(output.inputs["Surface"]) if output else []
    sockets = (
        node.inputs.get(name)
        for name in ("Base Color", "Color")
        for node in shaders
        if node.type != "BSDF_TRANSPARENT" and node.outputs and node.outputs[0].type == "SHADER"
    )
    return next((socket for socket in sockets if socket and socket.type == "RGBA"), None)


def _colour(material: Any) -> Array:
    """The shader's plain colour, or else the viewport's."""
    if material is None:
        return np.array(GREY)
    socket = _colour_socket(material)
    plain = socket and not socket.is_linked
    return np.array((socket.default_value if plain else material.diffuse_color)[:3])


def _by_outfit(nodes: NodeBuilder, values: Array) -> Socket:
    worn = nodes.node("ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name="outfit")
    middle = nodes.maths("MULTIPLY_ADD", worn.outputs[2], 1 / len(values), 0.5 / len(values))
    node = nodes.node("ShaderNodeValToRGB", [middle])
    ramp = node.color_ramp
    ramp.interpolation = "CONSTANT"
    ramp.elements.remove(ramp.elements[1])
    for number, colour in enumerate(values):
        step = ramp.elements.new(number / len(values)) if number else ramp.elements[0]
        step.color = (*colour, 1)
    return node.outputs[0]


def _repaint(nodes: NodeBuilder, colour: Socket, change: Any) -> Socket:
    """Add nodes that recolour. `change` is (hue, shade), as numbers or a socket; 0.5 keeps hue."""
    if not isinstance(change, np.ndarray):
        change = nodes.node("ShaderNodeSeparateColor", [change]).outputs
    hue = nodes.add("ShaderNodeSeparateColor", [colour], mode="HSV")
    pink, yellow = colour_variation.SKIN_HUES
    cloth = nodes.maths("COMPARE", hue, (pink + yellow) / 2, (pink - yellow) / 2, label="Not skin")
    turned = nodes.add("ShaderNodeHueSaturation", (change[0], 1, 1, cloth, colour))
    return nodes.add("ShaderNodeHueSaturation", (0.5, 1, change[1], 1, turned))
