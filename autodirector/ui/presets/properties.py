"""The preset editor's properties: views of the scene's preset, whose changes wait for Save."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import bpy

from ...blender.records.sidebar_choices import read_choices, write_choices
from ...core.limits import MAX_PATTERN_STEPS
from ...core.schema import Field, read_list, title
from ...formats.presets.fields import NONE, STEP_SECONDS, TABLE_FIELDS
from ...formats.presets.inheritance import ENTRIES, merge_layers
from ...model.patterns import STATES
from ..field_properties import field_property
from ..preset_menu import EnumItem, ShownPreset, keep_alive, shown_preset
from ..sidebar_properties import shown_choices

PICKED = "autodirector_picked"
KeyPath = tuple[str, ...]
NAME = "autodirector_preset"
EXPECTED = MAX_PATTERN_STEPS  # stands for a pattern's `expect` among the numbers of its steps
DECIMALS = 4  # Blender hands over single precision, which would turn 0.8 into 0.800000012
WIDGET_OPTIONS: dict[tuple[str, str], dict[str, Any]] = {
    ("shot", "lens_mm"): {"precision": 0, "step": 100},
    ("shot", "fstop"): {"precision": 1, "step": 10},
    ("pattern", "interest"): {"soft_max": 5},
    ("pattern", "chance"): {"subtype": "NONE"},
    **{("interest", kind): {"soft_max": 5} for kind in TABLE_FIELDS["interest"]},
}


def edited_preset(scene: Any) -> ShownPreset:
    return shown_preset(scene, shown_choices(scene))


def selected_entry(scene: Any, table: str) -> str:
    """The name of the shot, pattern or meaning that is on show."""
    names, name = edited_preset(scene).tables[table], scene.get(PICKED, {}).get(table)
    return str(name if name in names else next(iter(names), ""))


def select_entry(scene: Any, table: str, name: str) -> None:
    scene[PICKED] = {**scene.get(PICKED, {}), table: name}


def _at(tables: Any, path: KeyPath) -> Any:
    for key in path:
        tables = tables.get(key) if isinstance(tables, Mapping) else None
    return tables


def value_at(scene: Any, path: KeyPath) -> Any:
    """The value at this path of the merged preset, as it is written, or None."""
    return _at(edited_preset(scene).tables, path)


def set_value(scene: Any, path: KeyPath, value: Any, default: Any = None) -> None:
    """Store an unsaved change, or drop it if the value equals the saved preset's."""
    choices, chosen = read_choices(scene), edited_preset(scene).chosen
    holder = choices.edits
    for key in path[:-1]:
        holder = holder.setdefault(key, {})
    holder[path[-1]] = value
    saved = merge_layers(chosen.saved) if chosen else {}
    before = _at(saved, path)
    if value == (default if before is None else before):
        while path and _at(saved, path[:-1]) is not None:
            del (holder := _at(choices.edits, path[:-1]))[path[-1]]
            path = () if holder else path[:-1]
    write_choices(scene, choices)


def pattern_steps(scene: Any) -> list[dict[str, Any]]:
    """Copies of the steps of the pattern that is on show."""
    steps = value_at(scene, ("pattern", selected_entry(scene, "pattern"), "steps"))
    return [dict(s) for s in steps if isinstance(s, Mapping)] if isinstance(steps, list) else []


def set_pattern_steps(scene: Any, steps: list[dict[str, Any]]) -> None:
    set_value(scene, ("pattern", selected_entry(scene, "pattern"), "steps"), steps)


def fields(scene: Any) -> Any:
    return getattr(scene, NAME)


def _enum_items(names: Iterable[str]) -> tuple[EnumItem, ...]:
    return keep_alive(tuple((name, title(name), "", at) for at, name in enumerate(names)))


@dataclass(frozen=True)
class PresetKey:
    """Connects a property to a key of the preset, in the entry that the editor has selected."""

    table: str
    key: str
    field: Field

    def path(self, scene: Any) -> KeyPath:
        entry = (selected_entry(scene, self.table),) if self.table in ENTRIES else ()
        return (self.table, *entry, self.key)

    def read(self, owner: Any) -> Any:
        value = value_at(owner.id_data, self.path(owner.id_data))
        try:
            return self.field.default if value is None else self.field.read(value)
        except ValueError:
            return self.field.default

    def write(self, owner: Any, value: Any) -> None:
        default, unset = self.field.default, self.field.unset
        default = list(default) if isinstance(default, tuple) else default
        if unset:
            value, default = value or unset, default or unset
        set_value(owner.id_data, self.path(owner.id_data), value, default)

    def make_property(self) -> Any:
        # Blender takes plain functions as callbacks, and no bound methods.
        plain = {"get": lambda me: self.read(me), "set": lambda me, value: self.write(me, value)}
        by_form = {"number": self._number, "choice": self._choice, "choices": self._choices}
        callbacks = by_form[self.field.form]() if self.field.form in by_form else plain
        options = WIDGET_OPTIONS.get((self.table, self.key), {})
        return field_property(self.field, default=None, **callbacks, **options)

    def _number(self) -> dict[str, Any]:
        """0 stands for a number that is not set."""
        low = self.field.low
        return {
            "min": 0 if self.field.unset else low,
            "get": lambda me: self.read(me) or 0,
            "set": lambda me, value: self.write(me, value and round(max(value, low), DECIMALS)),
        }

    def _choice(self) -> dict[str, Any]:
        def offered(owner: Any) -> list[str]:
            names = self.field.choices or edited_preset(owner.id_data).tables[self.key]
            return [*filter(None, [self.field.unset]), *names]

        def get(owner: Any) -> int:
            value = self.read(owner)
            return offered(owner).index(value) if value in offered(owner) else 0

        return {
            "items": lambda me, context: _enum_items(offered(me)),
            "get": get,
            "set": lambda me, at: self.write(me, offered(me)[at]),
        }

    def _choices(self) -> dict[str, Any]:
        names = self.field.choices

        def put(owner: Any, flags: Sequence[bool]) -> None:
            wanted = [name for name, flag in zip(names, flags, strict=True) if flag]
            # The order of a list is a preference, so it is kept.
            order = dict.fromkeys([*self.read(owner), *wanted])
            if wanted or self.field.unset:
                self.write(owner, [name for name in order if name in wanted])

        return {"get": lambda me: list(map(self.read(me).__contains__, names)), "set": put}


def _entry_selector(table: str) -> Any:
    def names(owner: Any) -> list[str]:
        return list(edited_preset(owner.id_data).tables[table])

    return bpy.props.EnumProperty(
        name=title(table),
        description=f"The {table} to change",
        options=set(),
        items=lambda me, context: _enum_items(names(me)),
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


def _suggest_states(owner: Any, context: Any, typed: str) -> list[tuple[str, str]]:
    """Completions for the state after the last comma."""
    head, comma, last = typed.rpartition(",")
    last = last.strip().lower()
    start = f"{head}{comma} ".lstrip() + "not " * last.startswith("not ")
    wanted = last.removeprefix("not ")
    return [(start + state, about) for state, about in STATES.items() if wanted in state]


def _step_properties(number: int) -> dict[str, Any]:
    def seconds(owner: Any) -> Any:
        try:
            return STEP_SECONDS.read(_step(owner.id_data, number).get("seconds"))
        except ValueError:
            return STEP_SECONDS.default

    about = "What it predicts, if anything" if number == EXPECTED else "What holds in this step"
    how_long = "How soon, in seconds" if number == EXPECTED else "For about how many seconds"
    return {
        f"state_{number}": bpy.props.StringProperty(
            name="State",
            description=f"{about}, as in: facing, not fast, distance < 3",
            options=set(),
            search=_suggest_states,
            get=lambda me: ", ".join(
                map(str, read_list(_step(me.id_data, number).get("state", "")))
            ),
            set=lambda me, text: _change_step(me.id_data, number, state=read_list(text)),
        ),
        f"seconds_{number}": field_property(
            STEP_SECONDS,
            description=how_long,
            default=None,
            precision=1,
            get=seconds,
            set=lambda me, value: _change_step(me.id_data, number, seconds=round(value, DECIMALS)),
        ),
    }


class PresetFields(bpy.types.PropertyGroup):
    __annotations__ = {
        **{table: _entry_selector(table) for table in ENTRIES},
        **{
            f"{table}_{key}": PresetKey(table, key, field).make_property()
            for table, keys in TABLE_FIELDS.items()
            for key, field in keys.items()
            if field.form != "steps"
        },
        **{name: each for at in range(EXPECTED + 1) for name, each in _step_properties(at).items()},
    }
