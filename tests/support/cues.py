"""Cues for `cue_player`: what a test's figure can do. Each starts when the one before ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

Spot = tuple[float, float]  # x and y on the ground


@dataclass(frozen=True)
class Walk:
    """Go through the spots on a smooth path. Walks and runs in a row join with no stop."""

    to: Sequence[Spot]
    speed: float = 1.3


@dataclass(frozen=True)
class Run(Walk):
    speed: float = 3.6


@dataclass(frozen=True)
class Face:
    """Turn on the spot."""

    towards: Spot


@dataclass(frozen=True)
class LookAt:
    """From now on keep the head towards a spot at eye level, or a point; None looks ahead."""

    point: Spot | tuple[float, float, float] | None


@dataclass(frozen=True)
class Until:
    """Stand until this long after the start: the way to bring figures into step."""

    time_s: float


@dataclass(frozen=True)
class Timed:
    seconds: float


class Stand(Timed):
    pass


class Listen(Timed):
    pass


class Talk(Timed):
    pass


class Wave(Timed):
    pass


class Cheer(Timed):
    pass


class Sit(Timed):
    """Sit down on a seat `gestures.SEAT_BEHIND_M` behind, stay for `seconds`, and stand up."""


@dataclass(frozen=True)
class Strike:
    """Hit whoever stands 1.14 m ahead, `gestures.STRIKE_LANDS_S` into the cue."""


@dataclass(frozen=True)
class Fall:
    """Be knocked over backward and stay down. No cue can follow."""


Cue = Walk | Face | LookAt | Until | Timed | Strike | Fall
