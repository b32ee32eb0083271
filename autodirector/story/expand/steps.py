"""The tree of steps that a story's actions expand to, with their arguments and times resolved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class TimeRef:
    """A time: `seconds` after an index of a step, or with no step, after the story's start."""

    step: StoryStep | None
    index: str  # "deadline" is the end that was asked for, if one was
    seconds: float = 0.0


@dataclass(eq=False)
class StoryStep:
    """A built-in step (a verb), which is a leaf, or a defined action with its own `steps`."""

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
    line_up: StoryStep | None = None  # the blow that a `translate` gets in reach for
    skipped: bool = False  # it lacks an optional argument, or has a fault, and so does nothing

    @property
    def action(self) -> StoryStep:
        """The action in the story file that this step came from."""
        return self.parent.action if self.parent else self

    @property
    def actor(self) -> str:
        return str(self.arguments.get("actor", ""))

    def channels(self, is_prop: bool) -> tuple[str, ...]:
        """The parts of its role that it occupies. Steps that share one cannot overlap."""
        args = self.arguments
        if self.skipped or self.steps:
            return ()
        if self.do == "animate":
            whole = ("pose",) if args["in_place"] else ("pose", "path")
            return ("upper",) if args["layer"] == "upper" else whole
        if self.do == "translate":
            return ("pose", "path") if "gait" in args else ("path",)
        if self.do == "rotate" and "by" in args and (is_prop or args["axis"] != "yaw"):
            return (args["axis"],)
        if self.do == "rotate":
            return ("path",) if is_prop else ("pose", "path")
        return ()


def descendants(steps: list[StoryStep]) -> list[StoryStep]:
    """The steps and all that are inside them, depth first."""
    return [each for step in steps for each in (step, *descendants(step.steps))]


def leaves_of(steps: list[StoryStep]) -> list[StoryStep]:
    return [step for step in descendants(steps) if not step.steps]
