"""What was last written for each shot's strip, and which strips the artist has changed since."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

import bpy

from ....formats.records import catch_damage, from_json
from ....model.played_shot import PlayedShot
from ...compat import new_speed_strip, strip_frames, strip_inputs, strip_source_start, strips_of
from ...snapshot import Snapshot, changed_paths, snapshot
from .strip_keys import strip_curves

RECORD = "autodirector_strips"  # on the sequencer scene
MADE = "autodirector_strip"  # the name of the strip's slot; on a speed strip, its own name
CAMERA = "autodirector_camera"  # the camera that we gave it
ASIDE = "autodirector_aside"  # its channel and mute before it was set aside
PICTURE, SPEED = 1, 2  # channels
# Blender 5.2 repeats a frame when a speed strip has just asked for exactly the next screen frame.
NUDGE = 1e-4
# Compared with the slot instead, or set by Blender from the preferences.
NOT_COMPARED = re.compile(
    r"name|channel|scene|scene_camera|view_layer|duration|(frame|content|animation)_.*"
    r'|(left|right)_handle.*|input_1.*|(use_)?proxy.*|\["autodirector_\w+"\]'
)
COSMETIC = re.compile(r'name|channel|color_tag|lock|show_.*|\[".*')


@dataclass(frozen=True)
class StripSlot:
    """One shot's place in the sequencer. Frame ranges leave out their `stop`."""

    camera: str
    replay: bool
    speed: float
    story_start: int
    story_stop: int
    start: int
    stop: int
    origin: int  # the screen frame on which the story's first frame would play
    name: str = ""  # of its strip
    aside: bool = False

    @property
    def values(self) -> dict[str, Any]:
        """What its strip has that a new scene strip has not."""
        # A speed strip leaves the sound at its own speed.
        return {
            "volume": float(self.speed == 1),
            "color_tag": "COLOR_02" if self.replay else "NONE",
        }

    @property
    def speed_factor(self) -> float:
        return self.speed + NUDGE * (self.speed > 1)


@dataclass(frozen=True)
class StripRecord:
    slots: tuple[StripSlot, ...] = ()
    story_frames: tuple[int, int] = (0, 0)  # the story's frame range, ends included
    settings: dict[str, str] = field(default_factory=dict)  # the screen's, as we left them

    @property
    def frames(self) -> range:
        """Of the cut."""
        live = [slot for slot in self.slots if not slot.aside]
        return range(live[0].start, live[-1].stop) if live else range(0)


def slots_for(scene: Any, shots: Sequence[PlayedShot]) -> list[StripSlot]:
    slots, frame = [], scene.frame_start
    for shot in shots:
        frames = shot.start, shot.end + 1, frame, frame + shot.length
        origin = frame - shot.start + scene.frame_start
        slots.append(StripSlot(shot.camera.name, shot.replay, float(shot.speed), *frames, origin))
        frame += shot.length
    return slots


def read_strip_record(screen: Any, wanted: Sequence[StripSlot] = ()) -> StripRecord:
    if RECORD not in screen:
        return _from_strips(screen, wanted)
    with catch_damage(f"Scene '{screen.name}', property '{RECORD}'"):
        record: StripRecord = from_json(StripRecord, json.loads(screen[RECORD]))
        return record


def store_strip_record(screen: Any, record: StripRecord) -> None:
    if screen.get(RECORD) != (text := json.dumps(asdict(record))):
        screen[RECORD] = text


def is_generated_strip(strip: Any) -> bool:
    """Whether it plays a shot of the edit, or that shot's speed."""
    return MADE in strip


def pieces_by_slot(screen: Any) -> dict[str, list[Any]]:
    """Each slot's strip, and then any pieces that were split from it. A moved copy is neither."""
    tagged: dict[str, list[Any]] = {}
    for strip in strips_of(screen, nested=True):
        if strip.type == "SCENE" and is_generated_strip(strip):
            tagged.setdefault(str(strip[MADE]), []).append(strip)
    found = {}
    for name, strips in tagged.items():
        main = min(strips, key=lambda strip: (strip.name != name, strip_frames(strip).start))
        found[name] = [main] + [
            strip
            for strip in strips
            if strip_source_start(strip) == strip_source_start(main)
            if not set(strip_frames(strip)).intersection(strip_frames(main))
        ]
    return found


def speed_strips(screen: Any) -> dict[Any, Any]:
    """Ours, by the strip that each is built on."""
    strips = strips_of(screen, nested=True)
    return {
        s.input_1: s for s in strips if s.type == "SPEED" and is_generated_strip(s) and s.input_1
    }


def has_own_camera(strip: Any, slot: StripSlot) -> bool:
    """Whether the artist has pointed it at another camera than the one that we gave it."""
    if not (camera := strip.scene_camera):
        return False
    return bool(camera != strip[CAMERA] if CAMERA in strip else camera.name != slot.camera)


def find_edits(screen: Any, slots: Sequence[StripSlot]) -> dict[str, set[str]]:
    """By slot: all that differs from a strip made afresh, or that is built on its strip."""
    pieces, speeds, animated = pieces_by_slot(screen), speed_strips(screen), strip_curves(screen)
    used = set()
    for strip in strips_of(screen, nested=True):
        used |= {modifier.input_mask_strip for modifier in strip.modifiers}
        used |= set() if is_generated_strip(strip) else set(strip_inputs(strip))
    edits = {}
    for slot in (slot for slot in slots if slot.name in pieces):
        strip, *others = pieces[slot.name]
        found = _differences(strip, slot.values, PICTURE)
        if speed := speeds.get(strip):
            found |= _differences(speed, {"speed_factor": slot.speed_factor}, SPEED)
        parts = [strip, speed] if speed else [strip]
        tests = {
            "timing": others
            or (strip_frames(strip), strip_source_start(strip))
            != (range(slot.start, slot.stop), slot.origin),
            "speed": slot.speed != 1 and not speed,
            "camera": has_own_camera(strip, slot),
            "animation": any(part.name in animated for part in parts),
            "effects": used.intersection(parts) or strip.parent_meta(),
        }
        edits[slot.name] = found | {word for word, holds in tests.items() if holds}
    return edits


def _differences(strip: Any, written: Snapshot, channel: int) -> set[str]:
    now, fresh = snapshot(strip, skip=("input_1",)), _fresh_strips()[strip.type] | written
    if strip.type == "SPEED" and abs(now["speed_factor"] - fresh["speed_factor"]) < NUDGE / 10:
        now["speed_factor"] = fresh["speed_factor"]  # Blender stores single precision
    if max(now["strobe"], fresh["strobe"]) <= 1:  # off, which is 0 before 5.3 and 1 since
        now["strobe"] = fresh["strobe"]
    paths = {path for path in changed_paths(fresh, now) if not NOT_COMPARED.fullmatch(path)}
    named, placed = strip.name == strip[MADE], strip.channel == channel
    return paths | {word for word, same in (("name", named), ("channel", placed)) if not same}


@cache
def _fresh_strips() -> dict[str, Snapshot]:
    """By type, as this Blender makes them. So no snapshot has to be stored with a strip."""
    holder, shown = (bpy.data.scenes.new("AutoDirector strips") for _ in range(2))
    try:
        holder.sequence_editor_create()
        strips = strips_of(holder)
        picture = strips.new_scene("Picture", shown, PICTURE, 1)
        made = picture, new_speed_strip(strips, "Speed", picture, SPEED)
        skip = ("input_1", "scene", "scene_camera", "view_layer")
        return {strip.type: snapshot(strip, skip) for strip in made}
    finally:
        bpy.data.scenes.remove(holder)
        bpy.data.scenes.remove(shown)


def _from_strips(screen: Any, wanted: Sequence[StripSlot]) -> StripRecord:
    """Release 0.1.0 kept no record, so the slots are read from the strips themselves."""
    speeds = speed_strips(screen)
    spans = {
        name: (pieces[0], [strip_frames(piece) for piece in pieces])
        for name, pieces in pieces_by_slot(screen).items()
    }
    starts, stops = (
        {name: pick(getattr(each, end) for each in frames) for name, (_, frames) in spans.items()}
        for pick, end in ((min, "start"), (max, "stop"))
    )
    first, last, slots = min(starts.values(), default=0), max(stops.values(), default=0), []
    for name in sorted(spans, key=starts.__getitem__):
        strip, start, stop = spans[name][0], starts[name], stops[name]
        speed = round(speeds[strip].speed_factor, 6) if strip in speeds else 1.0
        speed = round(speed - NUDGE * (speed > 1), 6)
        origin, camera = round(strip_source_start(strip)), strip.scene_camera
        story = start - origin + first, start - origin + first + round((stop - start) * speed)
        label = camera.name if camera else name
        slot = StripSlot(label, " Replay" in name, speed, *story, start, stop, origin, name)
        # The strips were made end to end, so an end that meets no other was moved by the artist.
        for new in (n for n in wanted if (n.camera, n.origin) == (label, origin)):
            if new.start < stop and start < new.stop:
                slot = slot if start in (first, *stops.values()) else replace(slot, start=new.start)
                slot = slot if stop in (last, *starts.values()) else replace(slot, stop=new.stop)
        slots.append(slot)
    return StripRecord(tuple(slots))
