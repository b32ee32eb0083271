"""Points what depends on the artist's cameras at stand-ins, and back again."""

from __future__ import annotations

from collections import Counter
from functools import cache
from itertools import count
from typing import Any

import bpy

from ....model.shots import Film
from ...names import short_list
from ...read.camera_dependents import Dependents, find_dependents, served_cameras
from ...read.camera_links import links_of
from ...read.current_film import timeline_shots
from ...records.film import FilmRecord, read_film_record
from ...records.stand_ins import (
    CHANNELS,
    PLACE,
    STAND_IN_KEY,
    STAND_INS_KEY,
    TRACKER_KEY,
    MovedLink,
    StandInRecord,
    all_stand_in_records,
    read_stand_in_record,
    store_stand_in_record,
)
from .objects import new_tracker, remove_idle_stand_ins, remove_unlisted_trackers, stand_in_for
from .trackers import key_tracker, misses_cuts, misses_lenses


def serve_dependents(scene: Any, record: FilmRecord, film: Film) -> list[str]:
    """Make all that depends on the artist's cameras follow the edit as it is. Returns warnings."""
    _mend_broken_links()
    actors = (*film.settings.get("subjects", ()), *film.settings.get("actors", ()))
    found = find_dependents(scene, record, served_cameras(scene, record), actors)
    listed = [key for each in all_stand_in_records() for key in each.links]
    moved_before, held = set(listed), Counter(block for block, _ in listed)
    # An object that the artist has deleted is in the file only because a record lists it.
    deleted = {
        b for b in held if b.id_type == "OBJECT" and b.users <= held[b] and not b.users_collection
    }
    new, roles, fixed = StandInRecord(), dict[tuple[Any, str], None](), dict[str, None]()
    stand_in = cache(stand_in_for)
    for each in found.links:
        link, camera = each.link, each.camera
        key, is_moved = (link.block, link.place), link.target not in (camera, camera.data)
        if not link.is_editable:
            fixed |= {f"'{link.block.name_full}'": None} if each.role else {}
        elif not each.role or link.block in deleted:
            if is_moved:
                link.point_at(camera)
        elif key in moved_before and not is_moved:
            new.links[key] = MovedLink(camera, None, taken_back=True)
        else:
            new.links[key] = MovedLink(camera, stand_in(camera, each.role))
            link.point_at(new.links[key].stand_in)
            roles[camera, PLACE if each.role == CHANNELS else each.role] = None
    store_stand_in_record(scene, new)
    remove_unlisted_trackers()
    _add_trackers(scene, record, new, found, list(roles))
    remove_idle_stand_ins()
    warnings = []
    if fixed:
        warnings.append(
            "These depend on your camera, but are linked from a library, so they cannot follow "
            f"the shots: {short_list(list(fixed))}. Make them local, and direct again."
        )
    if roles and film.replays:
        warnings.append(
            "In a replay, what depends on your camera follows the replay's camera only if "
            "AutoDirector renders it. A scene strip cannot tell it which camera is filming."
        )
    return warnings


def refresh_dependents(scene: Any) -> None:
    """Bring the stand-ins up to date with the markers and lenses, if the scene has any."""
    if not scene.library and (misses_cuts(scene) or misses_lenses(scene)):
        record = read_film_record(scene)
        if record.film:
            serve_dependents(scene, record, record.film)
            scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


def release_dependents(scene: Any) -> None:
    """Give the artist's cameras their dependents back, unless another scene's edit needs them."""
    _mend_broken_links()
    scene.pop(STAND_INS_KEY, None)
    remove_unlisted_trackers()
    remove_idle_stand_ins()


def _add_trackers(
    scene: Any,
    film: FilmRecord,
    new: StandInRecord,
    found: Dependents,
    roles: list[tuple[Any, str]],
) -> None:
    taken = {number for each in all_stand_in_records() for number in each.trackers}
    numbers = (str(number) for number in count(1) if str(number) not in taken)
    carriers = {camera for camera, _ in found.depths}
    for (camera, role), number in zip(roles, numbers, strict=False):
        tracker = new.trackers[number] = new_tracker(scene, stand_in_for(camera, role), number)
        depths = found.depths.get((camera, role)) or [1.0]
        facts = {"depths": (min(depths), max(depths)), "takes_turns": len(carriers) > 1}
        tracker[TRACKER_KEY].update(facts)
        key_tracker(scene, film, tracker, timeline_shots(scene, film))
    store_stand_in_record(scene, new)


def _mend_broken_links() -> None:
    """Give its camera back to each link whose stand-in has been removed from the file."""
    for scene in (each for each in bpy.data.scenes if not each.library):
        record = read_stand_in_record(scene)
        lost = {key: e for key, e in record.links.items() if not (e.stand_in or e.taken_back)}
        for link in (link for block in {block for block, _ in lost} for link in links_of(block)):
            was = lost.get((link.block, link.place))
            if was and (link.target is None or STAND_IN_KEY in link.target):
                link.point_at(was.camera)
        if lost:
            record.links = {key: each for key, each in record.links.items() if key not in lost}
            store_stand_in_record(scene, record)
