"""The film's record on the scene: the cameras that were made, and which the artist has edited.

The scene points at its cameras. So a renamed one is still known, and an artist's copy is theirs.
The film is read in scene frames as they are now. Markers' frames are in animation time.
"""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any

import bpy

from ...core.errors import UserError
from ...formats.records import catch_damage
from ...formats.report import parse_film_record, write_film_record
from ...model.shots import Film
from ...model.time_stretch import TimeStretch, retime_film
from ..names import name_stem
from ..timing import time_stretch_of
from .baselines import Baseline, pack_baselines, unpack_baselines
from .baselines_0_1_0 import guess_camera_baselines
from .camera_edits import OBJECT_PART, camera_fingerprint, camera_parts, changed_values
from .ownership import dependents
from .stand_ins import TRACKER_KEY

FILM_KEY = "autodirector_film"
# Pins, stored after a camera's state. Direct keeps both, and redoing a range only LOCKED.
LOCKED, REDONE = "locked", "redone"


@dataclass
class FilmRecord:
    film: Film | None = None
    cameras: dict[Any, str] = field(default_factory=dict)  # with each one's state when written
    collection: Any = None
    previous_camera: Any = None
    set_aside: list[tuple[str, int, Any]] = field(default_factory=list)  # name, frame, camera
    # Our markers that cut to the artist's own cameras.
    borrowed: list[tuple[int, Any]] = field(default_factory=list)  # frame, camera
    # Our markers by name and frame, to know one again when its camera has been deleted.
    cuts: set[tuple[str, int]] = field(default_factory=set)
    sidebar: str = ""  # what was chosen there when the film was directed
    # Fingerprints of edited cameras that were unlocked: free to replace, yet the artist's work.
    unlocked_edits: set[str] = field(default_factory=set)
    baselines: dict[Any, dict[str, Baseline]] = field(default_factory=dict)  # by camera and part
    unbound: dict[int, Any] = field(default_factory=dict)  # renamed markers, awaiting new cameras
    stretch: TimeStretch = field(default_factory=TimeStretch)  # the scene's, which `film` is under

    @cached_property
    def users(self) -> dict[Any, set[Any]]:
        """The data-blocks that use each camera. Finding them is a pass over the whole file."""
        return dict(bpy.data.user_map(subset=list(self.cameras)))

    def forget_users(self) -> None:
        vars(self).pop("users", None)


def read_film_record(scene: Any) -> FilmRecord:
    stretch = time_stretch_of(scene)
    if (stored := scene.get(FILM_KEY)) is None:
        return FilmRecord(previous_camera=scene.camera, stretch=stretch)
    source = f"Scene '{scene.name}', property '{FILM_KEY}'"
    with catch_damage(source):
        film, states = parse_film_record(stored["plan"], source)
        # Without it, the frames are the animation's own, as 0.1.0's always were.
        film = retime_film(film, TimeStretch(*stored.get("time_stretch", ())), stretch)
        cameras = {camera: states[key] for key, camera in stored["cameras"].items() if camera}
        record = FilmRecord(film, cameras, stored.get("collection"), stored.get("previous_camera"))
        record.sidebar, record.stretch = stored.get("sidebar", ""), stretch
        aside, lent = stored["set_aside"].values(), stored.get("lent", {}).values()
        record.set_aside = [(row["name"], row["frame"], row.get("camera")) for row in aside]
        record.borrowed = [(row["frame"], row.get("camera")) for row in lent]
        record.cuts = {(name, frame) for name, frame in json.loads(stored.get("cuts", "[]"))}
        record.unlocked_edits = set(json.loads(stored.get("handiwork", "[]")))
        baselines = unpack_baselines(stored["baselines"]) if "baselines" in stored else {}
        for row, baseline in baselines.items():
            if camera := stored["cameras"].get(row.split()[0]):
                record.baselines.setdefault(camera, {})[baseline.key] = baseline
    return record


def store_film_record(scene: Any, record: FilmRecord) -> None:
    assert record.film
    bound = [marker for marker in scene.timeline_markers if marker.camera in record.cameras]
    record.cuts = {(m.name, m.frame) for m in (*bound, *orphan_markers(scene, record))}
    record.unlocked_edits &= set(map(_fingerprint_in, record.cameras.values()))
    cameras = {str(number): camera for number, camera in enumerate(record.cameras)}
    baselines = {
        f"{number} {part}": baseline
        for number, camera in cameras.items()
        for part, baseline in record.baselines.get(camera, {}).items()
    }
    scene[FILM_KEY] = {
        "cuts": json.dumps(sorted(record.cuts)),
        "sidebar": record.sidebar,
        "time_stretch": astuple(record.stretch),
        "handiwork": json.dumps(sorted(record.unlocked_edits)),
        "plan": write_film_record(record.film, {n: record.cameras[c] for n, c in cameras.items()}),
        "cameras": cameras,
        "baselines": pack_baselines(baselines),
        "collection": record.collection,
        "previous_camera": record.previous_camera,
        "lent": {
            str(n): {"frame": frame, "camera": camera}
            for n, (frame, camera) in enumerate(record.borrowed)
        },
        "set_aside": {
            str(number): {"name": name, "frame": frame, "camera": camera}
            for number, (name, frame, camera) in enumerate(record.set_aside)
        },
    }


def orphan_markers(scene: Any, record: FilmRecord) -> list[Any]:
    """Our markers that have lost their cameras. The artist may have a note just like one."""
    markers = scene.timeline_markers
    bound = {marker.name for marker in markers if marker.camera}
    lost = {cut for cut in record.cuts if cut[0] not in bound}
    return list({(m.name, m.frame): m for m in markers if (m.name, m.frame) in lost}.values())


def remove_marker(scene: Any, record: FilmRecord, marker: Any, keep_name: bool = True) -> None:
    """Remove a marker of ours. One that was renamed stays, for the next camera or as a note."""
    record.cuts.discard((marker.name, marker.frame))
    if keep_name and marker.camera in record.cameras and _is_marker_renamed(record, marker):
        marker.camera, record.unbound[marker.frame] = None, marker
    else:
        scene.timeline_markers.remove(marker)


def stored_baselines(scene: Any, record: FilmRecord, camera: Any) -> dict[str, Baseline]:
    """The camera's baselines by part, reconstructed if release 0.1.0 made it."""
    if OBJECT_PART in (stored := record.baselines.get(camera, {})):
        return stored
    return guess_camera_baselines(scene, camera, _generated_name(record, camera))


def camera_state(scene: Any, record: FilmRecord, camera: Any) -> str:
    """The camera's fingerprint, a hash of any edits after a +, and the frames of its markers."""
    digest = camera_fingerprint(camera)
    if edits := _artist_edits(scene, record, camera):
        digest += "+" + hashlib.sha256(json.dumps(edits, sort_keys=True).encode()).hexdigest()[:16]
    frames = sorted(marker.frame for marker in scene.timeline_markers if marker.camera == camera)
    return " ".join(map(str, (digest, *frames)))


def edited_cameras(scene: Any, record: FilmRecord) -> set[Any]:
    """Our cameras that the artist changed, recut or locked. Losing a marker does not count."""
    present = set(scene.objects)
    return {
        camera
        for camera, written in record.cameras.items()
        if camera in present
        and camera_state(scene, record, camera) not in (written, written.split()[0])
    }


def has_edits(scene: Any, record: FilmRecord, camera: Any) -> bool:
    """Whether the camera holds any work of the artist's, locked or not."""
    return not has_solved_framing(record, camera) or bool(_artist_edits(scene, record, camera))


def has_solved_framing(record: FilmRecord, camera: Any) -> bool:
    """Whether the camera is ours, and still frames the picture that the director solved."""
    if camera not in record.cameras:
        return False
    written = _fingerprint_in(record.cameras[camera])
    return camera_fingerprint(camera) == written and written not in record.unlocked_edits


def _fingerprint_in(state: str) -> str:
    return re.split("[ +]", state)[0]


def _artist_edits(scene: Any, record: FilmRecord, camera: Any) -> dict[str, Any]:
    """The changes to a camera and its parts, and to its name, collections, markers and users."""
    holders = {scene.collection, *scene.collection.children_recursive} & {*camera.users_collection}
    markers = (marker for marker in scene.timeline_markers if marker.camera == camera)
    built_on_it = dependents(record.users[camera]) - {*camera_parts(camera).values()}
    made = _generated_name(record, camera)
    # Copying a scene numbers every camera, and leaves each one's original under its name.
    is_copy = made in bpy.data.objects or _all_numbered(record)
    built_on_it = {user for user in built_on_it if TRACKER_KEY not in user}
    around = {
        "name": camera.name != made and not is_copy and camera.name,
        "collections": holders - {record.collection} and sorted(each.name for each in holders),
        "markers": [marker.name for marker in markers if _is_marker_renamed(record, marker)],
        "users": sorted(user.name_full for user in built_on_it),
    }
    edits = changed_values(camera, stored_baselines(scene, record, camera))
    return edits | {key: value for key, value in around.items() if value}


def _all_numbered(record: FilmRecord) -> bool:
    names = ((camera.name, _generated_name(record, camera)) for camera in record.cameras)
    return len(record.cameras) > 1 and all(now != made for now, made in names)


def _is_marker_renamed(record: FilmRecord, marker: Any) -> bool:
    return marker.name not in (marker.camera.name, _generated_name(record, marker.camera))


def _generated_name(record: FilmRecord, camera: Any) -> str:
    if OBJECT_PART in (stored := record.baselines.get(camera, {})):
        return stored[OBJECT_PART].name
    film = record.film or Film((), (), (), ())
    names = {shot.camera for shot in (*film.shots, *film.coverage, *film.replays)}
    stem = name_stem(camera.name)
    return str(stem if stem in names and camera.name not in names else camera.name)


def edited_camera_names(scene: Any) -> list[str]:
    """The names of our cameras that hold the artist's work."""
    record, here = read_film_record(scene), set(scene.objects)
    return [c.name for c in record.cameras if c in here and has_edits(scene, record, c)]


def pin_of(scene: Any, record: FilmRecord, camera: Any) -> str:
    """Why Direct would keep the camera: `LOCKED`, `REDONE`, "edited", "own", or else ""."""
    if camera not in record.cameras:
        return "own"
    written, state = record.cameras[camera], camera_state(scene, record, camera)
    pins = {state: "", f"{state} {LOCKED}": LOCKED, f"{state} {REDONE}": REDONE}
    return pins.get(written, "edited")


def pin_camera(scene: Any, record: FilmRecord, camera: Any, pin: str) -> None:
    """Record the camera as it is now, with a pin. An empty one lets Direct replace it."""
    if camera not in record.cameras:
        raise UserError(
            f"'{camera.name}' is your own camera, and always kept. Redo the shot to replace it."
        )
    if not has_solved_framing(record, camera):
        record.unlocked_edits.add(camera_fingerprint(camera))
    record.cameras[camera] = f"{camera_state(scene, record, camera)} {pin}".rstrip()
