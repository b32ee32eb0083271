"""Reads SRT and WebVTT subtitles: each cue's times, its words, and the name before them."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import charset_normalizer

from ..core.errors import MAX_LISTED, UserError, raise_faults
from ..model.speech import SubtitleCue
from .documents import read_file_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # with more to choose from, short files are misread
MAX_NAME_WORDS, MAX_LINE_LETTERS, MAX_CUE_LINES = 4, 2000, 100
USUAL_LABEL_SHARE = 0.5  # where this many cues have a label of one form, each is a name
_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):([0-5]?\d)(?:[,.:](\d{1,6}))?"
_TIMING = re.compile(rf"(?:\d+\s+)?{_TIME}\s*[-\u2013\u2014]{{1,3}} ?>\s*{_TIME}(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(
    r"\d\S*:.{0,20}-->|-->\s*\d+:|\d+:\d\d:\d\d[,.]\d++(\s*+\S{0,20}\s*+[\d:,.]++)?$"
)
_OTHER_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s++([^<>]++)>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}|[\u200b\u200e\u200f\u202a-\u202e]")
_DASH = re.compile(r"(?:[-\u2010-\u2015](?!-)|>>+)\s*")
_SECOND_DASH = re.compile(r"(?<=[.?!\u2026])\s+(?=[-\u2013\u2014]\s*\w)")
_ASIDE = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\*[^*]*\*")  # a noise, or how a thing is said
_BRACKET_LABEL = re.compile(r"[\[(]([^\[\]()]{1,60})(?:\([^()]*\))?[\])]\s*(:?)\s*")
_COLON_LABEL = re.compile(
    r"([^:\uff1a\[\](),!?\"]{1,60})(?:[\[(][^\[\]()]*[\])]\s*)?[:\uff1a](?!//|\d\d)\s*"
)
_SONG = re.compile(r"[\u2669-\u266c]|^#.*#$")


@dataclass
class _Block:
    """A cue as the file has it."""

    start_s: float
    end_s: float
    lines: list[tuple[int, str]] = field(default_factory=list)  # with their numbers


def read_subtitle_text(path: Path) -> str:
    raw = read_file_bytes(path)
    found = charset_normalizer.from_bytes(raw, threshold=math.inf, cp_isolation=ENCODINGS).best()
    if found is None:
        raise UserError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(found)


def parse_subtitles(text: str, source: str) -> tuple[SubtitleCue, ...]:
    """A cue for each turn of speech, in order of time. Noises and songs are left out."""
    blocks = sorted(_blocks(text, source), key=lambda block: block.start_s)
    cues = [cue for block in blocks for cue in _turns(block)]
    forms = [_label_form(cue) for cue in cues]
    usual = {f for f in set(forms) if f and forms.count(f) >= max(USUAL_LABEL_SHARE * len(cues), 2)}
    pairs = zip(cues, forms, strict=True)
    return tuple(replace(cue, labelled="name") if form in usual else cue for cue, form in pairs)


def _label_form(cue: SubtitleCue) -> str:
    if not cue.label.istitle():
        return ""
    return "[Name]" if cue.written.startswith(("[", "(")) else "Name:"


def strip_cues(text: str, start_s: float, end_s: float) -> list[SubtitleCue]:
    """The turns in a text strip. It may be a title or a note, so no label is surely a name."""
    cues = _turns(_Block(start_s, end_s, [(0, line) for line in text.splitlines()]))
    return [replace(cue, labelled="maybe") for cue in cues if cue.label]


def _blocks(text: str, source: str) -> list[_Block]:
    lines = [line.strip() for line in re.split(r"\r*\n|\r", text.replace("\ufeff", ""))]
    is_vtt = next(filter(None, lines), "").startswith("WEBVTT")
    blocks, faults, is_note = list[_Block](), list[str](), False
    for row, (before, line, after) in enumerate(
        zip(["", *lines], lines, [*lines[1:], ""], strict=False), 1
    ):
        if len(line) > MAX_LINE_LETTERS or (blocks and len(blocks[-1].lines) > MAX_CUE_LINES):
            raise UserError(
                f"{source}:{row}: is too long for subtitles. The limit is {MAX_CUE_LINES} lines "
                f"of {MAX_LINE_LETTERS} letters in a cue."
            )
        if timing := _TIMING.fullmatch(line):
            blocks.append(_Block(_seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])))
            is_note = False
            if blocks[-1].end_s < blocks[-1].start_s:
                faults.append(f"{source}:{row}: this cue ends before it starts.")
        elif is_note or (is_vtt and not before and _OTHER_BLOCK.match(line)):
            is_note = bool(line)
        elif _MEANT_AS_TIMING.match(line) or ("-->" in line and before.isdigit()):
            example = "00:01:02,500 --> 00:01:04,000".replace(",", "." if is_vtt else ",")
            faults.append(f"{source}:{row}: {line[:60]!r} must be two times, as in {example}.")
        elif (line.isdigit() or (is_vtt and not before)) and _TIMING.fullmatch(after):
            continue  # the next cue's number or name
        elif line.isdigit() and not before:
            following = next(filter(None, lines[row : row + 3]), "")
            if not ("-->" in following or _MEANT_AS_TIMING.match(following)):
                faults.append(f"{source}:{row}: cue {line[:20]} has no times under its number.")
        elif line and blocks:
            blocks[-1].lines.append((row, line))
    raise_faults(faults[:MAX_LISTED])
    if not blocks:
        raise UserError(
            f"{source}: has no cues. It must be SRT or WebVTT, with times such as "
            "00:01:02,500 --> 00:01:04,000."
        )
    return blocks


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")


def _turns(block: _Block) -> list[SubtitleCue]:
    """What each speaker says in the cue. They share its time by the length of their words."""
    turns: list[SubtitleCue] = []
    for piece in _pieces(block):
        last = turns[-1] if turns else None
        starts = piece.new_turn or piece.labelled == "name"
        starts |= bool(piece.label and last and last.label and piece.label[0].isupper())
        if last and not starts:
            words, written = f"{last.words} {piece.written}", f"{last.written} {piece.written}"
            turns[-1] = replace(last, words=words, written=written)
        else:
            turns.append(piece)
    tidied = (
        replace(t, words=_spoken(t.words), written=" ".join(t.written.split())) for t in turns
    )
    turns = [t for t in tidied if re.search(r"\w", t.words) and not _SONG.search(t.written)]
    if turns[1:]:  # the first dash of two only says that there are two
        turns[0] = replace(turns[0], new_turn=False)
    timed, start = [], block.start_s
    per_letter = (block.end_s - start) / max(sum(len(turn.words) for turn in turns), 1)
    for turn in turns:
        end = start + per_letter * len(turn.words)
        timed.append(replace(turn, start_s=start, end_s=end))
        start = end
    return timed


def _spoken(words: str) -> str:
    return " ".join(_ASIDE.sub(" ", words).split())


def _pieces(block: _Block) -> Iterator[SubtitleCue]:
    """Each line of the cue, split where another voice begins."""
    for row, line in block.lines:
        for part in re.split(r"\\N|<br ?/?>|(?=<v[ .])", line):
            voice, plain = _VOICE.search(part), html.unescape(_TAG.sub("", part)).strip()
            for text in _SECOND_DASH.split(plain) if _DASH.match(plain) else [plain]:
                dash = _DASH.match(text)
                words = text[dash.end() :] if dash else text
                piece = SubtitleCue(0, 0, words, row, new_turn=bool(dash), written=words)
                if voice:
                    name = html.unescape(voice[1]).strip()
                    yield replace(piece, label=name, labelled="name", written=f"{name}: {words}")
                elif words:
                    yield _with_label(piece)


def _with_label(piece: SubtitleCue) -> SubtitleCue:
    """Take off the front of the words what may be a name: NAME: or [Name]."""
    text = piece.words
    aside = _BRACKET_LABEL.match(text)
    found = _COLON_LABEL.match(text, aside.end() if aside else 0)
    if aside and found and aside[1][0].isupper() and not found[1].isupper():
        found = None  # "[Anna] Listen: no."
    if found and _may_be_name(found[1]):
        is_sure = found[1].isupper()
    elif found := aside:
        is_sure = bool(aside[2])
    else:
        return piece
    label, words = found[1].strip(), text[found.end() :]
    return replace(piece, label=label, words=words, labelled="name" if is_sure else "maybe")


def _may_be_name(label: str) -> bool:
    """One word, or a few of which the first and the last have no small initial."""
    words = label.split()
    ends_are_capital = not any(word[0].islower() for word in (*words[:1], *words[1:][-1:]))
    is_sentence = any(word[0].islower() and word not in ("and", "to") for word in words[1:-1])
    fits = len(words) == 1 or (ends_are_capital and not is_sentence)
    return fits and len(words) <= MAX_NAME_WORDS and any(map(str.isalpha, label))
