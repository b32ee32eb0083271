"""The director's notes on a group: edits to single agents, and cues to many.

A crowd's recipe. Each key is declared here once: the reader, panel and docs derive from it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.limits import LAST_FRAME, MAX_AGENTS, MAX_SEED
from ..core.names import NameMatcher
from ..core.schema import Field, fields_of, key, objects_of, with_objects_renamed

FRAMES = (-LAST_FRAME, LAST_FRAME)
DOINGS = (
    *("cheer", "wave", "talk", "sit", "stand", "look"),
    *("stadium_wave", "scatter", "go", "arrive"),
)


@dataclass(frozen=True)
class AgentEdit:
    """A layer over one agent. It is applied after the crowd is made, so it moves nobody else."""

    agent: int = key(0, "whole", "Agent", "Its number, as in the tracks", 0, MAX_AGENTS)
    delete: bool = key(False, "flag", "Delete", "Take it out of the shot")
    move: tuple[float, ...] = key(
        (0.0, 0.0, 0.0), "vector", "Move", "Shift its whole track, in scene units", -1e7, 1e7
    )
    turn: float = key(
        0.0, "number", "Turn", "Turn its whole track about its start, in degrees", -360, 360
    )
    delay: int = key(
        0, "whole", "Delay", "Do everything this many frames later, or earlier if below 0", *FRAMES
    )
    character: str | Path = key(  # noqa: RUF009
        "", "source", "Character", "Another of the group's characters, or any rig or file"
    )
    outfit: int = key(0, "whole", "Outfit", "One of the twelve outfits, or 0 for its own", 0, 12)
    goal: str = key("", "object", "Goal", "Send it here instead")
    frame: int = key(0, "whole", "From Frame", "When it sets off for that goal", *FRAMES)
    rig: bool = key(False, "flag", "Rig", "Make it a real rig with an action")


@dataclass(frozen=True)
class GroupCue:
    """It comes on an event if one is named, or else in a zone, or else on its frame."""

    do: str = key("cheer", "choice", "Do", "What the agents do", choices=DOINGS)
    frame: int = key(1, "whole", "Frame", "When it comes, or when to have arrived by", *FRAMES)
    event: str = key("", "text", "Event", "It comes at each event of this kind, as Analyse lists")
    zone: str = key("", "object", "Zone", "It comes to each agent who enters, or to all if By does")
    by: str = key("", "object", "By", "Who must enter the zone, or take part in the event")
    at: str = key("", "object", "At", "What to look at, scatter from or go to. Omitted: the event")
    seconds: float = key(
        0.0, "number", "Seconds", "How long each keeps it up, or 0 for as usual", 0, 3600
    )
    radius: float = key(
        0.0, "number", "Radius", "Metres that it reaches, or 0 for as usual", 0, 10_000
    )
    spread: float = key(
        0.0, "number", "Spread", "How fast it travels in m/s, or 0 for as usual", 0, 1000
    )
    share: float = key(1.0, "number", "Share", "The share of the agents who obey")

    @property
    def travels(self) -> bool:
        return self.do in ("scatter", "go", "arrive")


LAYOUTS = ("scatter", "curve", "grid", "staggered", "wedge", "ring")
LEVELS = ("auto", "instanced", "unique", "rigs")


@dataclass(frozen=True)
class AgentGroup:
    """An object key that is not set is empty text."""

    name: str = key("Crowd", "text", "Name", "What the group is called in the scene and the tracks")
    count: int = key(50, "whole", "Count", "How many agents to place", 0, MAX_AGENTS)
    behaviour: str | Path = key(  # noqa: RUF009
        "stand",
        "brain",
        "Behaviour",
        "A built-in brain, such as cross or cheer, or a brain's file. "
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
    layout: str = key("scatter", "choice", "Layout", "How agents are placed", choices=LAYOUTS)
    spacing: float = key(
        0.0, "number", "Spacing", "Metres between neighbours, or 0 to suit their size", 0, 100
    )
    columns: int = key(
        0,
        "whole",
        "Abreast",
        "How many stand in a rank or the inner ring, or 0 to choose",
        0,
        10**5,
    )
    density: str = key(
        "", "text", "Density", "A vertex group, attribute or image, painted on the area or ground"
    )
    exclude: tuple[str, ...] = key(
        (), "objects", "Exclude", "Zones that nobody starts in or enters"
    )
    seats: tuple[str, ...] = key(
        (), "objects", "Seats", "Chairs or benches, or what instances them or is their parent"
    )
    fill: float = key(0.0, "number", "Fill", "The share of the seats to fill, or 0 to go by count")
    characters: tuple[str | Path, ...] = key(
        (), "sources", "Characters", "Files or objects. Omitted: the built-in figure"
    )
    clips: tuple[str | Path, ...] = key(
        (), "sources", "Clips", "Files, folders or actions. Omitted: the character's own"
    )
    takes: tuple[str | Path, ...] = key(
        (), "sources", "Takes", "A clip for each part of a vignette, or the built-in fight or chat"
    )
    marks: tuple[str, ...] = key(
        (), "objects", "Marks", "Objects on each of which a vignette plays"
    )
    start: int = key(
        0, "whole", "Start", "The frame on which the takes begin, or 0 for the first", *FRAMES
    )
    seed: int = key(
        1, "whole", "Seed", "Another seed gives another crowd. Omitted: the recipe's", 0, MAX_SEED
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
        "Instanced poses for masses, unique poses with locked feet, or real rigs",
        choices=LEVELS,
    )
    heroes: int = key(0, "whole", "Heroes", "How many agents get real rigs", 0, MAX_AGENTS)
    detail: float = key(
        0.25,
        "number",
        "Detail",
        "In an automatic mass, those who fill this share of a shot's height get unique poses, or 0",
    )
    clear_lens: float = key(
        0.0, "number", "Clear of Lens", "Metres to keep from the camera of each shot, or 0", 0, 20
    )
    hero: str = key("", "object", "Hero", "Keep out of the line from the camera to this object")
    proxy: bool = key(
        False, "flag", "Proxy", "Show light, still boxes in the viewport. Renders do not change"
    )
    bone_map: Mapping[str, str] = key(
        {}, "pairs", "Bone Map", "Pairs of bone names, in place of the automatic match"
    )
    labels: Mapping[str, str] = key(
        {}, "pairs", "Labels", "A label for each named clip, in place of the one that is found"
    )
    transitions: tuple[Mapping[str, Any], ...] = key(
        (), "tables", "Transitions", "Transitions to move, lengthen or ban"
    )
    cues: tuple[GroupCue, ...] = key(
        (), "rows", "Cues", "What to do when something happens", row=GroupCue
    )
    edits: tuple[AgentEdit, ...] = key(
        (), "rows", "Edits", "Changes to single agents", row=AgentEdit
    )
    # Such as "crowd.toml:7", for each key that was written, and under "" for the group
    where: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def place_of(self, key: str = "") -> str:
        """How a fault in that key begins."""
        place = self.where.get(key.partition(".")[0]) or self.where.get("", "Recipe")
        return f"{place}: group '{self.name}'"

    def objects(self) -> list[tuple[str, str]]:
        """(key, name) for each object that it names."""
        return objects_of(self)


@dataclass(frozen=True)
class Recipe:
    groups: tuple[AgentGroup, ...]
    seed: int = 1
    source: str = field(default="Recipe", compare=False)  # where it came from, for messages
    limit_gb: float = 8.0
    limit_minutes: float = 30.0

    def in_scene(self, objects: Iterable[str], groups: Iterable[str]) -> Recipe:
        """With its names spelled as the scene's objects and standing groups have them."""
        find_object = NameMatcher(objects).find
        find_group = NameMatcher(set(groups) - {group.name for group in self.groups}).find
        spelled = (
            with_objects_renamed(replace(group, name=find_group(group.name)), find_object)
            for group in self.groups
        )
        return replace(self, groups=tuple(spelled))


BUDGET_FIELDS = {
    "limit_gb": Field(
        "number", "Most Memory", "Refuse a crowd that would take more gigabytes", 0, 1e5
    ),
    "limit_minutes": Field(
        "number", "Most Time", "Refuse a crowd that would take more minutes", 0, 1e5
    ),
}
LAYER_KEYS = ("edits", "proxy")  # keys that change a group without making it again
GROUP_FIELDS: dict[str, Field] = fields_of(AgentGroup)
