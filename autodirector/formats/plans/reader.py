"""Reads a shot plan, and names all of its faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal

from ...core.errors import suggestion
from ...core.limits import MAX_FRAGMENTS, MAX_FRAMED, MAX_SHOTS, too_many_entries
from ...model.plan import INVALID_TIME, Fragment, Framed, Movement, Plan, PlannedShot
from ..documents import Document, check_header
from ..forms import Plain
from ..source_lines import KeyPath
from . import fields as forms

_PARTS = ("framings", *forms.MOVEMENT_KEYS)
_FRAGMENT = (*forms.FRAGMENT_FIELDS, *_PARTS)
# What a shot can say once for all of its fragments.
_INHERITED = ("lens_mm", "fstop", "handheld")
# Keys that cannot go together, and why.
_CLASHES = (
    ("frames", "start", "say when it is in frames or in seconds"),
    ("frames", "end", "say when it is in frames or in seconds"),
    ("frames", "duration", "say when it is in frames or in seconds"),
    ("end", "duration", "either gives its end"),
    ("framings", "subjects", "frame them together at one size, or each at its own"),
    ("framings", "size", "each framing has a size of its own"),
    *(
        ("move", axis, "name the move, or spell it out")
        for axis in ("dolly", "crane", "pan", "tilt")
    ),
    ("move", "fragment", "a shot in fragments spells its movements out"),
)


def load_plan(document: Document, faults: list[str]) -> Plan:
    """As much of it as could be read, so that its names and times can still be checked."""
    check_header(document.tables, "plan", forms.VERSION, document.source)
    reader = _Reader(document, faults)
    reader.table((), document.tables, {}, ("$schema", "kind", "version", "shot"))
    shots = reader.listed(("shot",), document.tables.get("shot", []), MAX_SHOTS)
    plan = Plan(tuple(reader.shot(path, table) for path, table in shots))
    named: set[str] = set()
    for shot in plan.shots:
        if shot.name and shot.name in named:
            faults.append(f"{shot.place_of('name')}: two shots are named '{shot.name}'.")
        named.add(shot.name)
    return plan


class _Reader:
    def __init__(self, document: Document, faults: list[str]) -> None:
        self.document, self.faults = document, faults

    def fault(self, path: KeyPath, cause: str) -> None:
        self.faults.append(f"{self.document.where(*path)}: {cause}".strip())

    def places(self, path: KeyPath, table: Mapping[str, Any]) -> dict[str, str]:
        where = self.document.where
        return {"": where(*path), **{key: where(*path, key) for key in table}}

    def listed(self, path: KeyPath, value: Any, most: int) -> list[tuple[KeyPath, Any]]:
        if not isinstance(value, list | tuple) or not all(isinstance(v, Mapping) for v in value):
            heading = ".".join(key for key in path if isinstance(key, str))
            self.fault(path, f"'{path[-1]}' must be a list of tables, each under [[{heading}]].")
        elif len(value) > most:
            self.fault(path, too_many_entries(str(path[-1]), len(value), most))
        else:
            return [((*path, number), table) for number, table in enumerate(value)]
        return []

    def table(
        self,
        path: KeyPath,
        table: Mapping[str, Any],
        keys: Mapping[str, Plain],
        others: Collection[str] = (),
    ) -> dict[str, Any]:
        values = {}
        for key, value in table.items():
            if key in keys:
                try:
                    values[key] = keys[key].read(value)
                except ValueError as fault:
                    self.fault((*path, key), f"'{key}' {fault}")
            elif key not in others:
                self.fault(
                    (*path, key), f"unknown key '{key}'. {suggestion(key, [*keys, *others])}"
                )
        return values

    def clashes(self, path: KeyPath, table: Mapping[str, Any]) -> None:
        for one, other, why in _CLASHES:
            if one in table and other in table:
                self.fault((*path, other), f"'{one}' and '{other}' cannot go together: {why}.")

    def shot(self, path: KeyPath, table: Mapping[str, Any]) -> PlannedShot:
        values = self.table(path, table, forms.SHOT_KEYS, ("fragment", *_FRAGMENT))
        self.clashes(path, table)
        own = self.fragment(path, {key: table[key] for key in table if key in _FRAGMENT})
        fragments = []
        for place, each in self.listed(
            (*path, "fragment"), table.get("fragment", []), MAX_FRAGMENTS
        ):
            self.clashes(place, each)
            if "move" in each:
                self.fault((*place, "move"), f"'move' cannot be here: {_CLASHES[-1][2]}.")
            fragments.append(self.fragment(place, each))
        if fragments:
            for key in (
                key for key in table if key in _FRAGMENT and key not in (*_INHERITED, "move")
            ):
                self.fault((*path, key), f"'{key}' belongs in one of this shot's fragments.")
            given = {key: getattr(own, key) for key in _INHERITED}
            unsaid = {k: v for k, v in given.items() if getattr(fragments[0], k) is None}
            fragments[0] = replace(fragments[0], **unsaid)
        # A time that could not be read is no reason to complain that there is none.
        if any(key in table and key not in values for key in ("frames", "start", "end")) or (
            "duration" in table and own.duration is None
        ):
            values = {k: v for k, v in values.items() if k not in ("frames", "start", "end")}
            values["end"] = INVALID_TIME
        return PlannedShot(tuple(fragments or [own]), **values, where=self.places(path, table))

    def fragment(self, path: KeyPath, table: Mapping[str, Any]) -> Fragment:
        values = self.table(path, table, forms.FRAGMENT_FIELDS, _PARTS)
        framings, movements = [], []
        for place, each in self.listed((*path, "framings"), table.get("framings", []), MAX_FRAMED):
            read = self.table(place, each, forms.FRAMING_KEYS)
            if missing := [key for key in forms.FRAMING_KEYS if key not in each]:
                self.fault(place, f"a framing needs its '{missing[0]}'.")
            if "actor" in read:
                framings.append(Framed(read["actor"], read.get("size", "full")))
        for axis, keys in forms.MOVEMENT_KEYS.items():
            said = table.get(axis, {})
            if not isinstance(said, Mapping):
                if axis == "focus":
                    values |= self.table(path, {axis: said}, {axis: forms.FOCUS})
                else:
                    self.fault(
                        (*path, axis), f"'{axis}' needs a directive: {axis}.to or {axis}.with."
                    )
                continue
            read = self.table((*path, axis), said, keys)
            values |= {"focus": read["on"]} if "on" in read else {}
            directives: tuple[Literal["to", "with"], ...] = ("to", "with")
            movements += [Movement(axis, word, read[word]) for word in directives if word in read]
            if "to" in said and "with" in said:
                self.fault((*path, axis), f"'{axis}' goes either 'to' or 'with', and not both.")
        fragment = Fragment(
            **values,
            framings=tuple(framings),
            movements=tuple(movements),
            where=self.places(path, table),
        )
        names = Counter((*fragment.subjects, *(each.actor for each in framings)))
        for name in (name for name, count in names.items() if count > 1):
            key = "framings" if framings else "subjects"
            self.fault((*path, key), f"'{name}' is framed twice. An actor can have one framing.")
        if fragment.over and (len(fragment.cast) != 1 or fragment.over in fragment.cast):
            self.fault((*path, "over"), "a shot over a shoulder needs one subject, who is another.")
        return fragment
