"""The record of the stand-ins, which take the place of an artist's camera for what depends on it.

A stand-in is where the filming camera is. Scenes share objects, and so share stand-ins. Each
scene's edit is keyed on a tracker of its own, which the stand-in copies while that scene plays.
Neither is in any collection: the record keeps them in the file.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import bpy

from ...formats.records import catch_damage, require_valid

STAND_INS_KEY = "autodirector_stand_ins"  # on a scene
STAND_IN_KEY, TRACKER_KEY = "autodirector_stand_in", "autodirector_tracker"  # on objects

# The roles: what a dependent wants of the camera. Each has its own stand-in.
PLACE = "place"  # where it is, and which way it points
CHANNELS = "channels"  # the same, as the values of Location and Rotation
LENS = "lens"  # the same, with its field of view
MOUNT = "mount"  # to be carried, as a lamp or a sky dome is
OVERLAY = "overlay"  # to keep a place on the screen, in front of the action
BACKDROP = "backdrop"  # to keep a place on the screen, behind the action


@dataclass(frozen=True)
class MovedLink:
    camera: Any  # which it pointed at
    stand_in: Any  # None if that has since been removed from the file
    taken_back: bool = False  # the artist has pointed it at their camera again


@dataclass
class StandInRecord:
    trackers: dict[str, Any] = field(default_factory=dict)  # by a number that drivers name
    links: dict[tuple[Any, str], MovedLink] = field(default_factory=dict)  # by block and place


def read_stand_in_record(scene: Any) -> StandInRecord:
    if (stored := scene.get(STAND_INS_KEY)) is None:
        return StandInRecord()
    with catch_damage(f"Scene '{scene.name}', property '{STAND_INS_KEY}'"):
        trackers = {number: each for number, each in stored["trackers"].items() if each}
        require_valid(all(TRACKER_KEY in each for each in trackers.values()))
        rows = (row for row in stored["links"].values() if row.get("block") and row.get("camera"))
        links = {
            (row["block"], row["place"]): MovedLink(
                row["camera"], row.get("stand_in"), bool(row["taken_back"])
            )
            for row in rows
        }
        require_valid(all(block.id_type and each.camera.data for (block, _), each in links.items()))
    return StandInRecord(trackers, links)


def store_stand_in_record(scene: Any, record: StandInRecord) -> None:
    rows = {
        str(number): {"block": block, "place": place, **vars(link)}
        for number, ((block, place), link) in enumerate(record.links.items())
    }
    if record.trackers or rows:
        scene[STAND_INS_KEY] = {"trackers": record.trackers, "links": rows}
    else:
        scene.pop(STAND_INS_KEY, None)


def all_stand_in_records() -> list[StandInRecord]:
    return [read_stand_in_record(scene) for scene in bpy.data.scenes if not scene.library]


def all_stand_ins() -> list[Any]:
    return [obj for obj in bpy.data.objects if obj.get(STAND_IN_KEY) and not obj.library]


def camera_of(stand_in: Any) -> Any:
    """The artist's camera, or None if it has been removed from the file."""
    return stand_in[STAND_IN_KEY].get("camera")


def role_of(stand_in: Any) -> str:
    return str(stand_in[STAND_IN_KEY]["role"])


def stand_in_of(tracker: Any) -> Any:
    return tracker[TRACKER_KEY].get("stand_in")
