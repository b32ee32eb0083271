"""Reads what changes in how things look: keyed or driven materials, object colours and lights."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array
from ...model.geometry import ShapeTable
from ...model.scene_sample import KeyedLook, SampledLight
from ..fcurves import curves_of
from .animated import animated_curves, is_keyed, may_move, nested_trees, rig_of
from .objects import ItemSource
from .opacity import INVISIBLE, opacity_of, stored_value

LIGHT_PATHS = ("hide_render", "location", "rotation_euler", "rotation_quaternion")
MIN_SWING = 0.02  # a smaller change, in all, is none


@dataclass(eq=False)
class _Channel:
    """One animated number."""

    owner: Any  # a data-block that can be evaluated
    embedded: bool  # the path starts at the owner's node tree
    path: str
    index: int
    values: Array  # [frame]


class LookReader:
    """Call `record` on each frame while the scene plays, and then `finish`."""

    def __init__(
        self, sources: Sequence[ItemSource], lights: Iterable[Any], times: Sequence[float]
    ) -> None:
        """The sources have their shapes already. `times` are the animation's frames."""
        self._sources, self._times = sources, times
        self._channels: dict[tuple[Any, str, int], _Channel] = {}
        self._of_blocks: dict[Any, list[_Channel]] = {}
        self._played: list[_Channel] = []
        self.watched: set[Any] = set()  # the objects that have to be evaluated
        self._looks: dict[ItemSource, list[_Channel]] = {}
        self._keyed_looks: dict[tuple[Any, Any], KeyedLook] = {}  # by material, and tinting object
        keyed = {m.name: m for m in bpy.data.materials if any(map(is_keyed, _with_trees(m)))}
        # A skin is slow to evaluate, so another user of its material is watched if there is one.
        for source in sorted(sources, key=lambda source: bool(rig_of(source.obj))):
            obj = source.obj
            if not (source.item.shapes or source.may_change):
                continue
            found = [] if source.item.is_spray else self._add(obj, obj, obj, ("color",))
            for name in sorted(_material_names(source) & keyed.keys()) if keyed else ():
                found += self._of_block(keyed[name], obj)
            if obj.type == "GREASEPENCIL":
                found += self._add(obj.data, obj.data, obj, ("opacity", "tint_factor"))
            if found:
                self._looks[source] = found
        self._lights = {
            light: [
                *self._of_block(light.data, light),
                *self._add(light, light, light, LIGHT_PATHS),
            ]
            for light in sorted(lights, key=lambda light: light.name_full)
        }
        self._places = {light: np.array(light.matrix_world)[:3] for light in self._lights}

    def _of_block(self, block: Any, user: Any) -> list[_Channel]:
        """The channels of a material or a light, and of its nodes."""
        if block not in self._of_blocks:
            self._of_blocks[block] = [
                channel
                for each in _with_trees(block)
                for channel in self._add(each, block if each.is_embedded_data else each, user)
            ]
        return self._of_blocks[block]

    def _add(
        self, block: Any, owner: Any, user: Any, names: tuple[str, ...] = ()
    ) -> list[_Channel]:
        """The channels of a block's properties with these names, or of them all."""
        found = []
        for curve in animated_curves(block):
            path, index = curve.data_path, curve.array_index
            if curve.mute or (names and path.rpartition(".")[2] not in names):
                continue
            if block == user and "." in path:  # of a bone, a modifier or the like
                continue
            if (key := (block, path, index)) not in self._channels:
                if not _is_number(block, path, index) or (curve.driver and _is_constant(curve)):
                    continue
                values = np.zeros(len(self._times))
                channel = self._channels[key] = _Channel(owner, owner != block, path, index, values)
                animation = block.animation_data
                driven = animation.drivers.find(path, index=index)
                if animation.nla_tracks or driven or curve not in curves_of(block):
                    self._played.append(channel)
                    self.watched.add(user)
                else:
                    values[:] = [curve.evaluate(time) for time in self._times]
            found.append(self._channels[key])
        return found

    def record(self, index: int, depsgraph: Any) -> None:
        for channel in self._played:
            block = channel.owner.evaluated_get(depsgraph)
            value = (block.node_tree if channel.embedded else block).path_resolve(channel.path)
            channel.values[index] = value[channel.index] if hasattr(value, "__len__") else value

    def finish(self, fps: float) -> list[SampledLight]:
        """Give the items their changes of look, hide those that fade out, and list the lights."""
        rates = {channel: _swings(channel.values) * fps for channel in self._channels.values()}

        def changes(channels: list[_Channel]) -> Array | None:
            fastest: Array = np.max([rates[each] for each in channels], axis=0, initial=0)
            return fastest if fastest.sum() > MIN_SWING * fps else None

        for source, channels in self._looks.items():
            item = source.item
            item.look_changes, item.keyed_looks = changes(channels), dict(self._looks_of(source))
            # A character that is clear throughout is taken for a faulty import, and stays.
            if not (seen := self._is_seen(source)).all() and (seen.any() or not item.skin):
                item.shown = seen if item.shown is None else item.shown & seen
        rows = {s.obj: row for row, s in enumerate(self._sources) if not s.item.is_spray}
        lights = []
        for light, channels in self._lights.items():
            if (changed := changes(channels)) is not None:
                holders = (rows[each] for each in (light.parent, *light.children) if each in rows)
                aimed = light.data.type in {"SPOT", "AREA", "SUN"}
                lights.append(SampledLight(self._places[light], aimed, tuple(holders), changed))
        return lights

    def _looks_of(self, source: ItemSource) -> Iterator[tuple[str, KeyedLook]]:
        """Its materials that are keyed, or that show its own keyed colour."""
        tints = self._through_time(source.obj, "color")
        for name in sorted(_material_names(source)):
            if not (material := bpy.data.materials.get(name)):
                continue
            is_tinted = source.painter.look(material).reads_object
            if not (self._of_blocks.get(material) or (is_tinted and len(tints) > 1)):
                continue
            if (key := (material, is_tinted and source.obj)) not in self._keyed_looks:
                keyed = {material: self._through_time(material, "diffuse_color")}
                keyed |= {
                    s: self._through_time(s, "default_value") for s in self._sockets(material)
                }
                self._keyed_looks[key] = source.painter.keyed_look(material, tints, keyed)
            yield name, self._keyed_looks[key]

    def _sockets(self, material: Any) -> Iterator[Any]:
        """Those of its sockets that are animated."""
        for channel in self._of_blocks.get(material, ()):
            if channel.path.endswith(".default_value"):
                block = channel.owner.node_tree if channel.embedded else channel.owner
                yield block.path_resolve(channel.path.removesuffix(".default_value"))

    def _through_time(self, struct: Any, name: str) -> Array:
        """[frame or 1, component]: a property."""
        block, path = struct.id_data, struct.path_from_id(name)
        columns = [
            channel.values if (channel := self._channels.get((block, path, index))) else [stored]
            for index, stored in enumerate(np.ravel(getattr(struct, name)))
        ]
        return np.stack(np.broadcast_arrays(*columns), axis=1)

    def _is_seen(self, source: ItemSource) -> Array:
        """[frame]: whether any of its materials is not wholly clear."""

        def read(struct: Any, name: str, index: int) -> Array | float:
            channel = self._channels.get((struct.id_data, struct.path_from_id(name), index))
            return channel.values if channel else stored_value(struct, name, index)

        seen = np.zeros(len(self._times), bool)
        for name in _material_names(source) or {""}:
            seen |= opacity_of(bpy.data.materials.get(name), source.obj, read) > INVISIBLE
        return seen


def _with_trees(block: Any) -> Iterator[Any]:
    yield block
    yield from nested_trees(block.node_tree)


def _material_names(source: ItemSource) -> set[str]:
    """Those of its own slots and of all that it instances. An empty slot is ""."""
    slots = () if source.item.is_spray else source.obj.material_slots
    meshes = ShapeTable.of(source.item.shapes).meshes
    own = {slot.material.name if slot.material else "" for slot in slots}
    return own.union(*(mesh.materials for mesh in meshes))


def _is_number(block: Any, path: str, index: int) -> bool:
    try:
        value = block.path_resolve(path)
        return isinstance(value[index] if hasattr(value, "__len__") else value, int | float)
    except (ValueError, IndexError, KeyError):  # keys outlive the nodes that they were set on
        return False


def _is_constant(curve: Any) -> bool:
    """Whether a driver reads only properties that nothing animates."""
    driver = curve.driver
    if driver.type == "SCRIPTED" and (
        "frame" in driver.expression or not driver.is_simple_expression
    ):
        return False
    for variable in driver.variables:
        for target in variable.targets:
            if variable.type == "CONTEXT_PROP" or isinstance(target.id, bpy.types.Scene):
                return False
            if variable.type == "SINGLE_PROP":
                paths = tuple(each.data_path for each in animated_curves(target.id))
                if target.data_path.startswith((*paths, "matrix_world")):
                    return False
            elif target.id and may_move(target.id):
                return False
    return True


def _swings(values: Array) -> Array:
    """[frame]: the change since the frame before, where 0 to 1, or to its greatest, is 1."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    swings: Array = np.abs(np.diff(values, prepend=values[:1])) / max(np.abs(values).max(), 1)
    return swings
