"""Finds what a render would show, and makes the viewport evaluate that for a while."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy

from ..fcurves import curves_of
from ..overrides import Overrides
from .animated import is_keyed, rig_of
from .opacity import opacity_of, output_node

SMOOTHING_MODIFIERS = {"SUBSURF", "MULTIRES"}  # slow, and they hardly change what blocks a view


def render_layer(scene: Any) -> Any:
    """The active view layer if it is one that renders, and else the first that does."""
    active = bpy.context.view_layer
    layers = [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)
    layer = active if active and active in layers else layers[0]
    if layer.layer_collection is None:  # in 5.2, until a new scene is first evaluated
        layer.update()
    return layer


def rendered_layers(scene: Any, view_layer: Any) -> list[Any]:
    """The view layers that make up the picture, of which `view_layer` is one."""
    others = [layer for layer in scene.view_layers if layer.use and layer != view_layer]
    for layer in others:
        if layer.layer_collection is None:
            layer.update()
    return [view_layer] if scene.render.use_single_layer else [view_layer, *others]


def borrow_objects(overrides: Overrides, scene: Any, view_layer: Any, objects: set[Any]) -> None:
    """Have a view layer evaluate those of the scene's objects that it excludes."""
    missing = (objects & set(scene.objects)) - set(view_layer.objects)
    if missing and not scene.library:
        # Switching a collection's Exclude off and on would lose the settings of those inside it.
        overrides.callback(view_layer.update)
        for obj in missing:
            scene.collection.objects.link(obj)
            overrides.callback(scene.collection.objects.unlink, obj)
        view_layer.update()


def rendered_objects(layer: Any) -> set[bpy.types.Object]:
    """The objects that a view layer's collection puts in the render at some time."""
    if layer.exclude or layer.collection.hide_render:
        return set()
    own = set() if layer.indirect_only else set(filter(_may_render, layer.collection.objects))
    return own.union(*map(rendered_objects, layer.children))


def background_objects(scene: Any) -> set[bpy.types.Object]:
    """The objects that the scene's Background Scene, and that one's in turn, put in the render."""
    if not (behind := scene.background_set):
        return set()
    return rendered_objects(render_layer(behind).layer_collection) | background_objects(behind)


def _rendered_members(collection: Any) -> set[bpy.types.Object]:
    """The objects of an instanced collection that render at some time."""
    shown = [child for child in collection.children if not child.hide_render]
    return set(filter(_may_render, collection.objects)).union(*map(_rendered_members, shown))


def instanced_by(obj: Any) -> set[bpy.types.Object]:
    """The objects that render as part of a collection instance, one level down."""
    instances = obj.instance_type == "COLLECTION" and obj.instance_collection
    return _rendered_members(obj.instance_collection) if instances else set()


def with_instanced(objects: set[Any]) -> set[Any]:
    """These objects and all that they instance, at any depth."""
    found, fresh = set(objects), objects
    while fresh:
        instancers = {obj.instance_collection: obj for obj in fresh if obj.instance_collection}
        fresh = set().union(*map(instanced_by, instancers.values())) - found
        found |= fresh
    return found


def particle_objects(settings: Any) -> list[Any]:
    """The objects that a particle system's particles are copies of."""
    if settings.render_type == "COLLECTION" and settings.instance_collection:
        return list(settings.instance_collection.all_objects)
    shown = settings.render_type == "OBJECT" and settings.instance_object
    return [shown] if shown else []


def _may_render(obj: Any) -> bool:
    return not obj.hide_render or bool(curves_on(obj, "hide_render"))


def curves_on(obj: Any, data_path: str) -> list[Any]:
    """The keys and drivers on one of an object's properties."""
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return [curve for curve in (*curves_of(obj), *drivers) if curve.data_path == data_path]


def blocks_view(obj: Any) -> bool:
    """False for a light card that cameras do not see, a box of fog, and what is wholly clear.

    A character is never taken for clear, since the FBX importer often leaves one at Alpha 0.
    """
    materials = [slot.material for slot in obj.material_slots]
    if not obj.visible_camera or (materials and all(map(_is_fog, materials))):
        return False
    return not is_transparent(obj) or _hangs_from_rig(obj)


def _hangs_from_rig(obj: Any) -> bool:
    above = obj.parent
    return bool(rig_of(obj) or (above and (above.type == "ARMATURE" or _hangs_from_rig(above))))


def is_transparent(obj: Any) -> bool:
    """Whether every material is clear, and stays so."""
    materials = [slot.material for slot in obj.material_slots]
    if not materials or any(opacity_of(material, obj) > 0 for material in materials):
        return False
    fades = curves_on(obj, "color") or any(is_keyed(each.node_tree) for each in materials)
    return not (fades or any(modifier.type == "NODES" for modifier in obj.modifiers))


def _is_fog(material: Any) -> bool:
    if not (output := output_node(material)):
        return False
    return bool(output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked)


def preserve_scene_state(overrides: Overrides, scene: Any) -> None:
    """Leave Edit Mode. `overrides` restores it, with the selection, the frame and the camera."""
    active = bpy.context.view_layer and bpy.context.view_layer.objects.active
    if active and active.mode == "EDIT":  # where rigs hold their rest pose, and meshes read empty
        bpy.ops.object.mode_set(mode="OBJECT")
        overrides.callback(bpy.ops.object.mode_set, mode="EDIT")
    for layer in scene.view_layers:
        for obj in layer.objects.selected:
            overrides.callback(obj.select_set, True, view_layer=layer)
        overrides.callback(layer.update)  # an object still marked hidden cannot be selected
    overrides.preserve_playhead(scene)


def show_as_rendered(overrides: Overrides, view_layer: Any, objects: set[Any]) -> None:
    """Show these objects in the viewport, with their render modifiers."""
    for layer in _included_layers(view_layer.layer_collection):
        if layer != view_layer.layer_collection and objects & set(layer.collection.all_objects):
            overrides.set(layer, "hide_viewport", False)
            overrides.set(layer.collection, "hide_viewport", False)
    for instanced in {obj.instance_collection for obj in objects if obj.instance_collection}:
        for collection in (instanced, *instanced.children_recursive):
            if collection == instanced or not collection.hide_render:
                overrides.set(collection, "hide_viewport", False)
    in_layer = set(view_layer.objects)
    for obj in objects:
        if curves := curves_on(obj, "hide_viewport"):
            overrides.preserve(obj, "hide_viewport")
            for curve in curves:
                overrides.set(curve, "mute", True)
        overrides.set(obj, "hide_viewport", False)
        if obj in in_layer and obj.hide_get(view_layer=view_layer):
            obj.hide_set(False, view_layer=view_layer)
            overrides.callback(obj.hide_set, True, view_layer=view_layer)
        for modifier in obj.modifiers:
            if modifier.type not in SMOOTHING_MODIFIERS:
                overrides.set(modifier, "show_viewport", modifier.show_render)
        for system in obj.particle_systems:
            if system.settings.render_type in {"OBJECT", "COLLECTION"}:
                overrides.set(system.settings, "display_method", "RENDER")
                overrides.set(system.settings, "display_percentage", 100)
                if system.settings.child_type != "NONE":
                    children = system.settings.rendered_child_count
                    overrides.set(system.settings, "child_percent", children)
        if obj.is_instancer or obj.particle_systems:
            shown = obj.show_instancer_for_render or obj.show_instancer_for_viewport
            overrides.set(obj, "show_instancer_for_viewport", shown)


def _included_layers(layer: Any) -> Iterator[Any]:
    if not layer.exclude:
        yield layer
        for child in layer.children:
            yield from _included_layers(child)
