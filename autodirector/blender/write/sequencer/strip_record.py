"""What was last written for each shot's strip, and which strips the artist has changed since."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from ....director.edit.strip_layout import SPEED_NUDGE, StripRecord, StripSlot
from ....formats.records import catch_damage, from_json
from ...compat import new_speed_strip, strip_frames, strip_inputs, strip_source_start, strips_of
from ...snapshot import Snapshot, changed_paths, snapshot
from ...temp_scene import temp_scene
from .strip_keys import strip_curves

STRIPS_KEY = "autodirector_strips"  # on the sequencer scene
SLOT_KEY = "autodirector_strip"  # the name of the strip's slot; on a speed strip, its own name
CAMERA_KEY = "autodirector_camera"  # the camera that we gave it
ASIDE_KEY = "autodirector_aside"  # its channel and mute before it was set aside
PICTURE_CHANNEL, SPEED_CHANNEL = 1, 2
# Compared with the slot instead, or set by Blender from the preferences.
UNCOMPARED_PATHS = re.compile(
    r"name|channel|scene|scene_camera|view_layer|duration|(frame|content|animation)_.*"
    r'|(left|right)_handle.*|input_1.*|(use_)?proxy.*|\["autodirector_\w+"\]'
)
COSMETIC_PATHS = re.compile(r'name|channel|color_tag|lock|show_.*|\[".*')


def read_strip_record(sequencer: Any, wanted: Sequence[StripSlot] = ()) -> StripRecord:
    """The stored record. If there is none, `wanted` helps to reconstruct it from the strips."""
    if STRIPS_KEY not in sequencer:
        return _record_from_strips(sequencer, wanted)
    with catch_damage(f"Scene '{sequencer.name}', property '{STRIPS_KEY}'"):
        record: StripRecord = from_json(StripRecord, json.loads(sequencer[STRIPS_KEY]))
        return record


def store_strip_record(sequencer: Any, record: StripRecord) -> None:
    if sequencer.get(STRIPS_KEY) != (text := json.dumps(asdict(record))):
        sequencer[STRIPS_KEY] = text


def is_generated_strip(strip: Any) -> bool:
    """Whether the strip plays a shot of the edit, or sets that shot's speed."""
    return SLOT_KEY in strip


def pieces_by_slot(sequencer: Any) -> dict[str, list[Any]]:
    """Each slot's strip, and then any pieces that were split from it. A moved copy is neither."""
    tagged: dict[str, list[Any]] = {}
    for strip in strips_of(sequencer, nested=True):
        if strip.type == "SCENE" and is_generated_strip(strip):
            tagged.setdefault(str(strip[SLOT_KEY]), []).append(strip)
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


def speed_strips(sequencer: Any) -> dict[Any, Any]:
    """The generated speed strips, by the strip that each retimes."""
    strips = strips_of(sequencer, nested=True)
    return {
        s.input_1: s for s in strips if s.type == "SPEED" and is_generated_strip(s) and s.input_1
    }


def has_own_camera(strip: Any, slot: StripSlot) -> bool:
    """Whether the artist has pointed it at another camera than the one that we gave it."""
    if not (camera := strip.scene_camera):
        return False
    return bool(camera != strip[CAMERA_KEY] if CAMERA_KEY in strip else camera.name != slot.camera)


def find_strip_edits(sequencer: Any, slots: Sequence[StripSlot]) -> dict[str, set[str]]:
    """By slot name, how its strip differs from a new one: data paths, and words like "timing"."""
    pieces, speeds, animated = (
        pieces_by_slot(sequencer),
        speed_strips(sequencer),
        strip_curves(sequencer),
    )
    used = set()
    for strip in strips_of(sequencer, nested=True):
        used |= {modifier.input_mask_strip for modifier in strip.modifiers}
        used |= set() if is_generated_strip(strip) else set(strip_inputs(strip))
    edits = {}
    for slot in (slot for slot in slots if slot.name in pieces):
        strip, *others = pieces[slot.name]
        found = _differences(strip, slot.values, PICTURE_CHANNEL)
        if speed := speeds.get(strip):
            found |= _differences(speed, {"speed_factor": slot.speed_factor}, SPEED_CHANNEL)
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
    now, fresh = snapshot(strip, skip=("input_1",)), _default_strips()[strip.type] | written
    if (
        strip.type == "SPEED"
        and abs(now["speed_factor"] - fresh["speed_factor"]) < SPEED_NUDGE / 10
    ):
        now["speed_factor"] = fresh["speed_factor"]  # Blender stores single precision
    if now["strobe"] == 0:  # off, as a new strip is before 5.3
        now["strobe"] = fresh["strobe"]
    paths = {path for path in changed_paths(fresh, now) if not UNCOMPARED_PATHS.fullmatch(path)}
    named, placed = strip.name == strip[SLOT_KEY], strip.channel == channel
    return paths | {word for word, same in (("name", named), ("channel", placed)) if not same}


@cache
def _default_strips() -> dict[str, Snapshot]:
    """Snapshots of new strips by type, so that none has to be stored with a strip."""
    with temp_scene() as holder, temp_scene() as shown:
        holder.sequence_editor_create()
        strips = strips_of(holder)
        picture = strips.new_scene("Picture", shown, PICTURE_CHANNEL, 1)
        made = picture, new_speed_strip(strips, "Speed", picture, SPEED_CHANNEL)
        skip = ("input_1", "scene", "scene_camera", "view_layer")
        return {strip.type: snapshot(strip, skip) for strip in made}


def _record_from_strips(sequencer: Any, wanted: Sequence[StripSlot]) -> StripRecord:
    """Release 0.1.0 kept no record, so the slots are read from the strips themselves."""
    speeds = speed_strips(sequencer)
    spans = {
        name: (pieces[0], [strip_frames(piece) for piece in pieces])
        for name, pieces in pieces_by_slot(sequencer).items()
    }
    starts, stops = (
        {name: pick(getattr(each, end) for each in frames) for name, (_, frames) in spans.items()}
        for pick, end in ((min, "start"), (max, "stop"))
    )
    first, last, slots = min(starts.values(), default=0), max(stops.values(), default=0), []
    for name in sorted(spans, key=starts.__getitem__):
        strip, start, stop = spans[name][0], starts[name], stops[name]
        speed = round(speeds[strip].speed_factor, 6) if strip in speeds else 1.0
        speed = round(speed - SPEED_NUDGE * (speed > 1), 6)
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
