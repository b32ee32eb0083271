"""Fills in what a written shot leaves unsaid, from the idioms' offers for that time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....model.plan import Fragment, TimedShot
from ....model.shots import Setup
from ...events.situations import Situations
from ..idioms import ShotOffer
from .constraints import PlanTargets, ShotConstraints

MAX_OFFERS = 3
DEFAULT_SETUP = Setup(
    "written",
    "full",
    directions=("front", "three_quarter", "profile"),
    moves=("hold", "pan", "track"),
)


def is_scripted(timed: TimedShot) -> bool:
    """Whether the plan moves the camera itself, and does not leave that to the director."""
    first, *more = timed.shot.fragments
    moves = any(movement.axis != "focus" for movement in first.movements)
    return bool(more or moves or first.heading is not None)


def interpretations(
    timed: TimedShot, targets: PlanTargets, situations: Situations, offers: Sequence[ShotOffer]
) -> list[ShotConstraints]:
    """A few complete sets of constraints for the first fragment, the likeliest first."""
    fragment, span = timed.shot.fragments[0], timed.spans[0]
    named = cast_of(fragment, targets)
    first, last = np.searchsorted(situations.frames, (span.start, span.stop))
    during = slice(min(first, len(situations.frames) - 1), last + 1)
    interest = situations.interest[during].mean(axis=0)
    suitable = [
        offer for offer in offers if offer.wanted[during].any() and offer.setup.cast != "set"
    ]
    if named and (fragment.size or fragment.framings or fragment.over):
        suitable = []
    elif named:
        suitable = [
            offer
            for offer in suitable
            if offer.cast == named and offer.setup.cast != "over_shoulder"
        ]
    suitable.sort(key=lambda offer: -offer.weights[during].mean() * interest[offer.cast[0]])
    choices = [(offer.setup, offer.cast) for offer in suitable[:MAX_OFFERS]]
    if named or not choices:
        choices.append((DEFAULT_SETUP, named or (int(interest.argmax()),)))
    from_the_start = is_scripted(timed) or fragment.anchor is not None
    key = span.start if from_the_start else span.start + len(span) // 2
    found = [
        constraints_of(fragment, targets, setup, cast, key)
        for setup, cast in dict.fromkeys(choices)
    ]
    return found[:1] if found[0].fragment.is_locked_off else found


def cast_of(fragment: Fragment, targets: PlanTargets) -> tuple[int, ...]:
    return tuple(dict.fromkeys(targets.actors[name].index for name in fragment.cast))


def constraints_of(
    fragment: Fragment, targets: PlanTargets, setup: Setup, cast: tuple[int, ...], key: int
) -> ShotConstraints:
    """The fragment's constraints, with `setup` for whatever it does not say."""
    size = fragment.framings[0].size if fragment.framings else fragment.size or setup.size
    kind = (
        setup.cast
        if setup.cast == "over_shoulder"
        else ("subject", "pair", "group")[min(len(cast), 3) - 1]
    )
    if fragment.over:
        kind, cast = "over_shoulder", (cast[0], targets.actors[fragment.over].index)
        size = size if fragment.size or fragment.framings else "medium_close"
    elif fragment.framings:
        kind = "subject"
    moves = (fragment.move,) if fragment.move else setup.moves
    if fragment.anchor is not None and not fragment.move:
        moves = ("hold", "pan")
    angle = fragment.angle if fragment.angle in ("raised", "high", "low") else setup.angle
    setup = replace(
        setup,
        size=size,
        cast=kind,
        angle=str(angle),
        directions=setup.directions if fragment.direction is None else ("any",),
        moves=moves,
        lens_mm=fragment.lens_mm or setup.lens_mm,
        fstop=fragment.fstop or setup.fstop,
        waits=False,
    )
    return ShotConstraints(fragment, targets, setup, cast, key)
