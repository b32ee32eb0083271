"""Finds the frame of an event or a line that a plan's time names, as in "Ben.fall" or "line.2"."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ....core.errors import MAX_LISTED, suggestion
from ....core.names import to_nfc
from ....model.events import KINDS, LASTING_KINDS
from ....model.marks import FORMS, split_words
from ....model.shots import Happening

LINE = "line"  # the plan's word for a `talk`
MUTUAL_KINDS = ("collision", "meet", "near_miss")  # either of the two may be named
_TAIL = re.compile(
    r"(?:[.\s#]+(0|[1-9]\d{0,8}|first|last))?(?:[.\s]+(start|end|peak))?$", re.IGNORECASE
)
_QUOTED = re.compile(r"[\"'\u2018\u201c\u201e](.+)[\"'\u2019\u201d\u201c]", re.DOTALL)
MAX_NAME_LENGTH = 500


class EventsUnknown(Exception):
    """The name may be an event's, but the scene has yet to be analysed."""


@dataclass(frozen=True)
class _Name:
    text: str  # without the two below
    number: str  # from 1, "first", "last" or ""
    edge: str  # "start", "end", "peak" or ""
    actor: str = ""
    kind: str = ""
    said: str = ""


class EventTimes:
    """`objects` and `patterns` are the names that the scene and the preset have."""

    def __init__(
        self,
        objects: Collection[str],
        patterns: Collection[str],
        events: Sequence[Happening] | None = None,
    ) -> None:
        self.objects, self.patterns = objects, patterns
        self._kinds = {(*split_words(kind),): kind for kind in (*KINDS, *patterns)}
        self._kinds[LINE,] = "talk"
        self.events = events and sorted((e for e in events if e.source != "predicted"), key=_moment)

    def words(self) -> list[str]:
        """The kinds that can be named, for suggestions."""
        return [LINE, *KINDS, *self.patterns]

    def frame(self, written: str) -> int | None:
        """The scene frame, or None if that is no way to name an event.

        Raises ValueError with the cause if there is no such event, or if there are several.
        """
        if not (name := self._parse(written.strip())):
            return None
        if self.events is None:
            raise EventsUnknown
        found, head = self._matching(name), f"names '{written.strip()}',"
        if not found:
            raise ValueError(f"{head} but {self._none_found(name)}")
        number = {"": 1, "first": 1, "last": len(found)}.get(name.number) or int(name.number)
        if not 1 <= number <= len(found):
            count = "is only 1" if len(found) == 1 else f"are only {len(found)}"
            raise ValueError(f"{head} but there {count}: {_listed(name, found)}.")
        if len(found) > 1 and not name.number:
            raise ValueError(f"{head} which could be any of {len(found)}: {_listed(name, found)}.")
        event = found[number - 1]
        edges = {"start": event.start, "end": event.end + 1, "peak": event.frame}
        return edges.get(name.edge, _moment(event))

    def _parse(self, written: str) -> _Name | None:
        if len(written) > MAX_NAME_LENGTH:
            return None
        tail = _TAIL.search(written)
        assert tail
        number, edge = ((part or "").lower() for part in tail.groups())
        # "Anna.start" is her setting off, since a name alone is no event.
        for cut in ((written[: tail.start()], number, edge), (written, "", "")):
            text = cut[0]
            if quoted := _QUOTED.fullmatch(text):
                return _Name(*cut, said=quoted[1])
            if kind := self._kind_of(text):
                return _Name(*cut, kind=kind)
            spelled = to_nfc(text)
            actors = [
                n
                for n in self.objects
                if re.match(rf"{re.escape(to_nfc(n))}[.\s]+\S", spelled, re.I)
            ]
            if actor := max(actors, key=lambda n: (len(n), text.startswith(n), n), default=""):
                return _Name(*cut, actor, self._kind_of(spelled[len(to_nfc(actor)) :]))
        return None

    def _kind_of(self, text: str) -> str:
        words = tuple(split_words(text))
        return self._kinds.get(words) or FORMS.get(words, "")

    def _matching(self, name: _Name) -> list[Happening]:
        def matches(event: Happening) -> bool:
            if name.said:
                return bool(_plain(name.said).strip()) and _plain(name.said) in _plain(event.said)
            mutual = event.kind in MUTUAL_KINDS or event.source == "recognised"
            by_actor = not name.actor or name.actor in event.objects[: None if mutual else 1]
            as_listed = _plain(name.text) == _plain(event.words)  # as `analyse` words it
            return as_listed or (by_actor and event.kind == name.kind)

        return list(filter(matches, self.events or ()))

    def _none_found(self, name: _Name) -> str:
        events = self.events or ()
        if name.said:
            lines = [event.said for event in events if event.said]
            return f"no line has those words. {suggestion(name.said, lines) or 'Give subtitles.'}"
        known = {_word(event) for event in events if not name.actor}
        known |= {f"{e.objects[0]}.{_word(e)}" for e in events if name.actor in e.objects[:1]}
        known |= {f"{e.objects[0]}.{_word(e)}" for e in events if e.kind == name.kind}
        listed = ", ".join(sorted(known)[: 2 * MAX_LISTED])
        hint = f"There are: {listed}." if known else "`analyse` lists what was."
        return f"no such event was found. {hint} A marker can name any frame."


def _moment(event: Happening) -> int:
    """The start of what lasts, such as a line, and the peak of the rest."""
    return event.start if event.kind in LASTING_KINDS else event.cue


def _word(event: Happening) -> str:
    return LINE if event.kind == "talk" else event.kind


def _plain(text: str) -> str:
    """Its words alone, each between spaces."""
    return " ".join(("", *split_words(to_nfc(text).casefold()), ""))


def _listed(name: _Name, events: Sequence[Happening]) -> str:
    rows = [
        f"{name.text}.{number} ({event.words}, frame {_moment(event)})"
        for number, event in enumerate(events[:MAX_LISTED], 1)
    ]
    return ", ".join(rows) + ", ..." * (len(events) > MAX_LISTED)
