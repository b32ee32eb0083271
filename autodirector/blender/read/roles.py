"""Finds the objects that render, yet are there to serve another and not to be looked at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from . import render_visibility as visibility
from .animated import ShapeChanges, nested_trees
from .objects import ItemSource

OUTLINE_DISPLAYS = {"WIRE", "BOUNDS"}  # a cutter drawn solid may be a blade that is meant to show


def assign_roles(sources: Sequence[ItemSource], layers: Sequence[Any]) -> None:
    """Set the `role` of holdouts, bone shapes, cutters, and the originals of instances."""
    objects, changes = {source.obj for source in sources}, ShapeChanges()
    helpers = {obj for obj in objects if obj.is_holdout or obj.is_shadow_catcher}
    held_out = [_held_out(layer) for layer in layers]
    if any(held_out):  # one layer's holdout is often another's subject
        shown = (set(layer.objects) - held for layer, held in zip(layers, held_out, strict=True))
        helpers |= set().union(*held_out).difference(*shown)
    originals = set[Any]()
    for obj in objects:
        if obj.pose:
            helpers |= {bone.custom_shape for bone in obj.pose.bones}
        for modifier in obj.modifiers:
            if modifier.type == "BOOLEAN":
                helpers |= {c for c in _cutters(modifier) if c.display_type in OUTLINE_DISPLAYS}
            elif modifier.type == "PARTICLE_SYSTEM":
                originals.update(visibility.particle_objects(modifier.particle_system.settings))
            elif modifier.type == "NODES" and _instances_on_points(modifier.node_group):
                originals |= changes.inputs(obj)
    for source in (source for source in sources if not source.item.is_spray):
        if source.obj in helpers or source.owner in helpers:
            source.item.role = "helper"
        elif source.obj in originals:
            source.item.role = "original"


def _held_out(layer: Any) -> set[Any]:
    """The objects that a view layer has only as holdouts."""

    def within(collection: Any, held: bool) -> Iterator[Any]:
        held = held or collection.holdout
        yield from collection.collection.objects if held else ()
        for child in collection.children:
            yield from within(child, held)

    return set(within(layer.layer_collection, False))


def _cutters(modifier: Any) -> list[Any]:
    if modifier.operand_type == "COLLECTION":
        return list(modifier.collection.all_objects) if modifier.collection else []
    return [modifier.object] if modifier.object else []


def _instances_on_points(tree: Any) -> bool:
    nodes = (node for each in nested_trees(tree) for node in each.nodes)
    return any(node.bl_idname == "GeometryNodeInstanceOnPoints" for node in nodes)
