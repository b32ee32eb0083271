"""An edit for other programs: OpenTimelineIO, a CMX 3600 EDL, and CSV.

Each camera is treated as a source clip whose frame numbers are those of the scene's timeline.
Frame 0 is timecode 00:00:00:00, as in Blender.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from fractions import Fraction
from itertools import count
from typing import Any

from ..core.errors import UserError
from ..model.frame_rate import NTSC
from .csv_text import csv_row

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
GENERATORS = {"BL", "BLK", "BLACK", "BARS", "AX", "SLUG"}  # reels with a meaning of their own
TIMECODE_RATES = {*map(Fraction, (24, 25, 30, 48, 50, 60)), *(n * NTSC for n in (24, 30, 48, 60))}
# What the columns of CMX 3600 hold
MAX_EVENTS = 999
MAX_M2_FPS = 999.9
MAX_TITLE_LENGTH = 70


@dataclass(frozen=True)
class Cut:
    """Both ends are included. `start` and `end` are screen frames."""

    camera: str
    start: int
    end: int
    story_start: int
    story_end: int
    speed: float = 1.0
    replay: bool = False
    lens_mm: float | None = None
    size: str = ""
    subjects: tuple[str, ...] = ()
    reason: str = ""

    @property
    def length(self) -> int:
        return self.end - self.start + 1


@dataclass(frozen=True)
class CutList:
    title: str
    fps: Fraction
    cuts: tuple[Cut, ...]


def write_csv(edit: CutList) -> str:
    rows: list[list[Any]] = [["shot", *(field.name for field in fields(Cut))]]
    rows += [[number, *map(_cell, asdict(cut).values())] for number, cut in enumerate(edit.cuts, 1)]
    # Without the byte-order mark, Excel garbles accents.
    return "\ufeff" + "".join(f"{csv_row(row)}\r\n" for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, tuple):
        return "; ".join(value)
    return int(value) if isinstance(value, bool) else value


def write_otio(edit: CutList) -> str:
    def time(frame: int) -> dict[str, Any]:
        return {"OTIO_SCHEMA": "RationalTime.1", "rate": float(edit.fps), "value": float(frame)}

    def item(schema: str, name: str, **rest: Any) -> dict[str, Any]:
        return {"OTIO_SCHEMA": schema, "name": name, "metadata": {}, **rest}

    def clip(cut: Cut) -> dict[str, Any]:
        # A time warp does not change a clip's length, so the duration is the one on the screen.
        span = {"start_time": time(cut.story_start), "duration": time(cut.length)}
        warp = item("LinearTimeWarp.1", "", effect_name="LinearTimeWarp", time_scalar=cut.speed)
        return item(
            "Clip.1",
            cut.camera,
            metadata={"autodirector": asdict(cut)},
            source_range={"OTIO_SCHEMA": "TimeRange.1", **span},
            effects=[warp] * (cut.speed != 1),
            media_reference=item("MissingReference.1", cut.camera),
        )

    track = item("Track.1", "Cameras", kind="Video", children=[clip(cut) for cut in edit.cuts])
    stack, start = item("Stack.1", "tracks", children=[track]), time(edit.cuts[0].start)
    timeline = item("Timeline.1", edit.title, global_start_time=start, tracks=stack)
    return json.dumps(timeline, indent=1, ensure_ascii=False) + "\n"


def write_edl(edit: CutList) -> str:
    if edit.fps not in TIMECODE_RATES:
        rates = ", ".join(f"{float(rate):.5g}" for rate in sorted(TIMECODE_RATES))
        raise _edl_error(f"timecode at {float(edit.fps):g} frames a second, only at {rates}")
    if len(edit.cuts) > MAX_EVENTS:
        raise _edl_error(f"room for {len(edit.cuts)} shots, only for {MAX_EVENTS} events")
    base = round(edit.fps)  # timecode counts 23.976 as 24

    def timecode(frame: int) -> str:
        seconds, frames = divmod(frame, base)
        if not 0 <= seconds < 24 * 3600:
            raise _edl_error(f"timecode for frame {frame}, only from 0 to 24 hours")
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"

    reels = _reel_names(cut.camera for cut in edit.cuts)
    lines = [f"TITLE: {_one_line(edit.title)[:MAX_TITLE_LENGTH]}", "FCM: NON-DROP FRAME"]
    for number, cut in enumerate(edit.cuts, 1):
        reel = reels[cut.camera]
        ends = (cut.story_start, cut.story_end + 1, cut.start, cut.end + 1)
        lines += ["", f"{number:03}  {reel:<8} V     C        {' '.join(map(timecode, ends))}"]
        if cut.speed != 1:
            if (rate := cut.speed * float(edit.fps)) > MAX_M2_FPS:
                raise _edl_error(f"speed as high as that of '{cut.camera}', {cut.speed:g} times")
            lines.append(f"M2   {reel:<8}       {rate:05.1f}{timecode(cut.story_start):>27}")
        lines.append(f"* FROM CLIP NAME: {_one_line(cut.camera)}")
        if cut.reason:
            lines.append(f"* COMMENT: {_one_line(cut.reason)}")
    return "\r\n".join([*lines, ""])


def _edl_error(what: str) -> UserError:
    return UserError(f"An EDL has no {what}. Export .otio or .csv, which can hold this edit.")


def _one_line(text: str) -> str:
    return CONTROL_CHARACTERS.sub(" ", text).strip()


def _reel_names(cameras: Iterable[str]) -> dict[str, str]:
    """Each camera's reel: its name if that is up to eight plain characters, or else a number."""
    reels, used = {}, set(GENERATORS)
    for camera in dict.fromkeys(cameras):
        reel = camera.upper()
        if reel in used or not re.fullmatch(r"[A-Z0-9_]{1,8}", reel):
            reel = next(name for n in count(1) if (name := f"CAM{n:03}") not in used)
        reels[camera] = reel
        used.add(reel)
    return reels


WRITERS = {".otio": write_otio, ".edl": write_edl, ".csv": write_csv}
