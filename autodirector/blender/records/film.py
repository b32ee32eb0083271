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
from ..timing import time_stretch_of
from .baselines import Baseline, pack, unpack
from .baselines_0_1_0 import camera_baselines
from .camera_edits import OBJECT, camera_fingerprint, camera_parts, changed_values
from .ownership import dependents

FILM_KEY = "autodirector_film"
# After a camera's state, either makes Direct keep it. Redoing a range keeps only the first.
LOCKED, REDONE = "locked", "redone"


@dataclass
class FilmRecord:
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
    baselines: dict[Any, dict[str, Baseline]] = field(default_factory=dict)  # by camera and part
    unbound: dict[int, Any] = field(default_factory=dict)  # renamed markers, awaiting new cameras
    stretch: TimeStretch = field(default_factory=TimeStretch)  # the scene's, which `film` is under

    @cached_property
    def users(self) -> dict[Any, set[Any]]:
        """By camera. Finding them takes a pass over the whole file."""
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
        aside = [(r["name"], r["frame"], r.get("camera")) for r in stored["set_aside"].values()]
        lent = [(row["frame"], row.get("camera")) for row in stored.get("lent", {}).values()]
        cuts = {(name, frame) for name, frame in json.loads(stored.get("cuts", "[]"))}
        handiwork = set(json.loads(stored.get("handiwork", "[]")))
        baselines: dict[Any, dict[str, Baseline]] = {}
        for row, baseline in unpack(stored["baselines"]).items() if "baselines" in stored else ():
            if camera := stored["cameras"].get(row.split()[0]):
                baselines.setdefault(camera, {})[baseline.key] = baseline
    collection, previous = stored.get("collection"), stored.get("previous_camera")
    sidebar = stored.get("sidebar", "")
    return FilmRecord(
        film,
        cameras,
        collection,
        previous,
        aside,
        lent,
        cuts,
        sidebar,
        handiwork,
        baselines,
        {},
        stretch,
    )


def store_film_record(scene: Any, record: FilmRecord) -> None:
    assert record.film
    bound = [marker for marker in scene.timeline_markers if marker.camera in record.cameras]
    record.cuts = {
        (marker.name, marker.frame) for marker in (*bound, *orphan_markers(scene, record))
    }
    record.handiwork &= set(map(_fingerprint_in, record.cameras.values()))
    scene[FILM_KEY] = {
        "cuts": json.dumps(sorted(record.cuts)),
        "sidebar": record.sidebar,
        "time_stretch": astuple(record.stretch),
        "handiwork": json.dumps(sorted(record.handiwork)),
        "plan": write_film_record(
            record.film, {str(i): s for i, s in enumerate(record.cameras.values())}
        ),
        "cameras": {str(number): camera for number, camera in enumerate(record.cameras)},
        "baselines": pack(
            {
                f"{number} {key}": baseline
                for number, camera in enumerate(record.cameras)
                for key, baseline in record.baselines.get(camera, {}).items()
            }
        ),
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


def orphan_markers(scene: Any, record: FilmRecord) -> list[Any]:
    """Our markers that have lost their cameras. The artist may have a note just like one."""
    markers = scene.timeline_markers
    bound = {marker.name for marker in markers if marker.camera}
    lost = {cut for cut in record.cuts if cut[0] not in bound}
    return list({(m.name, m.frame): m for m in markers if (m.name, m.frame) in lost}.values())


def drop_marker(scene: Any, record: FilmRecord, marker: Any, keep_name: bool = True) -> None:
    """Remove a marker of ours. One that was renamed stays, for the next camera or as a note."""
    record.cuts.discard((marker.name, marker.frame))
    if keep_name and marker.camera in record.cameras and _is_relabelled(record, marker):
        marker.camera, record.unbound[marker.frame] = None, marker
    else:
        scene.timeline_markers.remove(marker)


def stored_baselines(scene: Any, record: FilmRecord, camera: Any) -> dict[str, Baseline]:
    if OBJECT in (stored := record.baselines.get(camera, {})):
        return stored
    return camera_baselines(scene, camera, _name_as_made(record, camera))


def camera_state(scene: Any, record: FilmRecord, camera: Any) -> str:
    """Its fingerprint, joined to a hash of any edits; then the frames of its markers."""
    word = camera_fingerprint(camera)
    if edits := _edits(scene, record, camera):
        word += "+" + hashlib.sha256(json.dumps(edits, sort_keys=True).encode()).hexdigest()[:16]
    frames = sorted(marker.frame for marker in scene.timeline_markers if marker.camera == camera)
    return " ".join(map(str, (word, *frames)))


def edited_cameras(scene: Any, record: FilmRecord) -> set[Any]:
    """Ours that the artist has changed, recut or locked. One that only lost its marker is not."""
    present = set(scene.objects)
    return {
        camera
        for camera, written in record.cameras.items()
        if camera in present
        and camera_state(scene, record, camera) not in (written, written.split()[0])
    }


def has_edits(scene: Any, record: FilmRecord, camera: Any) -> bool:
    """Whether it holds any work of the artist's, locked or not."""
    return not has_solved_framing(record, camera) or bool(_edits(scene, record, camera))


def has_solved_framing(record: FilmRecord, camera: Any) -> bool:
    """Whether it still frames the picture that the director solved."""
    if camera not in record.cameras:
        return False
    written = _fingerprint_in(record.cameras[camera])
    return camera_fingerprint(camera) == written and written not in record.handiwork


def _fingerprint_in(state: str) -> str:
    return re.split("[ +]", state)[0]


def _edits(scene: Any, record: FilmRecord, camera: Any) -> dict[str, Any]:
    """Changes to the camera and its parts, and to what surrounds it."""
    holders = {scene.collection, *scene.collection.children_recursive} & {*camera.users_collection}
    markers = (marker for marker in scene.timeline_markers if marker.camera == camera)
    built_on_it = dependents(record.users[camera]) - {*camera_parts(camera).values()}
    made = _name_as_made(record, camera)
    # Copying a scene numbers every camera, and leaves each one's original under its name.
    is_copy = made in bpy.data.objects or _all_numbered(record)
    around = {
        "name": camera.name != made and not is_copy and camera.name,
        "collections": holders - {record.collection} and sorted(each.name for each in holders),
        "markers": [marker.name for marker in markers if _is_relabelled(record, marker)],
        "users": sorted(user.name_full for user in built_on_it),
    }
    edits = changed_values(camera, stored_baselines(scene, record, camera))
    return edits | {key: value for key, value in around.items() if value}


def _all_numbered(record: FilmRecord) -> bool:
    names = ((camera.name, _name_as_made(record, camera)) for camera in record.cameras)
    return len(record.cameras) > 1 and all(now != made for now, made in names)


def _is_relabelled(record: FilmRecord, marker: Any) -> bool:
    return marker.name not in (marker.camera.name, _name_as_made(record, marker.camera))


def _name_as_made(record: FilmRecord, camera: Any) -> str:
    if OBJECT in (stored := record.baselines.get(camera, {})):
        return stored[OBJECT].name
    film = record.film or Film((), (), (), ())
    names = {shot.camera for shot in (*film.shots, *film.coverage, *film.replays)}
    stem = re.sub(r"\.\d+$", "", camera.name)
    return str(stem if stem in names and camera.name not in names else camera.name)


def edited_camera_names(scene: Any) -> list[str]:
    """The names of our cameras that hold the artist's work."""
    record, here = read_film_record(scene), set(scene.objects)
    return [c.name for c in record.cameras if c in here and has_edits(scene, record, c)]


def pin_of(scene: Any, record: FilmRecord, camera: Any) -> str:
    """Why Direct would keep it: `LOCKED`, `REDONE`, "edited", "own", or nothing."""
    if camera not in record.cameras:
        return "own"
    written, state = record.cameras[camera], camera_state(scene, record, camera)
    pins = {state: "", f"{state} {LOCKED}": LOCKED, f"{state} {REDONE}": REDONE}
    return pins.get(written, "edited")


def pin_camera(scene: Any, record: FilmRecord, camera: Any, word: str) -> None:
    if camera not in record.cameras:
        raise UserError(
            f"'{camera.name}' is your own camera, and always kept. Redo the shot to replace it."
        )
    if not has_solved_framing(record, camera):
        record.handiwork.add(camera_fingerprint(camera))
    record.cameras[camera] = f"{camera_state(scene, record, camera)} {word}".rstrip()
