"""The director's notes on a group: edits to single agents, and cues to many."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .keys import key
from .limits import LAST_FRAME, MOST_AGENTS

FRAMES = (-LAST_FRAME, LAST_FRAME)
DOINGS = (
    *("cheer", "wave", "talk", "sit", "stand", "look"),
    *("stadium_wave", "scatter", "go", "arrive"),
)


@dataclass(frozen=True)
class Edit:
    """A layer over one agent. It is applied after the crowd is made, so it moves nobody else."""

    agent: int = key(0, "whole", "Agent", "Its number, as in the tracks", 0, MOST_AGENTS)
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
class Cue:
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
