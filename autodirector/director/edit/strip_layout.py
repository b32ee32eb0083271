"""Where each shot's strip goes in the sequencer, and how the artist's changes move with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...maths.arrays import Array
from ...model.played_shot import PlayedShot

# Blender 5.2 repeats a frame when a speed strip has just asked for exactly the next screen frame.
SPEED_NUDGE = 1e-4
AT_END_FRAMES = 1  # a key this near to a strip's end is on that end
# In matching, the same camera and a full overlap each score 1. These only break ties.
SAME_SPEED_SCORE, CAMERA_ONLY_SCORE, SET_ASIDE_SCORE = 0.01, 1e-6, 1e-7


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
        """The properties in which its strip differs from a new scene strip."""
        volume = float(self.speed == 1)  # a speed strip leaves the sound at its own speed
        return {"volume": volume, "color_tag": "COLOR_02" if self.replay else "NONE"}

    @property
    def speed_factor(self) -> float:
        return self.speed + SPEED_NUDGE * (self.speed > 1)


@dataclass(frozen=True)
class StripRecord:
    """What was last written into a sequencer scene."""

    slots: tuple[StripSlot, ...] = ()
    story_frames: tuple[int, int] = (0, 0)  # the story's frame range, ends included
    settings: dict[str, str] = field(default_factory=dict)  # the screen's, as we left them

    @property
    def frames(self) -> range:
        """The screen frames that the cut fills."""
        live = [slot for slot in self.slots if not slot.aside]
        return range(live[0].start, live[-1].stop) if live else range(0)


def lay_out_slots(first_frame: int, shots: Sequence[PlayedShot]) -> list[StripSlot]:
    """A slot for each shot, end to end from the first frame."""
    slots, frame = [], first_frame
    for shot in shots:
        frames = shot.start, shot.end + 1, frame, frame + shot.length
        origin = frame - shot.start + first_frame
        slots.append(StripSlot(shot.camera.name, shot.replay, float(shot.speed), *frames, origin))
        frame += shot.length
    return slots


def match_slots(old: Sequence[StripSlot], new: Sequence[StripSlot]) -> dict[int, StripSlot]:
    """By index, the old slot that each new one takes over: a greedy match on camera and overlap."""
    if not (old and new):
        return {}

    def both(name: str) -> tuple[Any, Any]:
        rows, columns = (np.array([getattr(slot, name) for slot in each]) for each in (old, new))
        return rows[:, None], columns

    starts, stops = both("story_start"), both("story_stop")
    shared = (np.minimum(*stops) - np.maximum(*starts)).clip(0)
    shared = shared / (np.maximum(*stops) - np.minimum(*starts))
    camera, aside = np.equal(*both("camera")), both("aside")[0]
    overlapping = shared + camera + SAME_SPEED_SCORE * np.equal(*both("speed"))
    scores = np.where(shared > 0, overlapping, CAMERA_ONLY_SCORE * camera)
    # One that was set aside returns only to its own shot, and only if no other strip has that.
    scores = np.where(aside, SET_ASIDE_SCORE * camera * shared, scores) * np.equal(*both("replay"))
    pairs: dict[int, StripSlot] = {}
    taken = set()
    for row, column in sorted(np.argwhere(scores).tolist(), key=lambda at: -scores[*at]):
        if row not in taken and column not in pairs:
            taken.add(row)
            pairs[column] = old[row]
    return pairs


def retime_pieces(spans: Sequence[range], old: StripSlot, new: StripSlot) -> list[range]:
    """The new frames of a strip's pieces, empty for one that no longer fits.

    Each outer end moves as far as the shot's, so trims are kept. Splits stay with the content.
    """
    slide = new.origin - old.origin
    start, stop = min(span.start for span in spans), max(span.stop for span in spans)
    whole = range(start + new.start - old.start, stop + new.stop - old.stop)
    whole = whole or range(new.start, new.stop)
    return [
        range(
            whole.start if span.start == start else max(span.start + slide, whole.start),
            whole.stop if span.stop == stop else min(span.stop + slide, whole.stop),
        )
        for span in spans
    ]


def follow_frame_range(now: range, old: range, new: range, others: Sequence[range]) -> range:
    """The sequencer's frame range, which is `now`, once the cut goes from `old` frames to `new`.

    An end that the artist moved outwards keeps its margin, and still reaches their `others`
    strips. One that they moved inwards stays.
    """
    start, stop = new.start, new.stop
    if not old:
        return new
    if now.start < old.start:
        reached = max(now.start, min((frames.start for frames in others), default=new.start))
        start = min(now.start + new.start - old.start, reached)
    elif old.start < now.start and now.start in new:
        start = now.start
    if now.stop > old.stop:
        reached = min(now.stop, max((frames.stop for frames in others), default=new.stop))
        stop = max(now.stop + new.stop - old.stop, reached)
    elif start < now.stop < min(old.stop, new.stop):
        stop = now.stop
    return range(start, stop)


def retime_keys(frames: Array, values: Array, old: range, new: range) -> Array:
    """The frames of a strip's keys once it goes from `old` frames to `new`.

    Each run of changing values, such as a fade, keeps its distance from the nearer end. Keys that
    span the strip, or that no longer fit, are scaled to its new length.
    """
    if len(old) == len(new) or not old:
        return frames + new.start - old.start
    scaled = np.interp(frames, (old.start, old.stop), (new.start, new.stop))
    scaled += frames - frames.clip(old.start, old.stop)
    moved = frames.astype(float)
    for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(values) == 0) + 1):
        head, tail = frames[run[0]] - old.start, old.stop - frames[run[-1]]
        if len(run) > 1 and max(head, tail) <= AT_END_FRAMES:
            return _scale_between_ends(frames, old, new) if len(new) > 2 * AT_END_FRAMES else scaled
        moved[run] += new.start - old.start if head <= tail else new.stop - old.stop
    inside = moved[(frames >= old.start) & (frames <= old.stop)]
    fits = (np.diff(moved) > 0).all() and ((inside >= new.start) & (inside <= new.stop)).all()
    return moved if fits else scaled


def _scale_between_ends(frames: Array, old: range, new: range) -> Array:
    """The frames scaled so that keys on the first and last frames stay on them."""
    last = old.stop - 1
    inside = np.interp(frames, (old.start, last), (new.start, new.stop - 1))
    result: Array = inside + frames - frames.clip(old.start, last)
    return result
