"""The edit in the scene: what the add-on owns, what it must leave, and writing and clearing it.

The scene points at the cameras that were made for it. So a renamed camera is still known,
and an artist's copy of one is theirs.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise
from typing import Any

import bpy

from ..formats.report import read_plan, write_plan
from ..model.errors import UserError
from ..model.settings import Settings
from ..model.shots import Film, Shot
from ..model.take import Take
from .cameras import fingerprint, make_camera, remove_leftovers
from .choices import read_choices
from .event_markers import add_event_markers, remove_event_markers
from .playing import played_shots
from .sampling import Watch, frame_range
from .sequence import follow_edit, remove_sequence

KEY = "autodirector_film"
COLLECTION = "AutoDirector"
# After a camera's state, either makes Direct keep it. Redoing a range keeps only the first.
LOCKED, REDONE = "locked", "redone"


@dataclass
class Record:
    film: Film | None = None
    cameras: dict[Any, str] = field(default_factory=dict)  # with each one's state when written
    collection: Any = None
    previous_camera: Any = None
    set_aside: list[tuple[str, int, Any]] = field(default_factory=list)  # name, frame, camera
    lent: list[tuple[int, Any]] = field(default_factory=list)  # our markers on the artist's cameras
    # Our markers by name and frame, to know one again when its camera has been deleted.
    cuts: set[tuple[str, int]] = field(default_factory=set)
    sidebar: str = ""  # what was chosen there when the film was directed
    # Fingerprints of edited cameras that were unlocked: free to replace, yet the artist's work.
    handiwork: set[str] = field(default_factory=set)


def read_record(scene: Any) -> Record:
    if (stored := scene.get(KEY)) is None:
        return Record(previous_camera=scene.camera)
    source = f"Scene '{scene.name}', property '{KEY}'"
    try:
        film, states = read_plan(stored["plan"], source)
        cameras = {camera: states[key] for key, camera in stored["cameras"].items() if camera}
        aside = [(r["name"], r["frame"], r.get("camera")) for r in stored["set_aside"].values()]
        lent = [(row["frame"], row.get("camera")) for row in stored.get("lent", {}).values()]
        cuts = {(name, frame) for name, frame in json.loads(stored.get("cuts", "[]"))}
        handiwork = set(json.loads(stored.get("handiwork", "[]")))
    except (TypeError, KeyError, AttributeError, ValueError):
        raise UserError(f"{source}: is damaged. Delete that property.") from None
    collection, previous = stored.get("collection"), stored.get("previous_camera")
    sidebar = stored.get("sidebar", "")
    return Record(film, cameras, collection, previous, aside, lent, cuts, sidebar, handiwork)


def store(scene: Any, record: Record) -> None:
    assert record.film
    bound = [marker for marker in scene.timeline_markers if marker.camera in record.cameras]
    record.cuts = {(marker.name, marker.frame) for marker in (*bound, *_orphans(scene, record))}
    record.handiwork &= {state.split()[0] for state in record.cameras.values()}
    scene[KEY] = {
        "cuts": json.dumps(sorted(record.cuts)),
        "sidebar": record.sidebar,
        "handiwork": json.dumps(sorted(record.handiwork)),
        "plan": write_plan(record.film, {str(i): s for i, s in enumerate(record.cameras.values())}),
        "cameras": {str(number): camera for number, camera in enumerate(record.cameras)},
        "collection": record.collection,
        "previous_camera": record.previous_camera,
        "lent": {
            str(n): {"frame": frame, "camera": camera}
            for n, (frame, camera) in enumerate(record.lent)
        },
        "set_aside": {
            str(number): {"name": name, "frame": frame, "camera": camera}
            for number, (name, frame, camera) in enumerate(record.set_aside)
        },
    }


def _orphans(scene: Any, record: Record) -> list[Any]:
    """Our markers that have lost their cameras. The artist may have a note just like one."""
    markers = scene.timeline_markers
    bound = {marker.name for marker in markers if marker.camera}
    lost = {cut for cut in record.cuts if cut[0] not in bound}
    return list({(m.name, m.frame): m for m in markers if (m.name, m.frame) in lost}.values())


def sidebar_state(scene: Any) -> str:
    choices = read_choices(scene)
    return json.dumps([choices.preset, choices.as_settings(scene), choices.edits], sort_keys=True)


def state_of(scene: Any, camera: Any) -> str:
    frames = sorted(marker.frame for marker in scene.timeline_markers if marker.camera == camera)
    return " ".join(map(str, (fingerprint(camera), *frames)))


def edited_cameras(scene: Any, record: Record) -> set[Any]:
    """Our cameras that the artist has changed or recut. One that only lost its marker is not."""
    present = set(scene.objects)
    return {
        camera
        for camera, written in record.cameras.items()
        if camera in present and state_of(scene, camera) not in (written, written.split()[0])
    }


def cameras_to_keep(scene: Any, settings: Settings) -> list[Watch]:
    """The artist's own shots and those they edited, each up to the next camera marker."""
    record, frames = read_record(scene), frame_range(scene)
    edited = edited_cameras(scene, record)
    playing: dict[int, Any] = {}
    for marker in scene.timeline_markers:  # of two on a frame, the older plays
        if marker.camera and marker.camera.type == "CAMERA" and not marker.camera.hide_render:
            playing.setdefault(marker.frame, marker.camera)
    watches = []
    for start, stop in pairwise([*sorted(playing), frames.stop]):
        camera, span = playing[start], range(max(start, frames.start), min(stop, frames.stop))
        if span and camera in edited:
            watches.append(Watch(camera, span, "Kept, as you edited it"))
        elif span and camera not in record.cameras and settings.own_markers == "keep":
            watches.append(Watch(camera, span, "Your own camera marker"))
    return watches


def write_edit(scene: Any, film: Film, take: Take, settings: Settings) -> Film:
    """Replace the last edit. Returns the film with its cameras' names."""
    record = read_record(scene)
    untouched = _as_made(scene, record)
    strike(scene, record, set(record.cameras) - edited_cameras(scene, record))
    remove_event_markers(scene, record.film)
    if settings.own_markers == "set_aside":
        for marker in list(scene.timeline_markers):
            if marker.camera and marker.camera not in record.cameras:
                set_aside(scene, record, marker)
    house(scene, record)
    record.sidebar, shots = sidebar_state(scene), []
    for number, shot in enumerate(film.shots, 1):
        if shot.path:
            shot = add_shot(scene, record, number * settings.shot_step, shot, take, settings)
        elif made := untouched.get(shot.camera):
            shot = replace(made, start=shot.start, end=shot.end, camera=shot.camera, kept=True)
        shots.append(shot)
    coverage = [
        replace(
            shot, camera=add_camera(record, f"cov{shot.unit}###", 10 * n, shot, take, settings).name
        )
        for n, shot in enumerate(film.coverage, 1)
    ]
    replays = [
        replace(shot, camera=add_camera(record, "rep###", 10 * n, shot, take, settings).name)
        for n, shot in enumerate(film.replays, 1)
    ]
    record.film = replace(
        film, shots=tuple(shots), coverage=tuple(coverage), replays=tuple(replays)
    )
    if settings.event_markers:
        add_event_markers(scene, film)
    muted = follow_edit(scene, record.film, record.cameras)
    record.film = replace(record.film, warnings=(*record.film.warnings, *muted))
    store(scene, record)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)  # the markers pick a camera
    return record.film


def _as_made(scene: Any, record: Record) -> dict[str, Shot]:
    """By camera: the shots that are only locked or recut, and are still as they were made."""
    return {
        played.camera.name: played.planned
        for played in (played_shots(scene, record.film) if record.film and scene.camera else ())
        if played.planned and is_as_made(record, played.camera)
    }


def is_as_made(record: Record, camera: Any) -> bool:
    if camera not in record.cameras:
        return False
    written = record.cameras[camera].split()[0]
    return fingerprint(camera) == written and written not in record.handiwork


def set_aside(scene: Any, record: Record, marker: Any) -> None:
    """Take a marker out of the edit: one of ours for good, and the artist's until Clear."""
    if marker.camera in record.cameras or (marker.frame, marker.camera) in record.lent:
        record.cuts.discard((marker.name, marker.frame))
        scene.timeline_markers.remove(marker)
    else:
        record.set_aside.append((marker.name, marker.frame, marker.camera))
        marker.camera = None


def house(scene: Any, record: Record) -> None:
    """Make sure that there is a collection for the cameras, and that all are in the scene."""
    if record.collection is None:
        record.collection = bpy.data.collections.new(COLLECTION)
        scene.collection.children.link(record.collection)
    for camera in record.cameras:
        if scene not in camera.users_scene:
            record.collection.objects.link(camera)


def add_shot(
    scene: Any,
    record: Record,
    number: int,
    shot: Shot,
    take: Take,
    settings: Settings,
    pin: str = "",
) -> Shot:
    camera = add_camera(record, settings.shot_names, number, shot, take, settings)
    scene.timeline_markers.new(camera.name, frame=shot.start).camera = camera
    record.cameras[camera] += f" {shot.start} {pin}".rstrip()
    return replace(shot, camera=camera.name, kept=bool(pin))


def add_camera(
    record: Record, pattern: str, number: int, shot: Shot, take: Take, settings: Settings
) -> Any:
    assert shot.path
    before, digits, after = re.split("(#+)(?!.*#)", pattern, maxsplit=1)
    numbered = (f"{before}{value:0{len(digits)}}{after}" for value in count(number))
    names = chain([shot.camera], numbered)
    name = next(name for name in names if name and name not in bpy.data.objects)
    camera = make_camera(name, shot.path, take, settings)
    record.collection.objects.link(camera)
    record.cameras[camera] = fingerprint(camera)
    return camera


def clear_edit(scene: Any) -> int:
    """Remove all that was made, and put back what was set aside. Returns the cameras removed."""
    remove_sequence(scene)
    if KEY not in scene:
        return 0
    record = read_record(scene)
    removed, was_ours = len(record.cameras), scene.camera is None or scene.camera in record.cameras
    strike(scene, record, set(record.cameras))
    remove_event_markers(scene, record.film)
    del scene[KEY]
    if (collection := record.collection) and not collection.objects and not collection.children:
        bpy.data.collections.remove(collection)
    for marker in list(scene.timeline_markers):
        if marker.camera and (marker.frame, marker.camera) in record.lent:
            scene.timeline_markers.remove(marker)
    for name, frame, camera in record.set_aside:
        unbound = [m for m in scene.timeline_markers if m.name == name and not m.camera]
        if unbound:
            min(unbound, key=lambda marker: abs(marker.frame - frame)).camera = camera
    if was_ours:
        scene.camera = record.previous_camera
    return removed


def strike(scene: Any, record: Record, cameras: set[Any]) -> None:
    """Take cameras and their markers out of this scene, and the file if no other has them."""
    bound = [marker for marker in scene.timeline_markers if marker.camera in cameras]
    for marker in (*_orphans(scene, record), *bound):
        scene.timeline_markers.remove(marker)
    record.cuts &= {(m.name, m.frame) for m in scene.timeline_markers if m.camera}
    others = [other for other in bpy.data.scenes if other != scene]
    if collection := record.collection:
        shared = any(collection in other.collection.children_recursive for other in others)
        if shared and collection.name in scene.collection.children:
            scene.collection.children.unlink(collection)
            for obj in set(collection.objects) - cameras - set(scene.objects):
                scene.collection.objects.link(obj)
        if shared or collection not in scene.collection.children_recursive:
            record.collection = None
    for camera in cameras:
        del record.cameras[camera]
        if not any(other in camera.users_scene for other in others):
            _delete(camera)
    remove_leftovers()


def _delete(camera: Any) -> None:
    for child in camera.children:  # the artist's, so it stays where it is
        world = child.matrix_world.copy()
        child.parent = None
        child.matrix_world = world
    data = camera.data
    actions = {owner.animation_data.action for owner in (camera, data) if owner.animation_data}
    bpy.data.objects.remove(camera)
    if not data.users:
        bpy.data.cameras.remove(data)
    for action in actions:
        if action and not action.users:
            bpy.data.actions.remove(action)
