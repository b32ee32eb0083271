"""Reads a cut list in CSV: our own export, an editor's index, or a shot list typed in a sheet."""

from __future__ import annotations

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf

from ....core.errors import UserError, raise_faults
from ....core.schema import read_flag
from ....model.marks import split_words
from .clips import TIMECODE, EditorsCut, ListedClip, choose_timecode, playing_rate, stated_rate

DELIMITERS, HEADER_ROWS = ",;\t|", 30  # the second is how far down the headings may be
# The headings of each column, the likeliest first, without any word for a unit.
HEADINGS = {
    "start": "record in, rec in, timeline in, sequence in, master in, start, in, first, from, "
    "cut in, begin",
    "end": "record out, rec out, timeline out, sequence out, master out, end, out, last, to, "
    "cut out",
    "duration": "record duration, duration, length, cut duration, dur",
    "story_start": "story start",
    "story_end": "story end",
    "speed": "speed",
    "replay": "replay",
    "track": "track, v",
    "rate": "fps, rate",
    "name": "camera, name, clip name, shot name, shot code, clip, shot",
    "size": "size, shot size, framing",
    "subjects": "subjects, subject",
    "lens_mm": "lens mm, lens, focal length",
    "reason": "reason, note, notes, description, comment, comments",
}
UNIT_WORDS = dict.fromkeys(("frame", "frames", "f"), "frames")
UNIT_WORDS |= dict.fromkeys(("s", "sec", "secs", "second", "seconds", "time"), "seconds")
UNIT_WORDS |= dict.fromkeys(("tc", "timecode"), "")
TIME_COLUMNS, DETAILS = ("start", "end", "duration"), ("size", "subjects", "lens_mm", "reason")
EMPTY_CELLS = ("", "-", "n/a", "na", "null", "none", "nan", "#n/a")
SECONDS_FIT = 1.1  # whole numbers that would fit the scene this well as seconds may be seconds
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
_NUMBER = re.compile(r"([-+]?(?:\d{1,12}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?0?\d)?) ?(s|sec|f)?", re.I)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([., ']\d{3})+")


@dataclass(frozen=True)
class _Table:
    rows: dict[int, dict[str, str]]  # by line, and then by column
    headings: dict[str, str]  # as they were written
    line: int  # of the headings
    above: str  # any title


def is_sheet(text: str) -> bool:
    """Whether text that has no name to go by has the headings of a cut list."""
    with suppress(UserError):
        return len(_read_table(text, "").headings) > 1
    return False


def read_sheet(text: str, source: str, fps: float, frames: range) -> EditorsCut:
    table = _read_table(text, source)
    rows = {line: row for line, row in table.rows.items() if _is_shot(row)}
    times = _Times(replace(table, rows=rows), source, fps, len(frames))
    opening = frames.start / fps if times.unit == "frames" else None
    clips, faults = list[ListedClip](), list[str]()
    for line, row in rows.items():
        try:
            clips.append(times.clip(line, row, clips[-1].end if clips else opening))
        except ValueError as fault:
            faults.append(f"{source}:{line}: {fault}")
    raise_faults(faults)
    ours = all(clip.source for clip in clips)
    return EditorsCut(
        _with_ends(clips, 1 / times.rate if times.unit == "frames" and not ours else 0),
        start=None if table.headings.keys() & {"start", "end"} else 0,
        hour_s=times.code.hour_s,
        in_frames=times.unit == "frames",
        has_story_time=ours,
        warnings=(f"{source}: {times.warning}",) * bool(times.warning),
    )


def _read_table(text: str, source: str) -> _Table:
    """By the delimiter, and under the row, that give the most known columns."""
    best, damage = _Table({}, {}, 0, ""), ""
    for delimiter in DELIMITERS:
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        rows, line = dict[int, list[str]](), 1
        try:
            for cells in reader:
                rows[line], line = [cell.strip() for cell in cells], reader.line_num + 1
            fault = ""
        except csv.Error as error:
            fault = f"{source}:{line}: not valid CSV ({error}). Check its quotes."
        for at in [*rows][:HEADER_ROWS]:
            columns = _columns(rows[at])
            if columns.keys() & TIME_COLUMNS and len(columns) > len(best.headings):
                best, damage = _table_under(at, rows, columns), fault or _overflow(at, rows, source)
    if damage:
        raise UserError(damage)
    if not best.headings:
        raise UserError(
            f"{source}:1: no row has the headings of a cut list. It needs a column named "
            "start, end or duration; or Record In and Record Out."
        )
    return best


def _columns(cells: list[str]) -> dict[str, int]:
    named: dict[str, int] = {}
    for index, cell in enumerate(cells):
        words = split_words(cell.title() if cell.isupper() else cell)
        if words and "=" not in cell:
            bare = {"frames": "length"}.get(words[0], "start")  # a heading that is only a unit
            named.setdefault(" ".join(w for w in words if w not in UNIT_WORDS) or f"{bare}?", index)
    found = {}
    for column, headings in HEADINGS.items():
        guess = {"start": ["start?"], "duration": ["length?"]}.get(column, [])
        if known := [named[each] for each in (*headings.split(", "), *guess) if each in named]:
            found[column] = known[0]
    return found


def _table_under(at: int, rows: dict[int, list[str]], columns: dict[str, int]) -> _Table:
    def row(cells: list[str]) -> dict[str, str]:
        given = {column: cells[index] for column, index in columns.items() if index < len(cells)}
        # An apostrophe, or ="...", only keeps a spreadsheet from taking text for something else.
        plain = {k: re.sub(r"""^'(?=\s*[-=+@\d])|^="(.*)"$""", r"\1", v) for k, v in given.items()}
        kept = {key: cell for key, cell in plain.items() if cell.lower() not in EMPTY_CELLS}
        is_remark = re.match(r"#(?!\d)|(grand )?total\b|sum\b", next(filter(None, cells), ""), re.I)
        return {} if is_remark or cells == rows[at] else kept

    above = " ".join(" ".join(cells) for line, cells in rows.items() if line < at)
    headings = {column: rows[at][index] for column, index in columns.items()}
    return _Table({n: row(cells) for n, cells in rows.items() if n > at}, headings, at, above)


def _overflow(at: int, rows: dict[int, list[str]], source: str) -> str:
    """A fault for a row whose cells may have slid into the wrong columns."""
    width, is_text_last = len(rows[at]), _columns(rows[at]).get("reason") == len(rows[at]) - 1
    for line, cells in rows.items():
        if line > at and any(cells[width:]) and not (is_text_last or cells[0].startswith("#")):
            fix = "Put quotes round a cell that holds a comma."
            return f"{source}:{line}: has more cells than there are headings. {fix}"
    return ""


def _is_shot(row: dict[str, str]) -> bool:
    """Not a heading between scenes, a sound, or a blank. A shot with no times is a fault."""
    is_sound = re.fullmatch(r"a+\d*|audio.*", row.get("track", ""), re.IGNORECASE)
    return not is_sound and bool(row.keys() & TIME_COLUMNS or len(row) > 1)


def _with_ends(clips: list[ListedClip], frame_s: float) -> list[ListedClip]:
    """A clip with no end runs up to the next. With a `frame_s`, the ends were frame numbers, which
    are not included after all if they are the starts of the next rows."""
    gaps = [
        round((b.start - a.end) / frame_s) for a, b in pairwise(clips) if frame_s and a.end < inf
    ]
    if -1 in gaps and 0 not in gaps:
        clips = [replace(clip, end=clip.end - frame_s) for clip in clips]
    starts = sorted({clip.start for clip in clips})
    following = dict(pairwise(starts))
    return [
        replace(clip, end=following.get(clip.start, clip.end)) if clip.end == inf else clip
        for clip in clips
    ]


class _Times:
    """Reads the cells that hold times, in the units that the table as a whole shows."""

    def __init__(self, table: _Table, source: str, fps: float, scene_frames: int) -> None:
        self.headings = table.headings
        cells = [(n, c, row[c]) for n, row in table.rows.items() for c in TIME_COLUMNS if c in row]
        codes = {cell: line for line, _, cell in cells if _is_timecode(cell)}
        rates = [f"fps {row['rate']}" for row in table.rows.values() if "rate" in row]
        stated = stated_rate(" ".join((table.above, *rates[:1])))
        try:
            drops = any(";" in cell for cell in codes)
            self.code, self.warning = choose_timecode(codes, [], stated, drops, fps)
        except ValueError as fault:
            raise UserError(f"{source}:{fault}") from None
        self.rate = self.code.rate if codes else playing_rate(stated or fps, fps)
        self.units = {column: self._stated_unit(column) for column in TIME_COLUMNS}
        bare = [cell for _, column, cell in cells if not self.units[column] and _is_bare(cell)]
        usual = next(filter(None, self.units.values()), "") or ("frames" if codes else "")
        if bare and not usual:
            usual = self._unit_of(bare, table, source, scene_frames / fps)
        self.units = {column: unit or usual for column, unit in self.units.items()}
        placed = [(column, cell) for _, column, cell in cells if column != "duration"]
        in_frames = placed and all(self._is_frame(*each) for each in placed)
        self.unit = "frames" if in_frames else "seconds"

    def _stated_unit(self, column: str) -> str:
        if "story_start" in self.headings:
            return "frames"
        words = split_words(self.headings.get(column, "").lower())
        return next((UNIT_WORDS[word] for word in reversed(words) if word in UNIT_WORDS), "")

    def _unit_of(self, numbers: list[str], table: _Table, source: str, scene_s: float) -> str:
        """Numbers with fractions are seconds. Whole ones are frames, unless either would do."""
        plain = [_number(cell, "seconds") for cell in numbers if not _GROUPED.fullmatch(cell)]
        if any(value % 1 for value in plain):
            return "seconds"
        values = [_number(cell, "frames") for cell in numbers]
        are_places = table.headings.keys() & {"start", "end"}
        reach, span = (max(values), max(values) - min(values)) if are_places else (sum(values),) * 2
        # 4.500 is a time to the millisecond, or 4,500 frames as some countries write them.
        marked = [_number(n, "seconds") for n in numbers if re.fullmatch(r"[1-9]\d*[.,]\d{3}", n)]
        as_seconds = max(marked + plain, default=reach) if marked else reach
        if 1 < as_seconds <= SECONDS_FIT * scene_s and span > scene_s * self.rate * SECONDS_FIT:
            return "seconds"
        if 1 < reach <= SECONDS_FIT * scene_s:
            heading = next(table.headings[c] for c in TIME_COLUMNS if c in table.headings)
            raise UserError(
                f"{source}:{table.line}: its times could be frames or seconds. Name the column "
                f"'{heading} (frames)' or '{heading} (seconds)'."
            )
        return "frames"

    def _is_frame(self, column: str, cell: str) -> bool:
        return cell[-1] in "fF" or (_is_bare(cell) and self.units[column] == "frames")

    def seconds(self, column: str, cell: str) -> float:
        """Raises ValueError with the cause."""
        if _is_timecode(cell):
            return self.code.seconds(cell)
        if clock := _CLOCK.fullmatch(cell):
            return (
                3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
            )
        if not (_NUMBER.fullmatch(cell) or _is_bare(cell)):
            raise ValueError(
                f"'{self.headings[column]}' must be a frame, seconds or a timecode, not {cell!r}."
            )
        if not self._is_frame(column, cell):
            return _number(cell, "seconds")
        if (frame := _number(cell, "frames")) % 1:
            raise ValueError(f"'{self.headings[column]}' must be a whole frame, not {cell!r}.")
        return (frame + (column == "end")) / self.rate

    def clip(self, line: int, row: dict[str, str], cursor: float | None) -> ListedClip:
        """With no start it begins at `cursor`, or if that is None, on the hour."""
        times = {
            column: self.seconds(column, row[column]) for column in TIME_COLUMNS if column in row
        }
        if not times or ("start" not in times and cursor == inf):
            needed = next(self.headings[c] for c in TIME_COLUMNS if c in self.headings)
            raise ValueError(f"the shot has no '{needed}'.")
        if cursor is None:
            cursor = times.get("end", 0) // self.code.hour_s * self.code.hour_s
        start = times.get("start", cursor)
        end = times.get("end", start + times.get("duration", inf))
        if end <= start:
            said = ", ".join(f"{self.headings[column]} {row[column]}" for column in times)
            raise ValueError(f"the shot ends before it starts: {said}.")
        name = row.get("name", "")
        details = {key: row[key] for key in DETAILS if key in row}
        clip = ListedClip(line, start, end, "" if _is_bare(name) else name, details=details)
        if not ("story_start" in row and "story_end" in row):
            return clip
        first, last, speed = (
            self._plain(row, key) for key in ("story_start", "story_end", "speed")
        )
        try:
            replay = read_flag(row["replay"].removesuffix(".0")) if "replay" in row else False
        except ValueError as fault:
            raise ValueError(f"'{self.headings['replay']}' {fault}") from None
        source = first / self.rate, (last + 1) / self.rate
        return replace(clip, source=source, speed=speed, replay=replay)

    def _plain(self, row: dict[str, str], column: str) -> float:
        if not _is_bare(cell := row.get(column, "1")):
            raise ValueError(f"'{self.headings[column]}' must be a number, not {cell!r}.")
        return _number(cell, "seconds" if column == "speed" else "frames")


def _is_timecode(cell: str) -> bool:
    """00:00:04.500 and 00:00:04,50 are times on a clock."""
    return bool(re.fullmatch(TIMECODE, cell)) and not _CLOCK.fullmatch(cell)


def _is_bare(cell: str) -> bool:
    """Whether it is a number with no unit."""
    cell = _with_plain_spaces(cell)
    return bool(_GROUPED.fullmatch(cell) or ((found := _NUMBER.fullmatch(cell)) and not found[2]))


def _number(cell: str, unit: str) -> float:
    """Frames are whole, so in them a comma or a point before three digits marks thousands."""
    cell = _with_plain_spaces(cell)
    found = _NUMBER.fullmatch(cell)
    if _GROUPED.fullmatch(cell) and (unit == "frames" or not found):
        return float(re.sub(r"[., ']", "", cell))
    assert found
    return float(found[1].replace(",", "."))


def _with_plain_spaces(cell: str) -> str:
    return re.sub(r"\s", " ", cell)
