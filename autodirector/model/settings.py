"""The director's settings. The panel, presets, `--set` and the manual derive from them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..core import schema
from ..core.errors import UserError, suggestion
from ..core.limits import LAST_FRAME, MAX_SEED
from ..core.names import NameMatcher
from ..core.schema import FLAG, Field, KeyFault, choice, declare, is_text, number, read_list, whole
from .hiding import read_hide_note

PRIME_LENSES_MM = (14, 16, 18, 21, 25, 27, 32, 35, 40, 50, 65, 75, 100, 135)
SLOWEST_SHOT_S, FASTEST_SHOT_S = 9.0, 1.6  # the typical shot at a pace of 0, and of 1
PIECE_SHARE, MIN_PIECE_S = 0.75, 0.75  # the first is of the shortest shot
DEFAULT_TIMED_WEIGHT = 3
MAX_SHOT_NAME_BYTES = 48  # Blender's names hold 63, and numbers are added
WEIGHT_PREFIX = "weights."  # as in --set weights.Anna=2

SHARE = number(0, 1)
SEED = whole(0, MAX_SEED)
FRAME = whole(-LAST_FRAME, LAST_FRAME)
LENS_MM = replace(number(4, 2000), label="Lens")
FSTOP = replace(number(0.5, 64), label="F-Stop")
_WEIGHT = number(0, 100)
_TIMED_WEIGHT = re.compile(r"(.+)@\s*(-?\d{1,7})\s*-\s*(-?\d{1,7})\s*(?:\*([^@]+))?", re.DOTALL)
_TIMED_WEIGHT_END = re.compile(r"(@\s*-?\d+\s*-\s*-?\w+(?:[ -]\w+)?\s*(?:\*[^,@]*)?),[,\s]*")


def read_timed_weight(text: Any) -> tuple[str, int, int, float]:
    """The actor, first frame, last frame and weight in text such as "Anna@100-200*5"."""
    found = _TIMED_WEIGHT.fullmatch(str(text))
    if not (found and is_text(text)) or int(found[3]) < int(found[2]):
        raise ValueError(f"must read like Anna@100-200 or Anna@100-200*5, not {text!r}.")
    return found[1], int(found[2]), int(found[3]), _WEIGHT.read(found[4] or DEFAULT_TIMED_WEIGHT)


def _split_timed_weights(value: Any) -> list[Any]:
    """Text is split only at a comma that follows a range of frames: any other is in a name."""
    if not isinstance(value, str):
        return read_list(value)
    parts = [*_TIMED_WEIGHT_END.split(value), ""]
    entries = (name + frames for name, frames in zip(parts[::2], parts[1::2], strict=True))
    return [entry.rstrip() for entry in entries if entry.strip(", ")]


def _read_timed_weights(value: Any) -> tuple[str, ...]:
    return tuple(entry for entry in _split_timed_weights(value) if read_timed_weight(entry))


def _read_hide_notes(value: Any) -> tuple[str, ...]:
    return tuple(str(read_hide_note(entry)) for entry in _split_timed_weights(value))


def _read_any_text(value: Any) -> Any:
    if not is_text(value):
        raise ValueError(f"must be text, not {value!r}.")
    return value


def _read_lenses(value: Any) -> tuple[float, ...]:
    if not (lenses := set(map(LENS_MM.read, read_list(value)))):
        raise ValueError("must list at least one number.")
    return tuple(sorted(lenses))


def _read_names(value: Any) -> tuple[str, ...]:
    if not all(map(is_text, names := read_list(value))):
        raise ValueError(f"must be a list of object names, not {value!r}.")
    return tuple(names)


def _read_weights(value: Any) -> dict[str, float]:
    if not (isinstance(value, Mapping) and all(map(is_text, value))):
        raise ValueError("must give a weight for each name, as in weights.Anna=2.")
    return {name: _WEIGHT.read(weight) for name, weight in value.items()}


_ANY_TEXT = Field("text", _read_any_text, {"type": "string"})
_NAMES = Field("names", _read_names, schema.one_or_list(_ANY_TEXT.json_schema))
_TIMED_WEIGHTS = Field("spells", _read_timed_weights, _NAMES.json_schema)
_HIDE_NOTES = Field("spells", _read_hide_notes, _NAMES.json_schema)
_LENS_LIST = schema.one_or_list(LENS_MM.json_schema)
_LENSES = Field("numbers", _read_lenses, _LENS_LIST, LENS_MM.low, LENS_MM.high)
_WEIGHTS = Field("weights", _read_weights, {"type": "object"}, _WEIGHT.low, _WEIGHT.high)


@dataclass(frozen=True)
class Settings:
    pace: float = declare(
        0.5, SHARE, "How fast the film cuts: shots of about 9 s at 0, and 1.6 s at 1"
    )
    closeness: float = declare(
        0.5, SHARE, "Lean toward wide shots at 0, and toward close ones at 1"
    )
    movement: float = declare(0.5, SHARE, "Keep cameras on a tripod at 0, and on the move at 1")
    seed: int = declare(1, SEED, "Another seed gives another cut of the same scene")
    handheld: float = declare(0.0, SHARE, "How much the camera wobbles")
    min_shot_s: float = declare(
        0.8, number(0.2, 60), "No shot is shorter than this, in seconds", "Shortest Shot"
    )
    max_shot_s: float = declare(
        30.0, number(1, 120), "No shot is longer than this, in seconds", "Longest Shot"
    )
    depth_of_field: bool = declare(
        True, FLAG, "Focus on the subject, and let the rest go soft", "Depth of Field"
    )
    lenses_mm: tuple[float, ...] = declare(
        PRIME_LENSES_MM, _LENSES, "The focal lengths to choose from", "Lenses"
    )
    sensor_mm: float = declare(
        36.0, number(4, 100), "The sensor's longer side, in millimetres", "Sensor"
    )
    clearance_m: float = declare(
        0.2, number(0.02, 10), "The least room round a camera, in metres", "Clearance"
    )
    handle_frames: int = declare(
        8, whole(1, 240), "Frames of camera animation past each end of a shot", "Handles"
    )
    shot_names: str = declare(
        "sh###", _ANY_TEXT, "What cameras are called, with a # for each digit"
    )
    shot_step: int = declare(10, whole(1, 1000), "From one shot's number to the next")
    music: str = declare(
        "",
        _ANY_TEXT,
        "A sound strip in the scene's sequencer, on whose beats to cut",
        "Cut on Beats",
    )
    own_markers: str = declare(
        "keep",
        choice("keep", "set_aside"),
        "Keep the shots of your own camera markers, or set them aside until Clear",
        "Your Markers",
    )
    one_take: bool = declare(
        False, FLAG, "Film it all in one travelling shot, from subject to subject", "One Take"
    )
    live: bool = declare(
        False, FLAG, "Film as a broadcast does, knowing only the past and the predictions"
    )
    live_walk: str = declare(
        "weighted",
        choice("weighted", "uniform"),
        "Pick each live take by how much it matters, or with equal chances as published",
        "Live Choice",
    )
    live_reset_s: float = declare(
        0.5, number(0.25, 60), "How often a live director thinks again, in seconds", "Live Reset"
    )
    cameras: int = declare(3, whole(1, 12), "The most things going on at once that get a camera")
    keep_coverage: bool = declare(
        False, FLAG, "Also keep what the other cameras shot, with no markers"
    )
    film_crowd: bool = declare(
        True, FLAG, "Cut away from the actors to faces and reactions in a crowd", "Film the Crowd"
    )
    event_markers: bool = declare(False, FLAG, "Put a timeline marker on each event that matters")
    replays: int = declare(
        0, whole(0, 100), "Show this many of the best moments again, from new angles"
    )
    replay_speed: float = declare(0.5, number(0.05, 4), "How fast an automatic replay plays")
    highlights_s: float = declare(
        0.0, number(0, 36_000), "Cut the best of it to this many seconds; 0 keeps all", "Highlights"
    )
    subjects: tuple[str, ...] = declare(
        (), _NAMES, "Film only these objects; if empty, film all actors"
    )
    actors: tuple[str, ...] = declare(
        (), _NAMES, "Objects to count as actors, besides those that are found"
    )
    ignore: tuple[str, ...] = declare(
        (), _NAMES, "Objects that are never a subject, though they still block the view"
    )
    see_through: tuple[str, ...] = declare(
        (), _NAMES, "Objects that cameras may look through but not pass through"
    )
    zones: tuple[str, ...] = declare(
        (), _NAMES, "Objects that it is an event to enter, besides goals and finish lines"
    )
    keep_out: tuple[str, ...] = declare(
        (), _NAMES, "Objects in whose box no camera may go", "No Cameras"
    )
    matters: tuple[str, ...] = declare(
        (),
        _TIMED_WEIGHTS,
        "Who matters when: Anna@100-200 counts her 3 times, and *0.5 after it half",
    )
    hide: tuple[str, ...] = declare(
        (), _HIDE_NOTES, "Who is kept out of the picture when: Ben@1-170, or Ben@1-speaks"
    )
    weights: Mapping[str, float] = declare(
        {}, _WEIGHTS, "How much each named actor matters; the rest count 1"
    )

    @property
    def typical_shot_s(self) -> float:
        """The shot length that the pace asks for, interpolated on a log scale."""
        typical = SLOWEST_SHOT_S * math.pow(FASTEST_SHOT_S / SLOWEST_SHOT_S, self.pace)
        return min(max(typical, self.min_shot_s), self.max_shot_s)

    @property
    def shortest_piece_s(self) -> float:
        """The least that may be left between written shots, or of a shot in the highlights."""
        return min(max(PIECE_SHARE * self.min_shot_s, MIN_PIECE_S), self.min_shot_s)

    def as_values(self) -> dict[str, Any]:
        """The values by key, with lists for tuples, as JSON has them."""
        values = {name: getattr(self, name) for name in SETTING_FIELDS}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


SETTING_FIELDS = schema.fields_of(Settings)


def match_object_names(layer: Mapping[str, Any], names: NameMatcher) -> dict[str, Any]:
    """Respell the object names in unparsed settings as the scene has them. Faults are left in."""

    def name(written: Any) -> Any:
        return names.find(written) if isinstance(written, str) else written

    def timed_weight(written: Any) -> Any:
        actor, at, when = written.rpartition("@") if isinstance(written, str) else ("", "", "")
        return name(actor) + at + when if actor else written

    values = {}
    for key, value in layer.items():
        form = SETTING_FIELDS[key].form if key in SETTING_FIELDS else None
        if key.startswith(WEIGHT_PREFIX):
            key = WEIGHT_PREFIX + name(key.removeprefix(WEIGHT_PREFIX))
        elif form == "weights" and isinstance(value, Mapping):
            value = {name(each): weight for each, weight in value.items()}
        elif form == "names":
            value = names.split(value) if isinstance(value, str) else [*map(name, read_list(value))]
        elif form == "spells":
            value = [*map(timed_weight, _split_timed_weights(value))]
        values[key] = value
    return values


def read_settings(layer: Mapping[str, Any], values: dict[str, Any]) -> list[KeyFault]:
    """Parse a layer of settings into `values`, and return its faults. Weights merge by name."""
    faults: list[KeyFault] = []
    for written, value in layer.items():
        key = written
        if key.startswith(WEIGHT_PREFIX):
            key, value = "weights", {key.removeprefix(WEIGHT_PREFIX): value}
        if key not in SETTING_FIELDS:
            hint = suggestion(key, SETTING_FIELDS)
            faults.append(((written,), f"unknown setting '{key}'. {hint}"))
            continue
        try:
            value = SETTING_FIELDS[key].read(value)
            values[key] = {**values.get(key, {}), **value} if key == "weights" else value
        except ValueError as fault:
            faults.append(((written,), f"'{key}' {fault}"))
    return faults


def setting_conflicts(settings: Settings) -> Iterator[str]:
    """The faults that show only once all layers are merged."""
    if settings.min_shot_s > settings.max_shot_s:
        yield (
            f"'min_shot_s' ({settings.min_shot_s:g}) is above 'max_shot_s' "
            f"({settings.max_shot_s:g}). Lower the one or raise the other."
        )
    if settings.one_take and settings.live:
        yield "'one_take' plans ahead, which a 'live' director cannot. Turn one of them off."
    if "#" not in settings.shot_names or len(settings.shot_names.encode()) > MAX_SHOT_NAME_BYTES:
        yield (
            "'shot_names' must have a # for the number, as in sh###, and "
            f"{MAX_SHOT_NAME_BYTES} bytes at most."
        )


def resolve_settings(*layers: tuple[str, Mapping[str, Any]]) -> Settings:
    """Merge (source, values) layers over the defaults, later ones winning. Names every fault."""
    values: dict[str, Any] = {}
    faults: list[str] = []
    for source, layer in layers:
        faults += [f"{source}: {cause}" for _, cause in read_settings(layer, values)]
    settings = Settings(**values)
    if faults := [*faults, *setting_conflicts(settings)]:
        raise UserError("\n".join(faults))
    return settings
