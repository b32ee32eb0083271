"""Makes the strips of the sequencer scene play a new edit, by changing them in place."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from ....director.edit.strip_layout import StripRecord, StripSlot, match_slots, retime_pieces
from ....model.played_shot import PlayedShot
from ...compat import (
    new_speed_strip,
    reload_strip_length,
    strip_frames,
    strip_inputs,
    strips_in,
    strips_of,
)
from .channels import LAST_CHANNEL, ChannelMover
from .strip_keys import keys_follow_strips
from .strip_record import (
    ASIDE_KEY,
    CAMERA_KEY,
    PICTURE_CHANNEL,
    SLOT_KEY,
    SPEED_CHANNEL,
    find_strip_edits,
    has_own_camera,
    is_generated_strip,
    pieces_by_slot,
    speed_strips,
)

SPEED_TOLERANCE = 1e-5
MAX_STEM_CHARACTERS = (
    14  # characters of any script that leave room for a number in a strip's 61 bytes
)


def update_strips(
    sequencer: Any,
    scene: Any,
    record: StripRecord,
    shots: Sequence[PlayedShot],
    wanted: Sequence[StripSlot],
    restore_deleted: bool,
) -> tuple[tuple[StripSlot, ...], list[str]]:
    """Bring the strips to the `wanted` slots, one a shot. Returns the slots and any warnings."""
    pieces = _claim_strips(sequencer, record.slots)
    old = [slot for slot in record.slots if slot.name in pieces]
    # A strip that the artist deleted stays deleted, until its shot changes.
    deleted = {_content_of(s) for s in record.slots if s.name not in pieces and not s.aside}
    deleted = set() if restore_deleted else deleted
    showing = [number for number, slot in enumerate(wanted) if _content_of(slot) not in deleted]
    found = match_slots(old, [wanted[number] for number in showing])
    pairs = {showing[number]: slot for number, slot in found.items()}
    gone = [slot for slot in old if slot not in pairs.values()]
    kept = remove_unedited(sequencer, gone)
    reload = record.story_frames != (scene.frame_start, scene.frame_end)
    same = all(replace(pairs.get(n, wanted[n]), name="") == wanted[n] for n in showing)
    warnings: list[str] = []
    if reload or not same or len(pairs) < len(showing) or not all(s.aside for s in gone):
        channels = ChannelMover(sequencer)
        with keys_follow_strips(sequencer):
            metas = _generated_metas(sequencer)
            _restore_set_aside(
                sequencer, channels, [s for slot in found.values() for s in pieces[slot.name]]
            )
            _move_titles(
                sequencer, channels, record.frames, range(wanted[0].start, wanted[-1].stop)
            )
            speeds, spare = speed_strips(sequencer), []
            for number, slot in pairs.items():
                spare += _retime(channels, pieces[slot.name], slot, wanted[number], reload)
                _update_speed(sequencer, channels, speeds, pieces[slot.name], slot, wanted[number])
            holder = None
            for number in showing:
                if number not in pairs:
                    strip = _add_shot_strip(
                        sequencer, scene, channels, holder, shots[number], wanted[number]
                    )
                    _give_name([strip], strip.name, pieces)
                    pairs[number] = replace(wanted[number], name=strip.name)
                    pieces[strip.name] = [strip]
                holder = pieces[pairs[number].name][0].parent_meta()
            leaving = [strip for slot in kept for strip in pieces[slot.name]]
            warnings = set_strips_aside(sequencer, channels, leaving + spare)
            _disown(spare)
            _fit_metas(channels, metas)
            channels.settle(lambda strip: is_generated_strip(strip) and ASIDE_KEY not in strip)
    slots = [replace(slot, name="") for slot in wanted]
    for number, slot in pairs.items():
        slots[number] = _set_camera(pieces[slot.name], slot, shots[number], wanted[number])
    return (*slots, *(replace(slot, aside=True) for slot in kept)), warnings


def remove_unedited(sequencer: Any, slots: Sequence[StripSlot]) -> list[StripSlot]:
    """Remove these slots' strips, unless the artist edited them. Returns the slots that remain."""
    if not (live := [slot for slot in slots if not slot.aside]):
        return list(slots)
    edits, pieces, speeds = (
        find_strip_edits(sequencer, live),
        pieces_by_slot(sequencer),
        speed_strips(sequencer),
    )
    for strip in (pieces[name][0] for name, found in edits.items() if not found):
        for each in filter(None, (speeds.get(strip), strip)):
            strips_of(sequencer).remove(each)
    return [slot for slot in slots if slot.aside or edits.get(slot.name)]


def set_strips_aside(sequencer: Any, channels: ChannelMover, strips: Iterable[Any]) -> list[str]:
    """Mute the strips and those built on them, and move them above the rest. Returns warnings."""
    if not (leaving := [strip for strip in strips if ASIDE_KEY not in strip]):
        return []
    family = [s for s in channels.wanted if ASIDE_KEY not in s and _is_built_on(s, leaving)]
    top = max((n for s, n in channels.wanted.items() if s not in family and not s.mute), default=0)
    for strip in family:
        strip[ASIDE_KEY], strip.mute = [channels.wanted[strip], int(strip.mute)], True
        channels.wanted[strip] = min(max(top, SPEED_CHANNEL) + channels.wanted[strip], LAST_CHANNEL)
    return [
        f"The shot of your strip '{strip.name}' has left the edit. The strip is kept, muted, above "
        f"the cut at frame {strip_frames(strip).start} of the scene '{sequencer.name}'."
        for strip in family
        if strip in leaving or not is_generated_strip(strip)
    ]


def disown_all(sequencer: Any) -> None:
    """Make every strip the artist's, by deleting our custom properties from it."""
    _disown(strips_of(sequencer, nested=True))


def _disown(strips: Iterable[Any]) -> None:
    for strip in strips:
        for key in (SLOT_KEY, CAMERA_KEY, ASIDE_KEY):
            if key in strip:
                del strip[key]


def _claim_strips(sequencer: Any, slots: Sequence[StripSlot]) -> dict[str, list[Any]]:
    """The strips of each slot. A copy, or one that was set aside and unmuted, is the artist's."""
    names = {slot.name for slot in slots}
    pieces = {
        name: strips
        for name, strips in pieces_by_slot(sequencer).items()
        if name in names and (strips[0].mute or ASIDE_KEY not in strips[0])
    }
    ours = {strip for strips in pieces.values() for strip in strips}
    tagged = filter(is_generated_strip, strips_of(sequencer, nested=True))
    _disown([strip for strip in tagged if ours.isdisjoint((strip, *strip_inputs(strip)))])
    return pieces


def _content_of(slot: StripSlot) -> tuple[Any, ...]:
    return slot.replay, slot.story_start, slot.story_stop


def _is_built_on(strip: Any, bases: Collection[Any]) -> bool:
    return strip in bases or any(_is_built_on(each, bases) for each in strip_inputs(strip))


def _restore_set_aside(sequencer: Any, channels: ChannelMover, playing: Sequence[Any]) -> None:
    if not (back := [strip for strip in playing if ASIDE_KEY in strip]):
        return
    aside = [strip for strip in strips_of(sequencer, nested=True) if ASIDE_KEY in strip]
    staying = [strip for strip in aside if strip.type == "SCENE" and strip not in back]
    for strip in aside:
        if _is_built_on(strip, back) and not _is_built_on(strip, staying):
            channels.wanted[strip], strip.mute = strip[ASIDE_KEY][0], bool(strip[ASIDE_KEY][1])
            del strip[ASIDE_KEY]


def _retime(
    channels: ChannelMover, pieces: list[Any], old: StripSlot, new: StripSlot, reload: bool
) -> list[Any]:
    """Move a strip's pieces to its new slot. Returns those that no longer fit, and drops them."""
    spans, slide = {piece: strip_frames(piece) for piece in pieces}, new.origin - old.origin
    wanted = dict(zip(spans, retime_pieces([*spans.values()], old, new), strict=True))
    spare = [piece for piece in pieces if not wanted[piece]] if any(wanted.values()) else []
    pieces[:] = [piece for piece in pieces if piece not in spare]
    for piece in pieces:
        if reload:
            piece.channel = channels.parking
            reload_strip_length(piece)
        if reload or slide or wanted[piece] != spans[piece]:
            channels.move(piece, slide, wanted[piece] or spans[piece])
    return spare


def _update_speed(
    sequencer: Any,
    channels: ChannelMover,
    speeds: Any,
    pieces: Sequence[Any],
    old: StripSlot,
    new: StripSlot,
) -> None:
    for strip in pieces if abs(old.speed - new.speed) > SPEED_TOLERANCE else ():
        if strip.volume == old.values["volume"]:
            strip.volume = new.values["volume"]
        if strip in speeds:  # even at a speed of 1, since it may hold the artist's work
            speeds[strip].speed_factor = new.speed_factor
        elif new.speed != 1:
            _add_speed(sequencer, channels, strip, new)


def _add_shot_strip(
    sequencer: Any, scene: Any, channels: ChannelMover, meta: Any, shot: PlayedShot, slot: StripSlot
) -> Any:
    """Add the shot's strip, inside the previous shot's `meta` if that spans its frames."""
    inside = meta and slot.start in strip_frames(meta) and slot.stop - 1 in strip_frames(meta)
    strips = strips_in(meta) if inside else strips_of(sequencer)
    strip = strips.new_scene(_strip_name(shot), scene, channels.parking, slot.origin)
    channels.move(strip, 0, range(slot.start, slot.stop))
    strip.scene_input, strip.scene_camera, strip.select = "CAMERA", shot.camera, False
    channels.wanted[strip] = PICTURE_CHANNEL
    for name, value in slot.values.items():
        setattr(strip, name, value)
    if slot.speed != 1:
        _add_speed(sequencer, channels, strip, slot)
    return strip


def _add_speed(sequencer: Any, channels: ChannelMover, strip: Any, slot: StripSlot) -> None:
    strips = strips_in(meta) if (meta := strip.parent_meta()) else strips_of(sequencer)
    speed = new_speed_strip(strips, f"{strip.name} speed", strip, channels.parking)
    channels.park(speed)
    speed.speed_factor, speed[SLOT_KEY] = slot.speed_factor, speed.name
    channels.wanted[speed] = min(channels.wanted[strip] + 1, LAST_CHANNEL)


def _strip_name(shot: PlayedShot) -> str:
    return f"{shot.camera.name} {shot.timing}".strip()


def _give_name(pieces: Sequence[Any], name: str, slots: Collection[str]) -> None:
    """Name the strip, apart from the names of `slots`, which Blender does not know of."""
    pieces[0].name, numbers = name, count(1)
    while pieces[0].name in slots:
        pieces[0].name = f"{name[:MAX_STEM_CHARACTERS]}.{next(numbers):03}"
    for strip in pieces:
        strip[SLOT_KEY] = pieces[0].name


def _set_camera(
    pieces: Sequence[Any], old: StripSlot, shot: PlayedShot, new: StripSlot
) -> StripSlot:
    """Give the strips their shot's camera, unless the artist chose another."""
    for strip in pieces:
        if strip.scene_camera != shot.camera and not has_own_camera(strip, old):
            strip.scene_camera = shot.camera
        # A pointer would keep alive a camera that nothing else holds, so that one goes by name.
        if shot.camera.users > len(shot.camera.users_collection):
            if strip.get(CAMERA_KEY) != shot.camera:
                strip[CAMERA_KEY] = shot.camera
        elif CAMERA_KEY in strip:
            del strip[CAMERA_KEY]
    return replace(new, name=old.name)


def rename_strips(
    sequencer: Any, slots: Sequence[StripSlot], shots: Sequence[PlayedShot]
) -> tuple[StripSlot, ...]:
    """Name each strip after its shot, unless the artist has named it. Returns the slots."""
    pieces, speeds, named = pieces_by_slot(sequencer), speed_strips(sequencer), list(slots)
    due = {
        number: pieces[slot.name]
        for number, (slot, shot) in enumerate(zip(slots, shots, strict=False))
        if slot.name and pieces[slot.name][0].name == slot.name
        if _strip_name(shot) not in (slot.name, slot.name.rpartition(".")[0])
    }
    others = {slot.name for number, slot in enumerate(slots) if number not in due}
    for number, (strip, *_) in due.items():  # first, since two may be swapping names
        strip.name = f"{SLOT_KEY} {number}"
    for number, strips in due.items():
        _give_name(strips, _strip_name(shots[number]), others)
        if (speed := speeds.get(strips[0])) and speed.name == speed[SLOT_KEY]:
            speed.name = f"{strips[0].name} speed"
            speed[SLOT_KEY] = speed.name
        named[number] = replace(slots[number], name=strips[0].name)
    return tuple(named)


def _move_titles(sequencer: Any, channels: ChannelMover, old: range, new: range) -> None:
    """Move the artist's strips that lie wholly before or after the cut with that end of it."""
    for strip in list(strips_of(sequencer)) if old else ():
        frames = strip_frames(strip)
        by = (new.stop - old.stop) * (frames.start >= old.stop)
        by += (new.start - old.start) * (frames.stop <= old.start)
        if by and not strip_inputs(strip) and not _holds_generated(strip):
            channels.move(strip, by, range(frames.start + by, frames.stop + by))


def _holds_generated(strip: Any) -> bool:
    return is_generated_strip(strip) or (
        strip.type == "META" and any(map(_holds_generated, strips_in(strip)))
    )


def _contents(meta: Any) -> range:
    inner = [strip_frames(strip) for strip in strips_in(meta) if ASIDE_KEY not in strip]
    if not inner:
        return strip_frames(meta)
    return range(min(each.start for each in inner), max(each.stop for each in inner))


def _generated_metas(sequencer: Any) -> list[tuple[Any, range, range]]:
    """The meta strips that hold ours, innermost first, each with its frames and its contents'."""
    strips = reversed(list(strips_of(sequencer, nested=True)))
    return [
        (s, strip_frames(s), _contents(s))
        for s in strips
        if s.type == "META" and _holds_generated(s)
    ]


def _fit_metas(channels: ChannelMover, metas: Iterable[tuple[Any, range, range]]) -> None:
    for meta, frames, old in metas:
        new = _contents(meta)
        wanted = range(frames.start + new.start - old.start, frames.stop + new.stop - old.stop)
        if (wanted or new) != strip_frames(meta):
            channels.move(meta, 0, wanted or new)
