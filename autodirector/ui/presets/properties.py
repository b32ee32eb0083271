"""The editor's properties. Each is a view of one key of the scene's preset."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.limits import MAX_PATTERN_STEPS
from ...core.names import fold_key
from ...core.schema import read_list, read_number
from ...formats.presets.layers import ENTRIES
from ...formats.presets.patterns import MEANING_READERS, NONE, pattern_readers
from ...formats.presets.reader import INTEREST_READERS, SHOT_READERS
from ...formats.tables import Reader
from ...model.events import KINDS
from ...model.patterns import STATES, Meaning, Pattern
from ...model.shots import ANGLES, CASTS, DIRECTIONS, MOVES, SIZES, Setup
from ..preset_menu import EnumItem, keep_alive
from .editor_state import (
    KeyPath,
    edited_preset,
    pattern_steps,
    select_entry,
    selected_entry,
    set_pattern_steps,
    set_value,
    value_at,
)

NAME = "autodirector_preset"
READERS = {
    "interest": INTEREST_READERS,
    "shot": SHOT_READERS,
    "meaning": MEANING_READERS,
    "pattern": {**pattern_readers(()), "meaning": lambda value: fold_key(str(value))},
}
USUAL = {
    "interest": dict.fromkeys(KINDS, 0.0),
    "shot": vars(Setup("")),
    "meaning": vars(Meaning()),
    "pattern": vars(Pattern("", (), "")) | {"enabled": True},
}
EXPECTED = MAX_PATTERN_STEPS  # stands for a pattern's `expect` among the numbers of its steps


def fields(scene: Any) -> Any:
    return getattr(scene, NAME)


def title(name: str) -> str:
    return name.replace("_", " ").title()


def items(names: Iterable[str]) -> tuple[EnumItem, ...]:
    return keep_alive(tuple((name, title(name), "", at) for at, name in enumerate(names)))


@dataclass(frozen=True)
class PresetKey:
    table: str
    key: str
    help: str
    label: str = ""
    unset: str = ""  # the word that is written for nothing, or for 0

    def path(self, scene: Any) -> KeyPath:
        entry = (selected_entry(scene, self.table),) if self.table in ENTRIES else ()
        return (self.table, *entry, self.key)

    def read(self, owner: Any) -> Any:
        value = value_at(owner.id_data, self.path(owner.id_data))
        reader: Reader = READERS[self.table][self.key]
        try:
            return USUAL[self.table][self.key] if value is None else reader(value)
        except ValueError:
            return USUAL[self.table][self.key]

    def write(self, owner: Any, value: Any) -> None:
        usual = USUAL[self.table][self.key]
        usual = list(usual) if isinstance(usual, tuple) else usual
        if self.unset:
            value, usual = value or self.unset, usual or self.unset
        set_value(owner.id_data, self.path(owner.id_data), value, usual)

    def made(self, kind: Callable[..., Any], **more: Any) -> dict[str, Any]:
        about = {"name": self.label or title(self.key), "description": self.help}
        plain = {"get": lambda me: self.read(me), "set": lambda me, value: self.write(me, value)}
        return {f"{self.table}_{self.key}": kind(**(about | plain | {"options": set()} | more))}

    def number(self, low: float, high: float, **more: Any) -> dict[str, Any]:
        def put(owner: Any, value: float) -> None:
            # Blender hands over single precision, which would turn 0.8 into 0.800000012.
            self.write(owner, value and round(max(value, low), 4))

        more |= {"min": 0 if self.unset else low, "max": high}
        return self.made(
            bpy.props.FloatProperty, get=lambda me: self.read(me) or 0, set=put, **more
        )

    def choice(self, names: Callable[[Any], Sequence[str]]) -> dict[str, Any]:
        def offered(owner: Any) -> list[str]:
            return [*([self.unset] if self.unset else []), *names(owner.id_data)]

        def get(owner: Any) -> int:
            value = self.read(owner)
            return offered(owner).index(value) if value in offered(owner) else 0

        return self.made(
            bpy.props.EnumProperty,
            items=lambda me, context: items(offered(me)),
            get=get,
            set=lambda me, at: self.write(me, offered(me)[at]),
        )

    def choices(self, names: Sequence[str]) -> dict[str, Any]:
        """As flags, since the buttons of an enum need Shift to choose several."""

        def put(owner: Any, flags: Sequence[bool]) -> None:
            wanted = [name for name, flag in zip(names, flags, strict=True) if flag]
            # The order of a list is a preference, so it is kept.
            order = dict.fromkeys([*self.read(owner), *wanted])
            if wanted or self.unset:
                self.write(owner, [name for name in order if name in wanted])

        return self.made(
            bpy.props.BoolVectorProperty,
            size=len(names),
            get=lambda me: list(map(self.read(me).__contains__, names)),
            set=put,
        )


def _picker(table: str) -> Any:
    def names(owner: Any) -> list[str]:
        return list(edited_preset(owner.id_data).tables[table])

    return bpy.props.EnumProperty(
        name=title(table),
        description=f"The {table} to change",
        options=set(),
        items=lambda me, context: items(names(me)),
        get=lambda me: names(me).index(selected_entry(me.id_data, table)),
        set=lambda me, at: select_entry(me.id_data, table, names(me)[at]),
    )


def _step(scene: Any, number: int) -> dict[str, Any]:
    if number == EXPECTED:
        step = value_at(scene, ("pattern", selected_entry(scene, "pattern"), "expect"))
        return dict(step) if isinstance(step, dict) else {}
    return next(iter(pattern_steps(scene)[number:]), {})


def _change_step(scene: Any, number: int, **values: Any) -> None:
    step, steps = _step(scene, number) | values, pattern_steps(scene)
    if number == EXPECTED:
        path = ("pattern", selected_entry(scene, "pattern"), "expect")
        set_value(scene, path, step if step.get("state") else NONE, NONE)
    elif number < len(steps):
        set_pattern_steps(scene, [*steps[:number], step, *steps[number + 1 :]])


def _suggestions(owner: Any, context: Any, typed: str) -> list[tuple[str, str]]:
    """For the state after the last comma."""
    head, comma, last = typed.rpartition(",")
    last = last.strip().lower()
    start = f"{head}{comma} ".lstrip() + "not " * last.startswith("not ")
    wanted = last.removeprefix("not ")
    return [(start + state, about) for state, about in STATES.items() if wanted in state]


def _step_properties(number: int) -> dict[str, Any]:
    def seconds(owner: Any) -> float:
        try:
            return read_number(_step(owner.id_data, number).get("seconds", 1), 0.1, 600)
        except ValueError:
            return 1

    about = "What it predicts, if anything" if number == EXPECTED else "What holds in this step"
    return {
        f"state_{number}": bpy.props.StringProperty(
            name="State",
            description=f"{about}, as in: facing, not fast, distance < 3",
            options=set(),
            search=_suggestions,
            get=lambda me: ", ".join(
                map(str, read_list(_step(me.id_data, number).get("state", "")))
            ),
            set=lambda me, text: _change_step(me.id_data, number, state=read_list(text)),
        ),
        f"seconds_{number}": bpy.props.FloatProperty(
            name="Seconds",
            description="How soon, in seconds"
            if number == EXPECTED
            else "For about how many seconds",
            min=0.1,
            max=600,
            precision=1,
            options=set(),
            get=seconds,
            set=lambda me, value: _change_step(me.id_data, number, seconds=round(value, 4)),
        ),
    }


def _interest(kind: str) -> dict[str, Any]:
    about = "How much this kind of event draws the camera. From 1.5 up, the edit must show it"
    return PresetKey("interest", kind, about).number(0, 10, soft_max=5)


PARTS = (
    {table: _picker(table) for table in ENTRIES},
    *map(_interest, KINDS),
    PresetKey("shot", "size", "How much of the subject is shown").choice(lambda _: SIZES),
    PresetKey("shot", "cast", "Who is in the frame").choice(lambda _: CASTS),
    PresetKey("shot", "angle", "The camera's height").choice(lambda _: tuple(ANGLES)),
    PresetKey("shot", "directions", "The sides to choose from").choices(tuple(DIRECTIONS)),
    PresetKey("shot", "moves", "The moves to choose from").choices(MOVES),
    PresetKey(
        "shot", "lens_mm", "In millimetres; at 0, what suits the size", "Lens", "auto"
    ).number(4, 2000, precision=0, step=100),
    PresetKey("shot", "fstop", "The aperture; at 0, what suits the size", "F-Stop", "auto").number(
        0.5, 64, precision=1, step=10
    ),
    PresetKey("shot", "waits", "Set up where the subject is predicted to arrive").made(
        bpy.props.BoolProperty
    ),
    PresetKey("pattern", "enabled", "Look for this pattern").made(bpy.props.BoolProperty),
    PresetKey("pattern", "phrase", "Follows the actor's name, with {} for the other's").made(
        bpy.props.StringProperty
    ),
    PresetKey("pattern", "meaning", "How shots change while it holds", unset=NONE).choice(
        lambda scene: tuple(edited_preset(scene).tables["meaning"])
    ),
    PresetKey("pattern", "interest", "How much it draws the camera").number(0, 10, soft_max=5),
    PresetKey("pattern", "similarity", "How like the steps a history must be").number(0.1, 1),
    PresetKey("pattern", "chance", "How likely the prediction is to come true").number(0, 1),
    *map(_step_properties, range(EXPECTED + 1)),
    PresetKey("meaning", "length", "Times the usual length of a shot").number(0.2, 5),
    PresetKey("meaning", "closer", "Steps of size closer, or wider if negative").made(
        bpy.props.IntProperty, min=-4, max=4
    ),
    PresetKey("meaning", "angle", "For one actor, in place of eye level", unset=NONE).choice(
        lambda _: tuple(ANGLES)
    ),
    PresetKey("meaning", "moves", "In place of the shot's own, if any", unset=NONE).choices(MOVES),
)


class PresetFields(bpy.types.PropertyGroup):
    pass


PresetFields.__annotations__ = {name: made for part in PARTS for name, made in part.items()}
