"""The director's notes on a group: edits to single agents, and cues to many."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .keys import key

FRAMES = (-1_048_574, 1_048_574)  # as far as Blender's go


@dataclass(frozen=True)
class Edit:
    """A layer over one agent. It is applied after the crowd is made, so it moves nobody else."""

    agent: int = key(0, "whole", "Agent", "Its number, as in the tracks", 0, 1_000_000)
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
