"""Patterns, such as a chase: sequences of states to look for, and what they mean for shots."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.behaviour_tree import Condition

# Speeds and distances are for a person, and scale with the size of anything else.
OWN_STATES = {
    "speed": "Metres a second",
    "still": "It stays where it is",
    "moving": "It is travelling",
    "fast": "It is running, or fast for its size",
    "turning": "It is turning, or looking round",
    "crouching": "It holds its head low",
    "down": "It is lying down",
    "lively": "Its hands are busy",
    "alone": "It is face to face with nobody, follows nobody and is not followed",
    "playing": "A ball game is on",
    "vehicle": "It is a vehicle, or another thing that goes without legs",
}
PAIR_STATES = {
    "distance": "Metres to the other",
    "facing": "It is turned toward the other",
    "faced": "The other is turned toward it",
    "approaching": "It moves toward the other",
    "retreating": "It moves away from the other",
    "following": "It keeps to the other's trail",
    "followed": "The other keeps to its trail",
    "talk": "Either is talking, or was a moment ago",
    "blows": "Either strikes or kicks at the other, or did a moment ago",
    "other_still": "The other stays where it is",
    "other_moving": "The other is travelling",
    "other_down": "The other is lying down",
    "other_fast": "The other is running, or fast for its size",
}
STATES = OWN_STATES | PAIR_STATES


@dataclass(frozen=True)
class PatternStep:
    """Conditions on states that all hold for about this long."""

    checks: tuple[Condition, ...]
    seconds: float = 1.0  # a history matches from half as long to twice as long


@dataclass(frozen=True)
class Pattern:
    name: str
    steps: tuple[PatternStep, ...]
    phrase: str  # follows the actor's name, with {} for the other's
    meaning: str = ""
    interest: float = 0.3
    similarity: float = 0.75  # how like the steps a history must be
    # A pattern with something to expect is a prediction: that state comes next, in its seconds.
    expect: PatternStep | None = None
    chance: float = 0.7

    @property
    def paired(self) -> bool:
        """Whether it is about two actors."""
        steps = (*self.steps, *filter(None, [self.expect]))
        return any(check.fact in PAIR_STATES for step in steps for check in step.checks)


@dataclass(frozen=True)
class Meaning:
    """How shots change while a pattern with this meaning is recognised."""

    length: float = 1.0  # times the usual
    closer: int = 0  # steps of size
    angle: str = ""  # for shots of one actor that would be at eye level
    moves: tuple[str, ...] = ()  # in place of the shot's own, except to keep up with a traveller
