"""Tells from a scene's data, without playing it, which objects may move or change shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy

from ..compat import action_curves, node_modifier_inputs
from ..fcurves import curves_of

# These change with time even if nothing is keyed.
SELF_ANIMATING_MODIFIERS = {
    *("BUILD", "CLOTH", "EXPLODE", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "PARTICLE_INSTANCE"),
    *("SOFT_BODY", "WAVE", "GREASE_PENCIL_BUILD", "GREASE_PENCIL_NOISE", "GREASE_PENCIL_TIME"),
}
SHAPELESS_MODIFIERS = {
    *("COLLISION", "DATA_TRANSFER", "NORMAL_EDIT", "PARTICLE_SYSTEM", "UV_PROJECT", "UV_WARP"),
    *("WEIGHTED_NORMAL", "GREASE_PENCIL_COLOR", "GREASE_PENCIL_TEXTURE", "GREASE_PENCIL_TINT"),
}
CLOCK_NODES = {"GeometryNodeInputSceneTime", "GeometryNodeSimulationOutput", "GeometryNodeBake"}
CURVE_TARGETS = ("bevel_object", "taper_object", "follow_curve")
VISIBLE_PARTICLES = {"OBJECT", "COLLECTION", "HALO"}


def is_keyed(block: Any) -> bool:
    """Whether a data-block has an action, NLA tracks or drivers."""
    animation = getattr(block, "animation_data", None)
    return bool(animation and (animation.action or animation.nla_tracks or animation.drivers))


def animated_curves(block: Any) -> list[Any]:
    """The F-curves of a data-block's action, NLA strips and drivers."""
    if not is_keyed(block):
        return []
    animation = block.animation_data
    actions = {strip.action for track in animation.nla_tracks for strip in track.strips} - {None}
    in_strips = (curve for action in actions for curve in action_curves(action))
    return [*curves_of(block), *in_strips, *animation.drivers]


def may_move(obj: Any) -> bool:
    """Whether animation, a constraint, physics or a parent could move the object."""
    return bool(
        is_keyed(obj)
        or obj.constraints
        or obj.rigid_body
        or (obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE"))
        or (obj.parent and may_move(obj.parent))
    )


def rig_of(obj: Any) -> Any:
    """The armature that deforms a mesh, if any."""
    if obj.type != "MESH":
        return None
    if obj.parent and obj.parent_type == "ARMATURE":
        return obj.parent
    armatures = (m for m in obj.modifiers if m.type == "ARMATURE" and m.show_render and m.object)
    return next((m.object for m in armatures if _deforms(m, obj)), None)


def _deforms(modifier: Any, obj: Any) -> bool:
    bones = (modifier.object.data.bones.get(group.name) for group in obj.vertex_groups)
    return modifier.use_bone_envelopes or any(bone and bone.use_deform for bone in bones)


def spray_systems(obj: Any) -> list[Any]:
    """The object's particle systems that emit over time, and are there to be seen."""
    if not obj.particle_systems:
        return []
    explodes = any(modifier.type == "EXPLODE" for modifier in obj.modifiers)
    systems = (
        m.particle_system for m in obj.modifiers if m.type == "PARTICLE_SYSTEM" and m.show_render
    )
    shown = VISIBLE_PARTICLES - {"HALO"} if explodes else VISIBLE_PARTICLES
    return [s for s in systems if s.settings.type != "HAIR" and s.settings.render_type in shown]


def nested_trees(tree: Any) -> list[Any]:
    """A node tree and the groups that it uses, at any depth."""
    found = [tree] if tree else []
    for each in found:
        groups = dict.fromkeys(getattr(node, "node_tree", None) for node in each.nodes)
        found += [group for group in groups if group and group not in found]
    return found


class ShapeChanges:
    """Which objects may change shape. It errs toward yes, since playing them settles it."""

    def __init__(self) -> None:
        self._objects: dict[Any, bool] = {}
        self._trees: dict[Any, tuple[bool, list[Any]]] = {}

    def may_change(self, obj: Any) -> bool:
        if obj not in self._objects:
            self._objects[obj] = False  # objects may depend on each other
            self._objects[obj] = self._skin_changes(obj) if rig_of(obj) else self._changes(obj)
        return self._objects[obj]

    def inputs(self, obj: Any) -> set[Any]:
        """The objects that its shape is made from, at any depth."""
        found, fresh = set[Any](), {obj}
        while fresh := {target for each in fresh for target in self._targets(each)} - found:
            found |= fresh
        return found

    def _skin_changes(self, obj: Any) -> bool:
        """Bones tell where a skin is well enough, whatever its shape keys and correctives do."""
        return any(map(self._runs_by_itself, _shaping_modifiers(obj)))

    def _changes(self, obj: Any) -> bool:
        modifiers = _shaping_modifiers(obj)
        if modifiers:
            paths = tuple(modifier.path_from_id() for modifier in modifiers)
            if any(curve.data_path.startswith(paths) for curve in animated_curves(obj)):
                return True
        if _data_changes(obj) or any(map(self._runs_by_itself, modifiers)):
            return True
        if any(is_keyed(getattr(modifier, "texture", None)) for modifier in modifiers):
            return True
        targets = [each for each in self._targets(obj) if each.type != "CAMERA"]
        in_world = any(getattr(m, "texture_coords", "") == "GLOBAL" for m in modifiers)
        if (targets or in_world) and may_move(obj):
            return True
        return any(may_move(each) or rig_of(each) or self.may_change(each) for each in targets)

    def _runs_by_itself(self, modifier: Any) -> bool:
        if modifier.type == "NODES":
            return self._read_tree(modifier.node_group)[0]
        if modifier.type == "FLUID":
            domain = modifier.fluid_type == "DOMAIN" and modifier.domain_settings
            return bool(domain and domain.domain_type == "LIQUID")
        if modifier.type == "DYNAMIC_PAINT":
            surfaces = modifier.canvas_settings.canvas_surfaces if modifier.canvas_settings else ()
            return any(surface.surface_type in {"DISPLACE", "WAVE"} for surface in surfaces)
        return modifier.type in SELF_ANIMATING_MODIFIERS

    def _read_tree(self, tree: Any) -> tuple[bool, list[Any]]:
        """Whether a node tree depends on time, and the data-blocks that its nodes name."""
        if tree not in self._trees:
            trees = nested_trees(tree)
            nodes = [node for each in trees for node in each.nodes if not node.mute]
            used = (node for node in nodes if any(each.is_linked for each in node.outputs))
            timed = any(map(is_keyed, trees)) or any(n.bl_idname in CLOCK_NODES for n in used)
            sockets = (s for n in nodes for s in n.inputs if s.type in {"OBJECT", "COLLECTION"})
            named = [socket.default_value for socket in sockets]
            named += [getattr(n, key, None) for n in nodes for key in ("object", "collection")]
            self._trees[tree] = timed, named
        return self._trees[tree]

    def _targets(self, obj: Any) -> Iterator[Any]:
        named = [getattr(obj.data, name, None) for name in CURVE_TARGETS]
        for modifier in _shaping_modifiers(obj):
            if modifier.type == "NODES":
                named += [*self._read_tree(modifier.node_group)[1], *node_modifier_inputs(modifier)]
            else:
                pointers = (p for p in modifier.bl_rna.properties if p.type == "POINTER")
                named += [getattr(modifier, pointer.identifier) for pointer in pointers]
        if obj.instance_type in {"VERTS", "FACES"}:
            named += obj.children
        if obj.type == "META":  # the first of a family has the surface of them all
            named += [each for each in bpy.data.objects if each.type == "META"]
        if obj.type == "GREASEPENCIL":
            named += [layer.parent for layer in obj.data.layers]
        for block in named:
            if isinstance(block, bpy.types.Collection):
                yield from block.all_objects
            elif isinstance(block, bpy.types.Object) and block != obj:
                yield block


def _shaping_modifiers(obj: Any) -> list[Any]:
    found = [modifier for modifier in obj.modifiers if modifier.type not in SHAPELESS_MODIFIERS]
    if all(modifier.show_render for modifier in found):
        return found
    keyed = {curve.data_path for curve in animated_curves(obj)}
    return [m for m in found if m.show_render or m.path_from_id("show_render") in keyed]


def _data_changes(obj: Any) -> bool:
    data, handlers = obj.data, bpy.app.handlers
    if obj.type in {"ARMATURE", "CAMERA", "LIGHT", "SPEAKER"}:
        return False
    if obj.type == "GREASEPENCIL":
        keys = [[frame.frame_number for frame in layer.frames] for layer in data.layers]
        first = min((scene.frame_start for scene in obj.users_scene), default=1)
        if any(len(numbers) > 1 or max(numbers, default=first) > first for numbers in keys):
            return True
    if obj.type == "FONT" and (handlers.frame_change_pre or handlers.frame_change_post):
        return True  # the usual way to make a counter
    return is_keyed(getattr(data, "shape_keys", None)) or any(
        curve.data_path != "eval_time" for curve in animated_curves(data)
    )
