"""Makes and removes stand-ins and their trackers. No driver here runs an expression."""

from __future__ import annotations

from typing import Any

import bpy

from ...records.ownership import unparent
from ...records.stand_ins import (
    CHANNELS,
    LENS,
    PLACE,
    STAND_IN_KEY,
    STAND_INS_KEY,
    TRACKER_KEY,
    all_stand_in_records,
    all_stand_ins,
    camera_of,
    role_of,
    stand_in_of,
)
from .trackers import LENS_CHANGE, remove_keys

PLAYING = "playing"  # a tracker's property, always 1, which only its own scene has a path to


def stand_in_for(camera: Any, role: str) -> Any:
    """The camera's stand-in for a role. With no tracker playing, it is at that camera."""
    for each in all_stand_ins():
        if (camera_of(each), role_of(each)) == (camera, role):
            if role == CHANNELS:  # in case the one that it reads was removed
                _drive_channels(each, camera)
            return each
    name = f"{camera.name} {role} stand-in"
    stand_in: Any = bpy.data.objects.new(name, _lens_data(camera, name) if role == LENS else None)
    stand_in[STAND_IN_KEY] = {"camera": camera, "role": role}
    if role == CHANNELS:
        _drive_channels(stand_in, camera)
    else:
        stand_in.constraints.new("COPY_TRANSFORMS").target = camera
    if role == LENS:
        # UV Project waits for a projector's transform and not for its lens. So the transform is
        # made to wait for the lens, by a value that the constraint overrides.
        target = _sum_driver(stand_in, "location", 0).variables.new().targets[0]
        target.id, target.data_path = stand_in, "data.lens"
    return stand_in


def new_tracker(scene: Any, stand_in: Any, number: str) -> Any:
    """A tracker that the stand-in copies in any scene whose record has it under this number."""
    name = f"{camera_of(stand_in).name} {role_of(stand_in)} in {scene.name}"
    tracker: Any = bpy.data.objects.new(name, None)
    tracker[TRACKER_KEY] = {"stand_in": stand_in}
    tracker[PLAYING], tracker[LENS_CHANGE] = 1.0, 0.0
    follow = stand_in.constraints.new("COPY_TRANSFORMS")
    follow.name, follow.target = number, tracker
    _read_tracker(_sum_driver(follow, "influence"), number, PLAYING)
    if stand_in.data:
        _read_tracker(stand_in.data.animation_data.drivers[0].driver, number, LENS_CHANGE)
    return tracker


def remove_unlisted_trackers() -> None:
    """Remove the trackers that no scene has, and what their stand-ins hold of them."""
    listed = {each for record in all_stand_in_records() for each in record.trackers.values()}
    for stand_in in all_stand_ins():
        for follow in [each for each in stand_in.constraints[1:] if each.target not in listed]:
            follow.driver_remove("influence")
            if stand_in.data:
                variables = stand_in.data.animation_data.drivers[0].driver.variables
                variables.remove(variables[_variable_name(follow.name)])
            stand_in.constraints.remove(follow)
    for obj in [obj for obj in bpy.data.objects if obj.get(TRACKER_KEY) and not obj.library]:
        if obj not in listed:
            remove_keys(obj)
            bpy.data.objects.remove(obj)


def remove_idle_stand_ins() -> None:
    """Remove the stand-ins that no scene has a tracker for. Their users get the camera back."""
    records = all_stand_in_records()
    busy = {stand_in_of(each) for record in records for each in record.trackers.values()} - {None}
    placed = {camera_of(each) for each in busy if role_of(each) == PLACE}
    for stand_in in all_stand_ins():
        camera, data = camera_of(stand_in), stand_in.data
        if stand_in in busy or (role_of(stand_in) == CHANNELS and camera in placed):
            continue
        for collection in stand_in.users_collection:  # or the camera would join them
            collection.objects.unlink(stand_in)
        if camera:
            stand_in.user_remap(camera)
        else:
            unparent(stand_in.children)
        bpy.data.objects.remove(stand_in)
        if data and camera:
            data.user_remap(camera.data)
    for data in [each for each in bpy.data.cameras if each.get(STAND_IN_KEY) and not each.users]:
        bpy.data.cameras.remove(data)


def _lens_data(camera: Any, name: str) -> Any:
    """Camera data whose lens is the artist's, plus what the trackers will add."""
    data = camera.data.copy()
    data.animation_data_clear()
    data.name, data.dof.focus_object, data.use_fake_user = name, None, False
    data[STAND_IN_KEY] = True
    target = _sum_driver(data, "lens").variables.new().targets[0]
    target.id, target.data_path = camera, "data.lens"
    return data


def _drive_channels(stand_in: Any, camera: Any) -> None:
    """Constraints leave Location and Rotation as they are, so drivers fill them in."""
    stand_in.scale = camera.scale
    for path, channel in (("location", "LOC"), ("rotation_euler", "ROT")):
        for index, axis in enumerate("XYZ"):
            variable = _sum_driver(stand_in, path, index).variables.new()
            variable.type = "TRANSFORMS"
            target = variable.targets[0]
            target.id, target.transform_type = stand_in_for(camera, PLACE), f"{channel}_{axis}"


def _sum_driver(owner: Any, path: str, index: int = -1) -> Any:
    owner.driver_remove(path, index)
    curve = owner.driver_add(path, index)
    curve.keyframe_points.clear()  # 5.x adds two, which would round values near them
    curve.driver.type = "SUM"
    return curve.driver


def _read_tracker(driver: Any, number: str, name: str) -> None:
    """Add the tracker's property to the sum while its scene plays, and else nothing."""
    variable = driver.variables.new()
    variable.name, variable.type = _variable_name(number), "CONTEXT_PROP"
    target = variable.targets[0]
    target.context_property, target.use_fallback_value = "ACTIVE_SCENE", True
    target.data_path = f'["{STAND_INS_KEY}"]["trackers"]["{number}"]["{name}"]'


def _variable_name(number: str) -> str:
    return f"tracker_{number}"
