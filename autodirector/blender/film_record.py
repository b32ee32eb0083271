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

from ..formats.records import reading
from ..formats.report import read_plan, write_plan
from ..model.shots import Film
from ..model.time_stretch import TimeStretch, retime_film
from .baselines import Baseline, pack, unpack
from .baselines_0_1_0 import camera_baselines
from .camera_edits import OBJECT, changed_values, parts_of
from .cameras import fingerprint
from .sharing import dependents
from .timing import stretch_of

KEY = "autodirector_film"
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
    baselines: dict[Any, dict[str, Baseline]] = field(default_factory=dict)  # by camera and part
    unbound: dict[int, Any] = field(default_factory=dict)  # renamed markers, awaiting new cameras
    stretch: TimeStretch = field(default_factory=TimeStretch)  # the scene's, which `film` is under

    @cached_property
    def users(self) -> dict[Any, set[Any]]:
        """By camera. Finding them takes a pass over the whole file."""
        return dict(bpy.data.user_map(subset=list(self.cameras)))

    def forget_users(self) -> None:
        vars(self).pop("users", None)


def read_record(scene: Any) -> Record:
    stretch = stretch_of(scene)
    if (stored := scene.get(KEY)) is None:
        return Record(previous_camera=scene.camera, stretch=stretch)
    source = f"Scene '{scene.name}', property '{KEY}'"
    with reading(source):
        film, states = read_plan(stored["plan"], source)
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
    return Record(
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


def store(scene: Any, record: Record) -> None:
    assert record.film
    bound = [marker for marker in scene.timeline_markers if marker.camera in record.cameras]
    record.cuts = {
        (marker.name, marker.frame) for marker in (*bound, *orphan_markers(scene, record))
    }
    record.handiwork &= set(map(_fingerprint_in, record.cameras.values()))
    scene[KEY] = {
        "cuts": json.dumps(sorted(record.cuts)),
        "sidebar": record.sidebar,
        "time_stretch": astuple(record.stretch),
        "handiwork": json.dumps(sorted(record.handiwork)),
        "plan": write_plan(record.film, {str(i): s for i, s in enumerate(record.cameras.values())}),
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


def orphan_markers(scene: Any, record: Record) -> list[Any]:
    """Our markers that have lost their cameras. The artist may have a note just like one."""
    markers = scene.timeline_markers
    bound = {marker.name for marker in markers if marker.camera}
    lost = {cut for cut in record.cuts if cut[0] not in bound}
    return list({(m.name, m.frame): m for m in markers if (m.name, m.frame) in lost}.values())


def drop_marker(scene: Any, record: Record, marker: Any, keep_name: bool = True) -> None:
    """Remove a marker of ours. One that was renamed stays, for the next camera or as a note."""
    record.cuts.discard((marker.name, marker.frame))
    if keep_name and marker.camera in record.cameras and _is_relabelled(record, marker):
        marker.camera, record.unbound[marker.frame] = None, marker
    else:
        scene.timeline_markers.remove(marker)


def stored_baselines(scene: Any, record: Record, camera: Any) -> dict[str, Baseline]:
    if OBJECT in (stored := record.baselines.get(camera, {})):
        return stored
    return camera_baselines(scene, camera, _name_as_made(record, camera))


def state_of(scene: Any, record: Record, camera: Any) -> str:
    """Its fingerprint, joined to a hash of any edits; then the frames of its markers."""
    word = fingerprint(camera)
    if edits := _edits(scene, record, camera):
        word += "+" + hashlib.sha256(json.dumps(edits, sort_keys=True).encode()).hexdigest()[:16]
    frames = sorted(marker.frame for marker in scene.timeline_markers if marker.camera == camera)
    return " ".join(map(str, (word, *frames)))


def edited_cameras(scene: Any, record: Record) -> set[Any]:
    """Ours that the artist has changed, recut or locked. One that only lost its marker is not."""
    present = set(scene.objects)
    return {
        camera
        for camera, written in record.cameras.items()
        if camera in present
        and state_of(scene, record, camera) not in (written, written.split()[0])
    }


def has_edits(scene: Any, record: Record, camera: Any) -> bool:
    """Whether it holds any work of the artist's, locked or not."""
    return not is_as_made(record, camera) or bool(_edits(scene, record, camera))


def is_as_made(record: Record, camera: Any) -> bool:
    """Whether it still frames the picture that the director solved."""
    if camera not in record.cameras:
        return False
    written = _fingerprint_in(record.cameras[camera])
    return fingerprint(camera) == written and written not in record.handiwork


def _fingerprint_in(state: str) -> str:
    return re.split("[ +]", state)[0]


def _edits(scene: Any, record: Record, camera: Any) -> dict[str, Any]:
    """Changes to the camera and its parts, and to what surrounds it."""
    holders = {scene.collection, *scene.collection.children_recursive} & {*camera.users_collection}
    markers = (marker for marker in scene.timeline_markers if marker.camera == camera)
    built_on_it = dependents(record.users[camera]) - {*parts_of(camera).values()}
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


def _all_numbered(record: Record) -> bool:
    names = ((camera.name, _name_as_made(record, camera)) for camera in record.cameras)
    return len(record.cameras) > 1 and all(now != made for now, made in names)


def _is_relabelled(record: Record, marker: Any) -> bool:
    return marker.name not in (marker.camera.name, _name_as_made(record, marker.camera))


def _name_as_made(record: Record, camera: Any) -> str:
    if OBJECT in (stored := record.baselines.get(camera, {})):
        return stored[OBJECT].name
    film = record.film or Film((), (), (), ())
    names = {shot.camera for shot in (*film.shots, *film.coverage, *film.replays)}
    stem = re.sub(r"\.\d+$", "", camera.name)
    return str(stem if stem in names and camera.name not in names else camera.name)
