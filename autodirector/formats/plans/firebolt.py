"""FireBolt's camera-plan XML, as the tables of a shot plan.

FireBolt counts milliseconds, and is left-handed with Y up: its (x, y, z) is Blender's (x, z, y).
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from xml.parsers import expat

from ...core.errors import UserError, suggestion
from ...core.limits import MAX_NESTING
from ...core.schema import KeyPath
from ..documents import Document, nesting_error
from .writer import HEADER

SIZES = {
    "ExtremeCloseUp": "extreme_close",
    "CloseUp": "close",
    "Waist": "medium",
    "Full": "full",
    "Long": "long",
    "ExtremeLong": "extreme_long",
    "ExtremeLongLong": "extreme_long",
    # These name a subject, and leave its size open.
    "Angle": "",
    "None": "",
}
ANGLES = {"High": "high", "Medium": "level", "Low": "low"}
HEADINGS = {"Toward": "front", "Away": "back", "Left": "left", "Right": "right"}
AXES = {word: word.lower() for word in ("Dolly", "Crane", "Pan", "Tilt", "Focus")}
DIRECTIVES = {"To": "to", "With": "with"}
# Each element's attributes, and the elements that it may hold.
ELEMENTS = {
    "cameraPlan": ("name Version version", "blocks"),
    "blocks": ("", "block"),
    "block": ("storyTime", "shotFragments"),
    "shotFragments": ("", "shotFragment"),
    "shotFragment": (
        "duration startTime endTime anchor height pan lens f-stop focus shake",
        "framings angle direction movements",
    ),
    "framings": ("", "framing"),
    "framing": ("framingType framingTarget", ""),
    "angle": ("target angleSetting", ""),
    "direction": ("target heading", ""),
    "movements": ("", "movement"),
    "movement": ("type directive subject", ""),
}
_FRAGMENTS = ("shotFragments", "shotFragment")  # the way down from a block to its fragments
_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_BARE_POINT = re.compile(rf"\s*{_NUMBER}\s*(?:,\s*{_NUMBER}\s*)+")


@dataclass
class XmlElement:
    name: str
    attributes: dict[str, str]
    line: int
    children: list[XmlElement] = field(default_factory=list)

    def below(self, *names: str) -> Iterator[XmlElement]:
        for child in (child for child in self.children if child.name == names[0]):
            yield from child.below(*names[1:]) if names[1:] else (child,)


def _parse_xml(text: str, source: str) -> XmlElement:
    parser, open_elements = expat.ParserCreate("utf-8", " "), [XmlElement("", {}, 1)]

    def start(name: str, attributes: dict[str, str]) -> None:
        own = {key: value for key, value in attributes.items() if " " not in key}
        element = XmlElement(name.rpartition(" ")[2], own, parser.CurrentLineNumber)
        if len(open_elements) > MAX_NESTING:
            raise nesting_error(f"{source}:{element.line}", element.name)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_type(*_: Any) -> None:
        raise UserError(f"{source}:{parser.CurrentLineNumber}: a camera plan has no DOCTYPE.")

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, refuse_type
    parser.EndElementHandler = lambda name: open_elements.pop()
    try:
        parser.Parse(text.removeprefix("\ufeff").encode(errors="replace"), True)
    except expat.ExpatError as fault:
        cause = expat.ErrorString(fault.code)
        raise UserError(f"{source}:{fault.lineno}: not valid XML ({cause}).") from None
    return open_elements[0].children[0]


def read_camera_plan(text: str, source: str, faults: list[str]) -> Document:
    """Translate the XML to a plan's tables, with the XML's line numbers. Faults are appended."""
    root = _parse_xml(text, source)
    if root.name != "cameraPlan":
        raise UserError(f"{source}:{root.line}: is <{root.name}>, and not FireBolt's <cameraPlan>.")
    reader = _FireBoltReader(source, faults)
    reader.check(root)
    blocks = [block for block in root.below("blocks", "block") if any(block.below(*_FRAGMENTS))]
    shots = [reader.block(block, ("shot", number)) for number, block in enumerate(blocks)]
    return Document(HEADER | {"shot": shots}, source, reader.lines)


def _number(text: str) -> float:
    """Parse a number, also as in "35mm" and "f/2.8"."""
    found = re.fullmatch(rf"(?:f/?)?({_NUMBER})\s*(?:mm)?", text.strip(), re.IGNORECASE)
    if not found:
        raise ValueError(f"must be a number, not '{text}'.")
    return float(found[1])


def _target(text: str, amount: Callable[[float], float] | None = None) -> Any:
    """Parse a position or a name; or a number, if `amount` is given to convert it."""
    inner = text.strip().removeprefix("(").removesuffix(")")
    if _BARE_POINT.fullmatch(inner) or re.fullmatch(r"\s*\([-+\d\s.,;]*\)?\s*", text):
        parts = [_number(part) for part in inner.split(",")]
        if len(parts) not in (2, 3):
            raise ValueError(f"must be x,z or x,y,z, not '{text}'.")
        return [parts[0], parts[-1], *parts[1:-1]]
    return amount(float(text)) if amount and re.fullmatch(_NUMBER, text.strip()) else text


def _seconds(milliseconds: str) -> float:
    return _number(milliseconds) / 1000


def _heading(degrees: float) -> float:
    """From degrees clockwise from Blender's +Y to a plan's, anticlockwise from -Y."""
    return (180 - degrees) % 360


def _word(words: Mapping[str, str], text: str) -> str:
    for theirs, ours in words.items():
        if theirs.lower() == text.strip().lower():
            return ours
    raise ValueError(f"cannot be '{text}'. {suggestion(text, words)}")


_AMOUNTS: dict[str, Callable[[float], float]] = {
    "crane": float,
    "pan": _heading,
    "tilt": lambda down: (180 - down) % 360 - 180,
    "focus": float,
}
_ATTRIBUTES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "anchor": ("anchor", _target),
    "height": ("height", _number),
    "pan": ("heading", lambda text: _heading(_number(text))),
    "lens": ("lens_mm", _number),
    "f-stop": ("fstop", _number),
    "shake": ("handheld", lambda text: min(_number(text), 1)),
}


class _FireBoltReader:
    def __init__(self, source: str, faults: list[str]) -> None:
        self.source, self.faults = source, faults
        self.lines: dict[KeyPath, int] = {}

    def fault(self, element: XmlElement, cause: str) -> None:
        self.faults.append(f"{self.source}:{element.line}: {cause}".strip())

    def check(self, element: XmlElement) -> None:
        attributes, children = (names.split() for names in ELEMENTS[element.name])
        for key in (key for key in element.attributes if key not in attributes):
            self.fault(element, f"<{element.name}> has no '{key}'. {suggestion(key, attributes)}")
        for child in element.children:
            if child.name in children:
                self.check(child)
            else:
                hint = suggestion(child.name, children)
                self.fault(child, f"<{child.name}> cannot be in <{element.name}>. {hint}")

    def value(
        self, element: XmlElement, key: str, read: Callable[[str], Any], needed: bool = True
    ) -> Any:
        if (text := element.attributes.get(key, "")).strip():
            try:
                return read(text)
            except ValueError as fault:
                self.fault(element, f"'{key}' {fault}")
        elif needed:
            self.fault(element, f"<{element.name}> needs its '{key}'.")
        return None

    def block(self, block: XmlElement, path: KeyPath) -> dict[str, Any]:
        self.lines[path] = block.line
        parts = list(block.below(*_FRAGMENTS))
        start = self.value(block, "storyTime", _seconds, needed=False)
        if start is None:
            start = self.value(parts[0], "startTime", _seconds, needed=False)
        fragments = [self.fragment(part, (*path, "fragment", n)) for n, part in enumerate(parts)]
        return _without_empty({"start": start, "fragment": fragments})

    def duration(self, fragment: XmlElement) -> Any:
        """In seconds. FireBolt's earlier files give a start and an end in its place."""
        if "duration" in fragment.attributes or "endTime" not in fragment.attributes:
            return self.value(fragment, "duration", _seconds)
        start, end = (self.value(fragment, key, _number) for key in ("startTime", "endTime"))
        return None if None in (start, end) else (end - start) / 1000

    def framings(self, fragment: XmlElement, path: KeyPath) -> dict[str, Any]:
        """A framing with no size takes the widest there is. If none has one, all are subjects."""
        framed = []
        for each in fragment.below("framings", "framing"):
            self.lines[*path, "framings"] = self.lines[*path, "subjects"] = each.line
            size = self.value(each, "framingType", partial(_word, SIZES), needed=False)
            if actor := self.value(each, "framingTarget", str, needed=bool(size)):
                framed.append((actor, size))
        if not (sizes := [size for _, size in framed if size]):
            return {"subjects": [actor for actor, _ in framed]}
        widest = max(sizes, key=list(SIZES.values()).index)
        return {"framings": [{"actor": actor, "size": size or widest} for actor, size in framed]}

    def fragment(self, element: XmlElement, path: KeyPath) -> dict[str, Any]:
        self.lines[path] = element.line
        table = {
            ours: self.value(element, theirs, read, needed=False)
            for theirs, (ours, read) in _ATTRIBUTES.items()
        }
        focus = self.value(element, "focus", lambda text: _target(text, float), needed=False)
        table |= {"duration": self.duration(element), "focus": _without_empty({"on": focus})}
        table |= self.framings(element, path)
        for key, about, attribute, words in (
            ("angle", "angle_on", "angleSetting", ANGLES),
            ("direction", "direction_of", "heading", HEADINGS),
        ):
            for each in element.below(key):
                self.lines[*path, key] = self.lines[*path, about] = each.line
                table[key] = self.value(each, attribute, partial(_word, words))
                table[about] = self.value(each, "target", str, needed=False)
        for each in element.below("movements", "movement"):
            axis = self.value(each, "type", partial(_word, AXES))
            word = self.value(each, "directive", partial(_word, DIRECTIVES))
            amount = _AMOUNTS.get(axis) if word == "to" else None
            target = self.value(each, "subject", partial(_target, amount=amount))
            if axis and word and target is not None:
                self.lines[*path, axis] = each.line
                if table.setdefault(axis, {}).keys() - {"on"}:
                    self.fault(each, f"a fragment can have one {axis} movement.")
                else:
                    table[axis][word] = target
        return _without_empty(table)


def _without_empty(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value not in (None, {}, [])}
