"""Finds what in a scene depends on some cameras, and which stand-in should serve each link."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array, transform
from ..fcurves import curves_of
from ..records.film import FilmRecord
from ..records.ownership import dependents, invert_user_map
from ..records.stand_ins import (
    BACKDROP,
    CHANNELS,
    LENS,
    MOUNT,
    OVERLAY,
    STAND_IN_KEY,
    TRACKER_KEY,
    all_stand_ins,
    camera_of,
)
from .camera_links import CameraLink, links_of
from .own_cameras import own_shots

BACKDROP_DEPTH_M = 3  # what hangs further from the lens than this is meant to be behind the action
UNSEEN_TYPES = {"CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER", "EMPTY", "ARMATURE", "LATTICE"}


@dataclass(frozen=True, eq=False)
class Dependent:
    link: CameraLink
    camera: Any  # which it points at, or whose stand-in it does
    role: str  # or "" if it has to stay with that camera


@dataclass
class Dependents:
    links: list[Dependent] = field(default_factory=list)
    carried: set[Any] = field(default_factory=set)  # the objects that go wherever a camera goes
    carriers: set[Any] = field(default_factory=set)  # the cameras that they go with
    # By camera and role, how far in front of the lens each corner of them is, in scene units.
    depths: dict[tuple[Any, str], list[float]] = field(default_factory=dict)


def served_cameras(scene: Any, record: FilmRecord) -> set[Any]:
    """The artist's cameras that ours take over from."""
    cameras = {shot.camera for shot in own_shots(scene, record)} | {record.previous_camera}
    cameras |= set(map(camera_of, all_stand_ins()))
    return {each for each in cameras if each and each.type == "CAMERA"} - record.cameras.keys()


def find_dependents(
    scene: Any, record: FilmRecord, cameras: set[Any], actors: Collection[str] = ()
) -> Dependents:
    """What depends on these cameras. Whatever is named among `actors` is not taken along."""
    if not cameras:
        return Dependents()
    stand_ins = {each: camera_of(each) for each in all_stand_ins() if camera_of(each) in cameras}
    meant = {camera: camera for camera in sorted(cameras, key=lambda c: c.name_full)} | stand_ins
    meant |= {obj.data: camera for obj, camera in meant.items() if obj.data}
    users = bpy.data.user_map(subset=list(meant))
    blocks = dependents(set().union(*users.values())) - meant.keys()
    if not (blocks := {block for block in blocks if not _is_generated(block)}):
        return Dependents()
    uses = invert_user_map(bpy.data.user_map())
    here = _all_used([scene, *_backgrounds(scene)], uses, lambda block: block.id_type != "SCENE")
    links = [
        (link, meant[link.target])
        for block in sorted(blocks & here, key=lambda each: (each.id_type, each.name_full))
        for link in links_of(block)
        if link.target in meant
    ]
    filming = {*cameras, *record.cameras, *(m.camera for m in scene.timeline_markers if m.camera)}
    rigging = _all_used(filming, uses, lambda block: bool(dependents([block])))
    return _assign_roles(scene, links, rigging, actors)


def _is_generated(block: Any) -> bool:
    return STAND_IN_KEY in block or TRACKER_KEY in block


def _backgrounds(scene: Any) -> list[Any]:
    return [behind, *_backgrounds(behind)] if (behind := scene.background_set) else []


def _all_used(
    roots: Iterable[Any], uses: Mapping[Any, set[Any]], passes: Callable[[Any], bool]
) -> set[Any]:
    """The blocks and all that they use, as far as that `passes` and is no stand-in."""
    found = fresh = set(roots)
    while fresh:
        used = {block for user in fresh for block in uses[user]} - found
        fresh = {block for block in used if passes(block) and not _is_generated(block)}
        found = found | fresh
    return found


def _assign_roles(
    scene: Any, links: list[tuple[CameraLink, Any]], rigging: set[Any], actors: Collection[str]
) -> Dependents:
    """`rigging` is all that the cameras depend on, which must not depend on them in turn."""
    found, children = Dependents(), defaultdict(list)
    for obj in bpy.data.objects:
        children[obj.parent].append(obj)
    roles: dict[CameraLink, str] = {}
    hanging: dict[Any, str] = {}  # the role by which each object hangs from a camera
    for link, camera in links:
        rigged = link.block in rigging and not _is_free_bone(link, rigging, children)
        is_camera = getattr(link.block, "type", "") == "CAMERA"
        reads_rig = link.role == CHANNELS and camera.parent  # those values are not the world's
        roles[link] = "" if rigged or is_camera or reads_rig else link.role
        if not roles[link] or (offset := _carrying_offset(link)) is None:
            continue
        members = _with_descendants(link.block, offset, children)
        if any(obj.name in actors or _affects_physics(obj) for obj in members):
            roles[link] = ""
            continue
        found.carried |= members.keys()
        found.carriers.add(camera)
        if link.name == "parent" or link.holder.type == "CHILD_OF":
            depths = _depths(members) * abs(camera.scale.z)
            roles[link] = _hanging_role(members, depths * scene.unit_settings.scale_length)
            found.depths.setdefault((camera, roles[link]), []).extend(depths.tolist())
            hanging |= dict.fromkeys(members, roles[link])
    for link, camera in links:
        role, hangs = roles[link], hanging.get(link.block, "")
        if role and link.projects:
            role = (hangs and role) if role == LENS else _role_of_wearers(link.block, hanging)
        elif role == LENS and hangs in (OVERLAY, BACKDROP):  # it is fitted to our lens already
            role = ""
        found.links.append(Dependent(link, camera, role))
    return found


def _is_free_bone(link: CameraLink, rigging: set[Any], children: Mapping[Any, list[Any]]) -> bool:
    """Whether it is on a character that a camera follows, but by some other bone: an eye, say."""
    rig = link.block
    if not link.bone or not any(child.type == "MESH" for child in children[rig]):
        return False
    names = set()
    for block in rigging - {rig}:
        if block.id_type == "CAMERA" and block.dof.focus_object == rig:
            names.add(block.dof.focus_subtarget)
        for other in (each for each in links_of(block) if each.target == rig):
            fields = ("parent_bone", "subtarget", "bone_target")
            names |= {getattr(other.holder, each, "") for each in fields}
    bones = rig.pose.bones
    needed = [bones[name] for name in names if name in bones]
    for bone in needed:
        aims = (c for c in bone.constraints if getattr(c, "target", None) == rig)
        sources = {bone.parent, *(bones.get(getattr(aim, "subtarget", "")) for aim in aims)}
        needed += [each for each in sources if each and each not in needed]
    return link.bone not in needed


def _carrying_offset(link: CameraLink) -> Array | None:
    """[4, 4] from the object's own transform to the camera's space, if the link carries it."""
    if link.name == "parent":
        return np.array(link.block.matrix_parent_inverse)
    constraint = link.holder
    if link.bone or link.name != "target" or not isinstance(constraint, bpy.types.Constraint):
        return None
    keyed = (curve.data_path for curve in curves_of(link.block))
    if constraint.mute or constraint.influence < 1 or constraint.path_from_id("influence") in keyed:
        return None
    # A ground or a sea that keeps its own height is still part of the set.
    if constraint.type == "CHILD_OF" and all(
        getattr(constraint, f"use_location_{a}") for a in "xyz"
    ):
        return np.array(link.holder.inverse_matrix)
    copies = constraint.type == "COPY_LOCATION" and all(
        getattr(constraint, f"use_{a}") for a in "xyz"
    )
    return np.eye(4) if copies or constraint.type == "COPY_TRANSFORMS" else None


def _with_descendants(
    obj: Any, offset: Array, children: Mapping[Any, list[Any]]
) -> dict[Any, Array]:
    """Each one's matrix in the camera's space. World matrices are stale on hidden objects."""
    found = {obj: (matrix := offset @ np.array(obj.matrix_basis))}
    for child in children[obj]:
        found |= _with_descendants(child, matrix @ np.array(child.matrix_parent_inverse), children)
    return found


def _affects_physics(obj: Any) -> bool:
    """Whether moving it would change the very action that was filmed."""
    collides = any(modifier.type == "COLLISION" for modifier in obj.modifiers)
    return bool(obj.rigid_body or collides or (obj.field and obj.field.type != "NONE"))


def _depths(members: Mapping[Any, Array]) -> Array:
    """How far in front of the lens the corners of the visible members are."""
    depths = [
        -transform(matrix, np.array(obj.bound_box))[:, 2]
        for obj, matrix in members.items()
        if obj.type not in UNSEEN_TYPES or obj.instance_collection
    ]
    return np.concatenate(depths) if depths else np.zeros(0)


def _hanging_role(members: Iterable[Any], depths_m: Array) -> str:
    if not len(depths_m) or depths_m.min() <= 0 or any(obj.particle_systems for obj in members):
        return MOUNT
    return BACKDROP if depths_m.min() > BACKDROP_DEPTH_M else OVERLAY


def _role_of_wearers(material: Any, hanging: Mapping[Any, str]) -> str:
    """The role by which all the objects with this material hang, or "" if they do not."""
    wearers = (o for o in bpy.data.objects if any(s.material == material for s in o.material_slots))
    roles = {hanging.get(obj, "") for obj in wearers}
    return roles.pop() if len(roles) == 1 else ""
