"""An action with its arguments and times read: a verb, or a definition with its steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class TimeRef:
    """So many seconds after an index of a step, or with no step, after the story's start."""

    step: StoryStep | None
    index: str  # "deadline" is the end that was asked for, if one was
    seconds: float = 0.0


@dataclass(eq=False)
class StoryStep:
    do: str
    name: str | None
    where: str  # the line of the story's own action
    parent: StoryStep | None
    arguments: dict[str, Any] = field(default_factory=dict)
    steps: list[StoryStep] = field(default_factory=list)
    indices: dict[str, TimeRef] = field(default_factory=dict)  # of a definition
    start: TimeRef = TimeRef(None, "start")
    sync: str = "start"  # the index that falls on `start`
    end: TimeRef | None = None
    duration: float | None = None
    line_up: StoryStep | None = None
    idle: bool = False  # it lacks an optional argument, or has a fault, and so does nothing

    @property
    def action(self) -> StoryStep:
        return self.parent.action if self.parent else self

    @property
    def actor(self) -> str:
        return str(self.arguments.get("actor", ""))

    def leaves(self) -> Iterator[StoryStep]:
        if not self.steps:
            yield self
        for step in self.steps:
            yield from step.leaves()

    def channels(self, is_prop: bool) -> tuple[str, ...]:
        """What of its actor it takes up. Steps that share a channel cannot overlap."""
        given = self.arguments
        if self.idle or self.steps:
            return ()
        if self.do == "animate":
            whole = ("pose",) if given["in_place"] else ("pose", "path")
            return ("upper",) if given["layer"] == "upper" else whole
        if self.do == "translate":
            return ("pose", "path") if "gait" in given else ("path",)
        if self.do == "rotate" and "by" in given and (is_prop or given["axis"] != "yaw"):
            return (given["axis"],)
        if self.do == "rotate":
            return ("path",) if is_prop else ("pose", "path")
        return ()
