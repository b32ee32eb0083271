"""Each setting is declared here once. Panel, presets, `--set` and the docs derive from it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import UserError, suggestion
from ..core.limits import MAX_SEED
from ..core.names import NameMatcher
from ..core.schema import FLAG_WORDS, Field, fields_of, key, read_choice, read_list, read_number

PRIMES = (14, 16, 18, 21, 25, 27, 32, 35, 40, 50, 65, 75, 100, 135)
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
SPELL = re.compile(r"(.+)@\s*(-?\d{1,7})\s*-\s*(-?\d{1,7})\s*(?:\*([^@]+))?", re.DOTALL)
SPELL_END = re.compile(r"(@\s*-?\d+\s*-\s*-?\d+\s*(?:\*[^,@]*)?),[,\s]*")
FLAG_WORDS |= {"1": True, "0": False}


@dataclass(frozen=True)
class Settings:
    pace: float = key(
        0.5, "number", "Pace", "How fast the film cuts: shots of about 9 s at 0, and 1.6 s at 1"
    )
    closeness: float = key(
        0.5, "number", "Closeness", "Lean toward wide shots at 0, and toward close ones at 1"
    )
    movement: float = key(
        0.5, "number", "Movement", "Keep cameras on a tripod at 0, and on the move at 1"
    )
    seed: int = key(
        1, "whole", "Seed", "Another seed gives another cut of the same scene", 0, MAX_SEED
    )
    handheld: float = key(0.0, "number", "Handheld", "How much the camera wobbles")
    min_shot_s: float = key(
        1.0, "number", "Shortest Shot", "No shot is shorter than this, in seconds", 0.2, 60
    )
    max_shot_s: float = key(
        10.0, "number", "Longest Shot", "No shot is longer than this, in seconds", 1, 120
    )
    depth_of_field: bool = key(
        True, "flag", "Depth of Field", "Focus on the subject, and let the rest go soft"
    )
    lenses_mm: tuple[float, ...] = key(
        PRIMES, "numbers", "Lenses", "The focal lengths to choose from", 4, 2000
    )
    sensor_mm: float = key(
        36.0, "number", "Sensor", "The sensor's longer side, in millimetres", 4, 100
    )
    clearance_m: float = key(
        0.2, "number", "Clearance", "The least room round a camera, in metres", 0.02, 10
    )
    handle_frames: int = key(
        8, "whole", "Handles", "Frames of camera animation past each end of a shot", 1, 240
    )
    shot_names: str = key(
        "sh###", "text", "Shot Names", "What cameras are called, with a # for each digit"
    )
    shot_step: int = key(10, "whole", "Shot Step", "From one shot's number to the next", 1, 1000)
    music: str = key(
        "", "text", "Cut on Beats", "A sound strip in the scene's sequencer, on whose beats to cut"
    )
    own_markers: str = key(
        "keep",
        "choice",
        "Your Markers",
        "Keep the shots of your own camera markers, or set them aside until Clear",
        choices=("keep", "set_aside"),
    )
    live: bool = key(
        False, "flag", "Live", "Film as a broadcast does, knowing only the past and the predictions"
    )
    live_walk: str = key(
        "weighted",
        "choice",
        "Live Choice",
        "Pick each live take by how much it matters, or with equal chances as published",
        choices=("weighted", "uniform"),
    )
    live_reset_s: float = key(
        0.5,
        "number",
        "Live Reset",
        "How often a live director thinks again, in seconds",
        0.25,
        60,
    )
    cameras: int = key(
        3, "whole", "Cameras", "The most things going on at once that get a camera", 1, 12
    )
    keep_coverage: bool = key(
        False, "flag", "Keep Coverage", "Also keep what the other cameras shot, with no markers"
    )
    film_crowd: bool = key(
        True, "flag", "Film the Crowd", "Cut away from the actors to faces and reactions in a crowd"
    )
    event_markers: bool = key(
        False, "flag", "Event Markers", "Put a timeline marker on each event that matters"
    )
    replays: int = key(
        0, "whole", "Replays", "Show this many of the best moments again, from new angles", 0, 100
    )
    replay_speed: float = key(
        0.5, "number", "Replay Speed", "How fast an automatic replay plays", 0.05, 4
    )
    highlights_s: float = key(
        0.0,
        "number",
        "Highlights",
        "Cut the best of it to this many seconds; 0 keeps all",
        0,
        36_000,
    )
    subjects: tuple[str, ...] = key(
        (), "names", "Subjects", "Film only these objects; if empty, film all actors"
    )
    actors: tuple[str, ...] = key(
        (), "names", "Actors", "Objects to count as actors, besides those that are found"
    )
    ignore: tuple[str, ...] = key(
        (), "names", "Ignore", "Objects that are never a subject, though they still block the view"
    )
    see_through: tuple[str, ...] = key(
        (), "names", "See Through", "Objects that cameras may look through but not pass through"
    )
    zones: tuple[str, ...] = key(
        (), "names", "Zones", "Objects that it is an event to enter, besides goals and finish lines"
    )
    keep_out: tuple[str, ...] = key(
        (), "names", "No Cameras", "Objects in whose box no camera may go"
    )
    matters: tuple[str, ...] = key(
        (),
        "spells",
        "Matters",
        "Who matters when: Anna@100-200 counts her 3 times, and *0.5 after it half",
    )
    weights: Mapping[str, float] = key(
        {}, "weights", "Weights", "How much each named actor matters; the rest count 1", 0, 100
    )

    @property
    def typical_shot_s(self) -> float:
        typical = 9.0 * math.pow(1.6 / 9.0, self.pace)
        return min(max(typical, self.min_shot_s), self.max_shot_s)

    def as_values(self) -> dict[str, Any]:
        """As JSON has them."""
        values = {name: getattr(self, name) for name in SETTING_FIELDS}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


SETTING_FIELDS = fields_of(Settings)


def is_text(value: Any) -> bool:
    """That Blender can hold: with no null, and no half of a surrogate pair."""
    return isinstance(value, str) and not NOT_TEXT.search(value)


def read_timed_weight(text: Any) -> tuple[str, int, int, float]:
    """An actor, a first and a last frame, and a weight."""
    found = SPELL.fullmatch(str(text))
    if not (found and is_text(text)) or int(found[3]) < int(found[2]):
        raise ValueError(f"must read like Anna@100-200 or Anna@100-200*5, not {text!r}.")
    return found[1], int(found[2]), int(found[3]), read_number(found[4] or 3, 0, 100)


def _read_spells(value: Any) -> list[Any]:
    """Text is split only at a comma that follows a range of frames: any other is in a name."""
    if not isinstance(value, str):
        return read_list(value)
    parts = [*SPELL_END.split(value), ""]
    spells = (name + frames for name, frames in zip(parts[::2], parts[1::2], strict=True))
    return [spell.rstrip() for spell in spells if spell.strip(", ")]


def match_object_names(layer: Mapping[str, Any], names: NameMatcher) -> dict[str, Any]:
    """A layer of settings, with each object's name as the scene has it. Leaves faults in place."""

    def name(written: Any) -> Any:
        return names.find(written) if isinstance(written, str) else written

    def spell(written: Any) -> Any:
        found = SPELL.fullmatch(written) if isinstance(written, str) else None
        return name(found[1]) + written[found.end(1) :] if found else written

    values = {}
    for setting, value in layer.items():
        form = SETTING_FIELDS[setting].form if setting in SETTING_FIELDS else None
        if setting.startswith("weights."):
            setting = f"weights.{name(setting.removeprefix('weights.'))}"
        elif form == "weights" and isinstance(value, Mapping):
            value = {name(each): weight for each, weight in value.items()}
        elif form == "names":
            value = names.split(value) if isinstance(value, str) else [*map(name, read_list(value))]
        elif form == "spells":
            value = [*map(spell, _read_spells(value))]
        values[setting] = value
    return values


def read_value(spec: Field, value: Any) -> Any:
    if spec.form == "number":
        return read_number(value, spec.low, spec.high)
    if spec.form == "whole":
        if (number := read_number(value, spec.low, spec.high)) % 1:
            raise ValueError(f"must be a whole number, not {value!r}.")
        return int(number)
    if spec.form == "flag":
        return FLAG_WORDS[read_choice(value, tuple(FLAG_WORDS))]
    if spec.form == "choice":
        return read_choice(value, spec.choices)
    if spec.form == "numbers":
        if not (numbers := {read_number(each, spec.low, spec.high) for each in read_list(value)}):
            raise ValueError("must list at least one number.")
        return tuple(sorted(numbers))
    if spec.form == "text":
        if not is_text(value):
            raise ValueError(f"must be text, not {value!r}.")
        return value
    if spec.form == "spells":
        return tuple(spell for spell in _read_spells(value) if read_timed_weight(spell))
    if spec.form == "names":
        if not all(map(is_text, read_list(value))):
            raise ValueError(f"must be a list of object names, not {value!r}.")
        return tuple(read_list(value))
    if not (isinstance(value, Mapping) and all(map(is_text, value))):
        raise ValueError("must give a weight for each name, as in weights.Anna=2.")
    return {name: read_number(weight, spec.low, spec.high) for name, weight in value.items()}


def resolve_settings(*layers: tuple[str, Mapping[str, Any]]) -> Settings:
    """Merge (source, values) layers over the defaults, later ones winning. Names every fault."""
    values: dict[str, Any] = {}
    faults = []
    for source, layer in layers:
        for name, value in layer.items():
            if name.startswith("weights."):
                name, value = "weights", {name.removeprefix("weights."): value}
            if name not in SETTING_FIELDS:
                faults.append(
                    f"{source}: unknown setting '{name}'. {suggestion(name, SETTING_FIELDS)}"
                )
                continue
            try:
                value = read_value(SETTING_FIELDS[name], value)
            except ValueError as fault:
                faults.append(f"{source}: '{name}' {fault}")
                continue
            values[name] = {**values.get(name, {}), **value} if name == "weights" else value
    settings = Settings(**values)
    if settings.min_shot_s > settings.max_shot_s:
        faults.append(
            f"'min_shot_s' ({settings.min_shot_s:g}) is above 'max_shot_s' "
            f"({settings.max_shot_s:g}). Lower the one or raise the other."
        )
    if "#" not in settings.shot_names or len(settings.shot_names.encode(errors="replace")) > 48:
        faults.append(
            "'shot_names' must have a # for the number, as in sh###, and 48 bytes at most."
        )
    if faults:
        raise UserError("\n".join(faults))
    return settings
