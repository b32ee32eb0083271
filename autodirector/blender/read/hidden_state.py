"""What can change a scene's motion without showing in its data: scripts, caches and bindings."""

from __future__ import annotations

import builtins
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ..compat import system_properties
from ..paths import modifiers_of_type

# The modes in which the data is up to date. Edit Mode is left while a scene is read.
SETTLED_MODES = {"OBJECT", "POSE", "WEIGHT_PAINT", "VERTEX_PAINT", "TEXTURE_PAINT"}
PURE_FUNCTIONS = {name: getattr(builtins, name) for name in ("abs", "min", "max", "round", "int")}
PURE_FUNCTIONS |= {name: each for name, each in vars(math).items() if not name.startswith("_")}
# What a driver may read of a scene: not its camera, its markers or our records.
SCENE_PATHS = re.compile(r'frame_|render\.|unit_settings\.|gravity|\["(?!autodirector)')
BOUND_MODIFIERS = ("SURFACE_DEFORM", "MESH_DEFORM", "LAPLACIANDEFORM", "CORRECTIVE_SMOOTH")
STEPPED_PHYSICS = {"NEWTON", "BOIDS", "FLUID"}


def has_unsettled_simulations() -> bool:
    """Whether one plays from a cache that may hold anything. Unbaked rigid bodies are run anew."""
    if any(each.bakes for each in modifiers_of_type("NODES")):
        return True
    if any(modifiers_of_type("FLUID", "DYNAMIC_PAINT")):
        return True
    for scene in bpy.data.scenes:
        cache: Any = scene.rigidbody_world and scene.rigidbody_world.point_cache
        if cache and not cache.is_baked and (cache.use_disk_cache or scene.library):
            return True
    return not all(cache.is_baked for _, cache in simulating_modifiers())


def simulating_modifiers() -> Iterator[tuple[Any, Any]]:
    """Those of cloth, soft bodies and particles that are stepped, each with its point cache."""
    yield from ((each, each.point_cache) for each in modifiers_of_type("CLOTH", "SOFT_BODY"))
    for modifier in modifiers_of_type("PARTICLE_SYSTEM"):
        settings = (system := modifier.particle_system).settings
        is_hair = settings.type == "HAIR"
        if system.use_hair_dynamics if is_hair else settings.physics_type in STEPPED_PHYSICS:
            yield modifier, system.point_cache


def modifiers_with_hidden_data() -> Iterator[Any]:
    """Those with a binding or a sculpt, which Python can see only in their result."""
    for modifier in modifiers_of_type(*BOUND_MODIFIERS):
        if getattr(modifier, "is_bound", False) or getattr(modifier, "is_bind", False):
            yield modifier
    yield from modifiers_of_type("MULTIRES")


def _is_unseen_driver(driver: Any) -> bool:
    for variable in driver.variables:
        for target in variable.targets:
            if variable.type == "CONTEXT_PROP" or isinstance(target.id, bpy.types.Scene):
                if not SCENE_PATHS.match(target.data_path):
                    return True
            elif variable.type == "SINGLE_PROP" and _reads_script(target):
                return True
    return driver.type == "SCRIPTED" and not (driver.is_simple_expression or _is_maths(driver))


def _reads_script(target: Any) -> bool:
    """Whether it reads a property that a script registered, and that has no stored value."""
    owner, _, name = target.data_path.rpartition(".")
    try:
        struct = target.id.path_resolve(owner) if owner else target.id
        return bool(struct.bl_rna.properties[name].is_runtime) and not _is_stored(struct, name)
    except (AttributeError, KeyError, ValueError):
        return False


def _is_stored(struct: Any, name: str) -> bool:
    return name in struct or name in system_properties(struct)


def _is_maths(driver: Any) -> bool:
    """Whether its expression uses only its variables, the frame, and Python's own mathematics."""
    try:
        code = compile(driver.expression.strip() or "0", "", "eval")
    except (SyntaxError, ValueError):
        return False
    if any(isinstance(each, type(code)) for each in code.co_consts):  # it has names of its own
        return False
    names = set(code.co_names) - {"frame", *(each.name for each in driver.variables)}
    space = bpy.app.driver_namespace
    return all(
        name in PURE_FUNCTIONS and space.get(name, PURE_FUNCTIONS[name]) is PURE_FUNCTIONS[name]
        for name in names
    )


def _is_unseen_object(obj: Any) -> bool:
    # Python cannot read the weights of a drawing.
    return obj.mode not in SETTLED_MODES or bool(obj.type == "GREASEPENCIL" and obj.vertex_groups)


def _always(_: Any) -> bool:
    return True


# By type, whether a struct takes in something that no fingerprint shows.
UNSEEN_INPUTS: dict[str, Callable[[Any], Any]] = {
    "Driver": _is_unseen_driver,
    "Object": _is_unseen_object,
    "ParticleSystem": lambda system: system.is_edited,  # combed hair
    "GeometryNode": lambda node: node.bl_idname.startswith("GeometryNodeImport"),
    # Blender holds these files open, and reads a new one only when it is told to.
    "CacheFile": _always,
    "Volume": _always,
    # These go by whichever camera is filming.
    "GeometryNodeInputActiveCamera": _always,
    "GreasePencilLineartModifier": _always,
    "FollowTrackConstraint": lambda constraint: not constraint.camera,
    "ObjectSolverConstraint": lambda constraint: not constraint.camera,
}
