"""A crowd's recipe. Each key is declared here once: the reader, panel and docs derive from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

Form = Literal[
    "text",
    "number",
    "whole",
    "choice",
    "brain",  # a built-in brain's name, or a file
    "object",
    "objects",
    "sources",  # files and folders, or names in the .blend
    "pairs",  # a table from text to text
    "tables",
]
LEVELS = ("auto", "instanced", "unique", "rigs")
MOST_AGENTS = 1_000_000
MOST_SEED = 2**31 - 1


@dataclass(frozen=True)
class Key:
    form: Form
    label: str
    help: str
    low: float = 0
    high: float = 1
    choices: tuple[str, ...] = ()


def key(default: Any, *args: Any, **more: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"key": Key(*args, **more)})


@dataclass(frozen=True)
class Group:
    """An object key that is not set is empty text."""

    name: str = key("Crowd", "text", "Name", "What the group is called in the scene and the tracks")
    count: int = key(50, "whole", "Count", "How many agents to place", 0, MOST_AGENTS)
    behaviour: str | Path = key(  # noqa: RUF009
        "stand",
        "brain",
        "Behaviour",
        "cross, wander, follow, stand, cheer, flee or a brain's file. "
        "Omitted: flee a threat, follow a path, cross to a goal, or else stand",
    )
    ground: tuple[str, ...] = key(
        (), "objects", "Ground", "The meshes to walk on. All other rendered meshes are obstacles"
    )
    area: str = key(
        "", "object", "Area", "Where agents start. Omitted: along the path, or all over the ground"
    )
    goal: str = key(
        "", "object", "Goal", "A mesh to spread into, or any other object to gather round"
    )
    face: str = key("", "object", "Face", "What agents turn to when they stand")
    path: str = key("", "object", "Path", "A curve to follow")
    threat: str = key("", "object", "Threat", "What to flee from")
    characters: tuple[str | Path, ...] = key(
        (), "sources", "Characters", "Files or objects. Omitted: the built-in figure"
    )
    clips: tuple[str | Path, ...] = key(
        (), "sources", "Clips", "Files, folders or actions. Omitted: the character's own"
    )
    seed: int = key(
        1, "whole", "Seed", "Another seed gives another crowd. Omitted: the recipe's", 0, MOST_SEED
    )
    speed: float = key(
        0.0, "number", "Speed", "The mean walking speed in m/s, or 0 for the clips' own", 0, 30
    )
    height: float = key(
        0.0, "number", "Height", "The mean height in metres, or 0 to choose automatically", 0, 100
    )
    size_variation: float = key(
        0.06, "number", "Size Variation", "The most that a size differs, as a share", 0, 0.5
    )
    pace_variation: float = key(
        0.18, "number", "Pace Variation", "The most that a pace differs, as a share", 0, 0.6
    )
    colour_variation: float = key(
        0.5, "number", "Colour Variation", "How far colours stray from the character's own"
    )
    level: str = key(
        "auto",
        "choice",
        "Level",
        "instanced poses for masses, unique poses with locked feet, or real rigs",
        choices=LEVELS,
    )
    heroes: int = key(0, "whole", "Heroes", "How many agents get real rigs", 0, MOST_AGENTS)
    bone_map: Mapping[str, str] = key(
        {}, "pairs", "Bone Map", "Pairs of bone names, in place of the automatic match"
    )
    labels: Mapping[str, str] = key(
        {}, "pairs", "Labels", "A label for each named clip, in place of the one that is found"
    )
    transitions: tuple[Mapping[str, Any], ...] = key(
        (), "tables", "Transitions", "Transitions to move, lengthen or ban"
    )

    def objects(self) -> list[tuple[str, str]]:
        """(key, name) for each object that it names."""
        named = [(k, getattr(self, k)) for k, spec in KEYS.items() if spec.form == "object"]
        return [("ground", name) for name in self.ground] + [pair for pair in named if pair[1]]


@dataclass(frozen=True)
class Recipe:
    groups: tuple[Group, ...]
    seed: int = 1
    source: str = field(default="Recipe", compare=False)  # where it came from, for messages


KEYS: dict[str, Key] = {each.name: each.metadata["key"] for each in fields(Group)}
