"""Makes the shots' cameras, and swaps them into the edit in place of older ones."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import bpy
import numpy as np

from ...director.shots.plan.notes import with_screen_place
from ...maths.keyframes import BezierKeys
from ...maths.projection import euler_of_angles
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import CameraPath, Shot
from ...model.view import LooseCamera
from ..compat import use_legacy_noise
from ..fcurves import curves_of, new_curve
from ..read.camera_dependents import find_dependents, served_cameras
from ..records import camera_edits, film
from ..records.baselines import Baselines, make_baselines
from ..records.camera_edits import GENERATED_KEY, NAME_SUFFIXES, OBJECT_PART, camera_parts
from ..records.film import FilmRecord, camera_state
from ..records.keep_aside import keep_aside, kept_aside_warnings
from ..records.merge import merge_blocks
from ..records.ownership import unparent
from ..snapshot import assign
from .guides import chosen_guides, set_guides

MAX_CLIP_START_M = 0.1
CLIP_CLEARANCE_FRACTION = 0.7  # how much of the clearance the near plane may reach
NOISE_PHASE_PER_SEED = 7
EULER_ERROR_RADIANS = 5e-4
TRANSFORM_GROUP = "Object Transforms"
COLLECTION = "AutoDirector"
# A new take has to film what was solved, so the artist's changes to these go aside.
FRAMING_PATHS = re.compile(
    r"(location|rotation_|scale|delta_|parent|matrix_parent|constraints|rigid_body|hide_render"
    r"|data$|type$|lens$|sensor_|shift_|clip_|animation_data|curves|use_frame_range|use_cyclic)"
)


def make_camera(name: str, path: CameraPath, world: SceneModel, settings: Settings) -> Any:
    """An ordinary camera, with few Bezier keys and Noise modifiers for shake, in no scene yet."""
    data = _make_camera_data(name, path, world, settings)
    camera: Any = bpy.data.objects.new(name, data)
    units, speed = world.units_per_metre, world.stretch.speed
    for axis in range(3):
        curve = new_curve(camera, "location", axis, TRANSFORM_GROUP)
        _write_keys(curve, path.location, axis, speed, scale=units)
    tilt, roll, pan = (new_curve(camera, "rotation_euler", n, TRANSFORM_GROUP) for n in range(3))
    if path.aim.values[:, 2:].any():
        turns = _rolled_keys(path.aim)
        for axis, curve in enumerate((tilt, roll, pan)):
            _write_keys(curve, turns, axis, speed)
    else:
        level = BezierKeys(path.aim.frames[[0, -1]], np.zeros((2, 1)), np.zeros((2, 1)))
        _write_keys(tilt, path.aim, 1, speed, offset=math.pi / 2)
        _write_keys(roll, level, 0, speed)
        _write_keys(pan, path.aim, 0, speed, offset=-math.pi / 2)
    for number, curve in enumerate((tilt, pan) if path.shake else ()):
        noise: Any = curve.modifiers.new("NOISE")
        noise.scale = camera_edits.SHAKE_PERIOD_S * world.rate * speed
        noise.strength = 2 * path.shake
        phase = settings.seed * NOISE_PHASE_PER_SEED + number * camera_edits.NOISE_PHASE_STEP
        noise.phase = phase % camera_edits.NOISE_PHASES + 1
        use_legacy_noise(noise)
    for curve in curves_of(camera):  # so that it stands in place before the next frame change
        getattr(camera, curve.data_path)[curve.array_index] = curve.keyframe_points[0].co.y
    for block in filter(None, (camera.animation_data.action, data.animation_data.action, data)):
        block[GENERATED_KEY] = True
    return camera


def loose_camera(
    path: CameraPath, frame: int, world: SceneModel, settings: Settings
) -> LooseCamera:
    """What `make_camera` would show on one frame, but for its shake."""
    frames, units = np.array([frame]), world.units_per_metre
    yaw_pitch_roll = np.append(path.aim.at(frames)[0], 0)[:3]  # a level path has no roll
    location, euler = path.location.at(frames)[0] * units, euler_of_angles(yaw_pitch_roll[None])[0]
    lens_mm = float(path.optics.at(frames)[0, 0] if path.optics else path.lens_mm)
    clip = _clip_range(path, units, settings)
    return LooseCamera(
        tuple(location.tolist()), tuple(euler.tolist()), lens_mm, settings.sensor_mm, clip
    )


def _clip_range(path: CameraPath, units: float, settings: Settings) -> tuple[float, float]:
    """The near plane's corners stay within the clearance, however wide the lens."""
    corner = math.hypot(1, settings.sensor_mm / 2 / path.lens_mm * math.sqrt(2))
    near_m = min(MAX_CLIP_START_M, CLIP_CLEARANCE_FRACTION * settings.clearance_m / corner)
    return float(near_m * units), float(path.far * units)


def _rolled_keys(aim: BezierKeys) -> BezierKeys:
    """XYZ angles, with more keys where a tilt or a roll makes them change unevenly."""
    frames = np.arange(aim.frames[0], aim.frames[-1] + 1)
    exact, keys = euler_of_angles(aim.at(frames)), aim.mapped(euler_of_angles)
    while (errors := np.abs(keys.at(frames) - exact).max(axis=1)).max() > EULER_ERROR_RADIANS:
        keys = aim.mapped(euler_of_angles, np.union1d(keys.frames, frames[errors.argmax()]))
    return keys


def _make_camera_data(name: str, path: CameraPath, world: SceneModel, settings: Settings) -> Any:
    """The lens, clipping and depth of field, with keys on whatever changes."""
    units, speed = world.units_per_metre, world.stretch.speed
    data: Any = bpy.data.cameras.new(name)
    data.lens, data.sensor_width = path.lens_mm, settings.sensor_mm
    data.display_size = camera_edits.GIZMO_MM / path.lens_mm * units
    data.passepartout_alpha = camera_edits.PASSEPARTOUT_ALPHA
    data.clip_start, data.clip_end = _clip_range(path, units, settings)
    data.dof.use_dof = settings.depth_of_field or path.soft
    data.dof.aperture_fstop = path.fstop / units  # renderers take the aperture to be in scene units
    data.dof.focus_distance = float(path.focus.values[0, 0]) * units
    if np.ptp(path.focus.values):
        _write_keys(new_curve(data, "dof.focus_distance"), path.focus, 0, speed, scale=units)
    optics = (("lens", 1), ("dof.aperture_fstop", 1 / units))
    for channel, (data_path, scale) in enumerate(optics):
        if path.optics and np.ptp(path.optics.values[:, channel]):
            _write_keys(new_curve(data, data_path), path.optics, channel, speed, scale=scale)
    if lens_action := data.animation_data_create().action:
        lens_action.name = f"{name}Focus"
    return data


def _remove_unused_camera_data() -> None:
    """Remove the data and actions of our cameras that are gone."""
    blocks: Any
    for blocks in (bpy.data.cameras, bpy.data.actions):
        for block in [block for block in blocks if GENERATED_KEY in block and not block.users]:
            blocks.remove(block)


def _write_keys(
    curve: Any, keys: BezierKeys, channel: int, speed: float, scale: float = 1, offset: float = 0
) -> None:
    """Key one channel. `keys` are on scene frames, which `speed` turns into animation time."""
    values, slopes = keys.values[:, channel] * scale + offset, keys.slopes[:, channel] * scale
    thirds = np.pad(np.diff(keys.frames), 1, "edge") / 3
    points = curve.keyframe_points
    points.add(len(values))
    for point in points:
        point.interpolation = "BEZIER"
        point.handle_left_type = point.handle_right_type = "ALIGNED"
    for name, reach in (("co", 0), ("handle_left", -thirds[:-1]), ("handle_right", thirds[1:])):
        times = (keys.frames + reach) * speed
        points.foreach_set(name, np.c_[times, values + reach * slopes].ravel())
    curve.update()


@dataclass(frozen=True)
class _NewCamera:
    camera: Any
    cut: int | None  # the frame of its marker
    pin: str


class CameraSwap:
    """Takes the `gone` cameras and their markers out of the edit. `commit` puts new ones in."""

    def __init__(
        self, scene: Any, record: FilmRecord, gone: set[Any], keep_edits: bool = True
    ) -> None:
        self.scene, self.record, self.made = scene, record, dict[str, _NewCamera]()
        others = [other for other in bpy.data.scenes if other != scene]
        ours = [each for each in gone if not any(other in each.users_scene for other in others)]
        here = [each for each in ours if keep_edits and scene in each.users_scene]
        carriers = find_dependents(scene, record, served_cameras(scene, record)).carriers
        # A sky dome that goes with the camera is not part of the set, yet must not be clipped.
        self.carried_clip_end = max((camera.data.clip_end for camera in carriers), default=0)
        self.replaced = {camera.name: camera for camera in ours}
        for camera in here:  # so that it can be given lens keys, which 0.1.0 did not allow for
            camera.data.animation_data_create()
        self.stored = {camera.name: film.stored_baselines(scene, record, camera) for camera in here}
        self.edited = {camera for camera in here if film.has_edits(scene, record, camera)}
        for marker in film.orphan_markers(scene, record):
            scene.timeline_markers.remove(marker)
        for marker in [marker for marker in scene.timeline_markers if marker.camera in gone]:
            film.remove_marker(scene, record, marker, keep_edits)
        record.cuts &= {(m.name, m.frame) for m in scene.timeline_markers if m.camera}
        _leave_shared_collection(scene, record, others)
        for camera in gone:
            del record.cameras[camera]
            record.baselines.pop(camera, None)

    def add(
        self,
        pattern: str,
        number: int,
        shot: Shot,
        world: SceneModel,
        settings: Settings,
        marked: bool = True,
        pin: str = "",
    ) -> Shot:
        """Make the shot's camera, named as in the shot or by `pattern` with a free number.

        Returns the shot with that name. Only a `marked` camera gets a marker.
        """
        assert shot.path
        before, digits, after = re.split("(#+)(?!.*#)", pattern, maxsplit=1)
        numbered = (f"{before}{value:0{len(digits)}}{after}" for value in count(number))
        name = next(filter(self._is_free, chain([shot.camera], numbered)))
        camera = make_camera(name, shot.path, world, settings)
        camera.data.clip_end = max(camera.data.clip_end, self.carried_clip_end)
        set_guides(camera, chosen_guides(self.scene))
        name = name if name in self.replaced else camera.name  # Blender shortens a long one
        cut = world.stretch.marker(shot.start) if marked else None
        self.made[name] = _NewCamera(camera, cut, pin)
        return replace(with_screen_place(shot, world, settings), camera=name, kept=bool(pin))

    def commit(self) -> list[str]:
        """Merge each new camera into the old one of its name. Warns of edits kept aside."""
        scene, record, kept = self.scene, self.record, []
        old: Baselines = {}
        new: Baselines = {}
        for name, camera in self.replaced.items():
            if name in self.made and name in self.stored:
                old |= _in_family(name, camera_edits.baselines_by_block(camera, self.stored[name]))
            elif camera in self.edited:
                kept.append(_hand_to_artist(keep_aside(scene, camera, name)))
            else:
                unparent(camera.children)
                bpy.data.objects.remove(camera)
        _remove_unused_camera_data()
        for name, made in self.made.items():
            parts = camera_parts(made.camera)
            names = {block: name + NAME_SUFFIXES[key] for key, block in parts.items()}
            new |= _in_family(name, make_baselines(names, keys={b: k for k, b in parts.items()}))
        follow = [made.camera for made in self.made.values()]
        merged = merge_blocks([scene], old, new, follow, (), _affects_framing, self._copy_aside)
        _remove_unused_camera_data()
        baselines = merged.apply_names()
        cameras = dict(zip(merged.followed, self.made.values(), strict=True))
        record.cameras |= dict.fromkeys(cameras, "")
        _link_to_collection(scene, record)
        for camera, made in cameras.items():
            parts = camera_parts(camera)
            record.baselines[camera] = {key: baselines[block] for key, block in parts.items()}
            if made.cut is not None:
                marker = record.unbound.pop(made.cut, None)
                (marker or scene.timeline_markers.new(camera.name, frame=made.cut)).camera = camera
        record.forget_users()
        for camera, made in cameras.items():
            record.cameras[camera] = f"{camera_state(scene, record, camera)} {made.pin}".rstrip()
        return kept_aside_warnings([*kept, *merged.kept])

    def _is_free(self, name: str) -> bool:
        taken = name in self.made or (name in bpy.data.objects and name not in self.replaced)
        return bool(name) and not taken

    def _copy_aside(self, blocks: list[Any]) -> list[Any]:
        """Keep aside a whole copy of each camera that these blocks are parts of."""
        copies = []
        for camera in (self.replaced[name] for name in self.made if name in self.stored):
            if set(camera_parts(camera).values()) & set(blocks):
                copies.append(keep_aside(self.scene, copy := camera.copy(), camera.name))
                copy.data = camera.data.copy()
                for owner in (copy, copy.data):
                    if (animation := owner.animation_data) and animation.action:
                        assign(owner, {"animation_data.action": animation.action.copy()})
                _hand_to_artist(copy)
        return copies


def _in_family(name: str, baselines: Baselines) -> Baselines:
    return {block: replace(baseline, family=name) for block, baseline in baselines.items()}


def _affects_framing(block: Any, path: str) -> bool:
    return bool(FRAMING_PATHS.match(path))


def _hand_to_artist(camera: Any) -> Any:
    """Unmark the camera's parts as generated, and rename them to free their names."""
    for key, block in camera_parts(camera).items():
        if key != OBJECT_PART and block.users == 1:
            del block[GENERATED_KEY]
            block.name = camera.name + NAME_SUFFIXES[key]
    return camera


def _leave_shared_collection(scene: Any, record: FilmRecord, others: list[Any]) -> None:
    """Stop using the cameras' collection if another scene, which must not change, has it too."""
    if not (collection := record.collection):
        return
    shared = any(collection in other.collection.children_recursive for other in others)
    if shared and collection.name in scene.collection.children:
        scene.collection.children.unlink(collection)
        for obj in set(collection.objects) - record.cameras.keys() - set(scene.objects):
            scene.collection.objects.link(obj)
    if shared or collection not in scene.collection.children_recursive:
        record.collection = None


def _link_to_collection(scene: Any, record: FilmRecord) -> None:
    """Link the cameras that are not yet in the scene into its AutoDirector collection."""
    unlinked = [camera for camera in record.cameras if scene not in camera.users_scene]
    if unlinked and record.collection is None:
        record.collection = bpy.data.collections.new(COLLECTION)
        scene.collection.children.link(record.collection)
    for camera in unlinked:
        record.collection.objects.link(camera)
