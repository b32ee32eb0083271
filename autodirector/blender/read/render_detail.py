"""Makes the viewport evaluate, for a while, the detail that only a render would have."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from ..fcurves import curves_of
from ..overrides import Overrides
from .animated import nested_trees
from .render_visibility import SMOOTHING_MODIFIERS

FINE_CAGE_FACES = 500  # a mesh with this many has nearly its final shape before subdivision
MAX_SUBDIVIDED_FACES, MAX_OCEAN_RESOLUTION = 100_000, 12  # detail is raised no further than this
RELIEF_MODIFIERS = {"DISPLACE", "DYNAMIC_PAINT", "EXPLODE", "NODES", "OCEAN", "WAVE"}


def use_render_detail(
    overrides: Overrides, scene: Any, objects: Iterable[Any], deforming: Collection[Any]
) -> None:
    """`deforming` objects are evaluated on every frame, so they lose what only smooths them."""
    render, trees = scene.render, set[Any]()
    for name in ("simplify_subdivision", "simplify_child_particles") if render.use_simplify else ():
        overrides.set(render, name, getattr(render, f"{name}_render"))
    for obj in objects:
        modifiers = [modifier for modifier in obj.modifiers if modifier.show_render]
        for number, modifier in enumerate(modifiers):
            if modifier.type in SMOOTHING_MODIFIERS:
                relief = any(each.type in RELIEF_MODIFIERS for each in modifiers[number:])
                _set_subdivision(overrides, obj, modifier, relief, obj in deforming)
            elif modifier.type == "OCEAN" and not modifier.is_cached:
                most = max(modifier.viewport_resolution, MAX_OCEAN_RESOLUTION)
                overrides.set(modifier, "viewport_resolution", min(modifier.resolution, most))
            elif modifier.type == "SCREW":
                overrides.set(modifier, "steps", modifier.render_steps)
            elif modifier.type == "NODES":
                trees.add(modifier.node_group)
        if obj.type == "META":
            overrides.set(obj.data, "update_method", "UPDATE_ALWAYS")
    for tree in set().union(*map(nested_trees, trees)):
        _deny_viewport(overrides, tree)


def _set_subdivision(
    overrides: Overrides, obj: Any, modifier: Any, relief: bool, deforming: bool
) -> None:
    """With `relief`, a later modifier shapes the new vertices, so they all count."""
    faces = len(obj.data.polygons) if obj.type == "MESH" else 1
    levels, rough = modifier.levels * modifier.show_viewport, faces < FINE_CAGE_FACES
    if any(each.type in {"CLOTH", "COLLISION", "SOFT_BODY"} for each in _after(obj, modifier)):
        return  # a simulation depends on the very mesh that it is given
    if relief and not obj.find_armature():
        while levels < modifier.render_levels and faces * 4 ** (levels + 1) <= MAX_SUBDIVIDED_FACES:
            levels += 1
    else:
        levels = max(levels, min(modifier.render_levels, int(rough)))
        if deforming:  # a sculpt can stray far from its cage
            levels = min(levels, int(rough or modifier.type == "MULTIRES"))
    if levels or modifier.show_viewport:
        overrides.update(modifier, levels=levels, show_viewport=True)


def _after(obj: Any, modifier: Any) -> list[Any]:
    return list(obj.modifiers)[obj.modifiers.find(modifier.name) + 1 :]


def _deny_viewport(overrides: Overrides, tree: Any) -> None:
    """Feed False to whatever an Is Viewport node feeds."""
    links = [link for link in tree.links if link.from_node.bl_idname == "GeometryNodeIsViewport"]
    ends = [(link.from_socket, link.to_socket) for link in links if not link.is_muted]
    if not ends:
        return
    overrides.preserve(tree.nodes, "active")
    never = tree.nodes.new("FunctionNodeInputBool")
    overrides.callback(tree.nodes.remove, never)
    for source, target in ends:  # a new link replaces the old one
        overrides.callback(tree.links.new, source, target)
        tree.links.new(never.outputs[0], target)


class ModifierSwitches:
    """Makes the viewport follow the modifiers that are keyed on and off for the render."""

    def __init__(self, overrides: Overrides, objects: Iterable[Any]) -> None:
        self._switches: list[tuple[Any, Any]] = []
        for obj in objects:
            curves = {c.data_path: c for c in curves_of(obj) if not c.mute} if obj.modifiers else {}
            for modifier in obj.modifiers if curves else ():
                keys = curves.get(modifier.path_from_id("show_render"))
                viewport_keys = curves.get(modifier.path_from_id("show_viewport"))
                if keys or viewport_keys:
                    overrides.preserve(modifier, "show_viewport")
                if viewport_keys:
                    overrides.set(viewport_keys, "mute", True)
                if keys:
                    self._switches.append((modifier, keys))

    def set_for(self, time: float) -> None:
        for modifier, keys in self._switches:
            if modifier.show_viewport != (shown := keys.evaluate(time) >= 1):
                modifier.show_viewport = shown
