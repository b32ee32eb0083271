"""What the user chose in the sidebar, stored on the scene as plain custom properties.

The command line can so read them with no add-on registered. Roles point at objects, which survives
renaming and works for linked objects too.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from ...core.schema import read_list
from ...formats.documents import check_header
from ...formats.presets.library import DEFAULT
from ...formats.records import catch_damage, from_json
from ..paths import absolute_path

KEY = "autodirector_choices"
VERSION = 1
# Choosing another preset leaves these as they are.
NON_PRESET_SETTINGS = {"seed", "live", "own_markers", "event_markers", "keep_coverage"}
NON_PRESET_SETTINGS |= {"replays", "highlights_s", "music", "one_take", "hide"}
# Each role, and the setting that lists the objects which have it.
ROLE_SETTINGS = {
    "actor": "actors",
    "ignore": "ignore",
    "see_through": "see_through",
    "zone": "zones",
    "keep_out": "keep_out",
}


@dataclass
class ObjectRole:
    """What an object is to the director, and how much it matters."""

    role: str = "auto"
    weight: float = 1.0
    spells: tuple[tuple[int, int, float], ...] = ()  # first and last frames, and weight then
    hidden: tuple[tuple[int, str], ...] = ()  # the first frame, and the last or an event's kind


@dataclass
class SpeakerChoice:
    """The line on these scene frames, which was found to be one object's, is another's or none."""

    start: int
    end: int
    was: Any
    now: Any


@dataclass
class Choices:
    preset: str = DEFAULT  # a name, or a path that may start with //
    values: dict[str, Any] = field(default_factory=dict)  # only what differs from the preset
    roles: dict[Any, ObjectRole] = field(default_factory=dict)  # by object
    # The "story", "plan" and "subtitles": each a Text block, or a path that may start with //
    writings: dict[str, Any] = field(default_factory=dict)
    edits: dict[str, Any] = field(default_factory=dict)  # to the preset's other tables, unsaved
    subtitles_copy: str = ""  # the text of their file, when it was last directed with
    speakers: list[SpeakerChoice] = field(default_factory=list)  # in the order they were made

    def choose(self, preset: str) -> None:
        """Switch to a preset, and drop changed settings and unsaved edits."""
        self.preset, self.edits = preset, {}
        self.values = {key: self.values[key] for key in self.values if key in NON_PRESET_SETTINGS}

    def source_of(self, kind: str) -> Any:
        """The Text block or absolute path of the "story", "plan" or "subtitles", if chosen."""
        source = self.writings.get(kind) or None
        return absolute_path(source) if isinstance(source, str) else source

    @property
    def preset_source(self) -> str:
        return str(absolute_path(self.preset)) if self.preset.startswith("//") else self.preset

    def as_settings(self, scene: Any) -> dict[str, Any]:
        """The changed settings, with the objects' roles and weights written as settings too."""
        settings = dict(self.values)
        for obj, role in self.roles.items():
            if obj.name not in scene.objects:
                continue
            if key := ROLE_SETTINGS.get(role.role):
                settings[key] = [*read_list(settings.get(key, ())), obj.name]
            if role.weight != 1:
                settings[f"weights.{obj.name}"] = role.weight
            for first, last, weight in role.spells:
                spell = f"{obj.name}@{first}-{last}*{weight:g}"
                settings["matters"] = [*read_list(settings.get("matters", ())), spell]
            for first, until in role.hidden:
                settings["hide"] = [
                    *read_list(settings.get("hide", ())),
                    f"{obj.name}@{first}-{until}",
                ]
        return settings


def read_choices(scene: Any) -> Choices:
    if (stored := scene.get(KEY)) is None:
        return Choices()
    source = f"Scene '{scene.name}', property '{KEY}'"
    with catch_damage(source):
        check_header(stored, "choices", VERSION, source)
        roles = {}
        for row in (row for row in stored["roles"].values() if row.get("object")):
            role, weight, spells = row["role"], row["weight"], json.loads(row["spells"])
            fields = {"role": role, "weight": weight, "spells": spells}
            fields["hidden"] = json.loads(row.get("hidden", "[]"))
            roles[row["object"]] = from_json(ObjectRole, fields)
        values = from_json(dict[str, Any], json.loads(stored["values"]))
        edits = from_json(dict[str, Any], json.loads(stored.get("edits", "{}")))
        preset = from_json(str, stored["preset"])
        copy = from_json(str, stored.get("subtitles_copy", ""))
        speakers = [
            SpeakerChoice(int(row["start"]), int(row["end"]), row["was"], row.get("now") or None)
            for row in stored.get("speakers", {}).values()
            if row.get("was") and row.get("now") is not None  # or its object has been deleted
        ]
        return Choices(preset, values, roles, dict(stored["writings"]), edits, copy, speakers)


def write_choices(scene: Any, choices: Choices) -> None:
    roles = [(obj, role) for obj, role in choices.roles.items() if role != ObjectRole()]
    scene[KEY] = {
        "kind": "choices",
        "version": VERSION,
        "preset": choices.preset,
        "values": json.dumps(choices.values),
        "edits": json.dumps(choices.edits),
        "writings": choices.writings,
        "subtitles_copy": choices.subtitles_copy,
        "speakers": {
            str(number): vars(each) | {"now": each.now or ""}
            for number, each in enumerate(choices.speakers)
        },
        "roles": {
            str(number): {
                "object": obj,
                **vars(role),
                "spells": json.dumps(role.spells),
                "hidden": json.dumps(role.hidden),
            }
            for number, (obj, role) in enumerate(roles)
        },
    }


def sidebar_state(scene: Any) -> str:
    """The choices as text, to tell whether they have changed since the film was directed."""
    choices = read_choices(scene)
    return json.dumps([choices.preset, choices.as_settings(scene), choices.edits], sort_keys=True)
