"""Compares histories with the preset's patterns by similarity, and predicts from their ends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...maths.arrays import Array, ramp, runs
from ...model.events import Event, Forecast
from ...model.patterns import Pattern, Step
from ...model.progress import Progress, Work
from ...model.trees import Check
from .recognition import DOING
from .states import Histories, States

SLACK = 0.25  # a number this far past a limit, as a share of it, is not like it at all
LIKELY = 0.75  # of its own chance, below which a prediction has failed too often to be made
PRIOR_TRIALS = 4  # how many outcomes in the scene a pattern's own chance is worth


def likeness(check: Check, states: States) -> Array:
    """[tick], from 0 to 1."""
    values = states[check.fact].astype(float)
    if check.comparison in ("==", "!="):
        slack = SLACK * abs(check.value) or 1
        equal = ramp(np.abs(values - check.value), slack, 0)
        return equal if check.comparison == "==" else 1 - equal
    slack = (SLACK * abs(check.value) or 0.1) * (1 if "<" in check.comparison else -1)
    return ramp(values, check.value + slack, check.value)


def _fit(step: Step, states: States) -> Array:
    fit: Array = np.min([likeness(check, states) for check in step.checks], axis=0)
    return fit


def match(steps: Sequence[Step], states: States, tick_s: float) -> tuple[Array, Array]:
    """[tick]: how like the steps the history that ends there is, and the tick where it begins.

    Each step may be stretched or squeezed, and the history is as like as its least like step.
    """
    ticks = np.arange(len(states["present"]) + 1)  # a history ends before its tick
    best, began = np.ones(len(ticks)), ticks
    for number, step in enumerate(steps):
        sums = np.r_[0, np.cumsum(_fit(step, states) * states["present"])]
        usual = step.seconds / tick_s
        # The last step is the one that says what is going on, so it has to run its time.
        least = max(1, round(usual * (1 if number == len(steps) - 1 else 0.5)))
        spans = np.unique(np.linspace(least, max(least, 2 * usual), 7).astype(int))[:, None]
        starts = np.maximum(ticks - spans, 0)
        fits = np.minimum(best[starts], (sums - sums[starts]) / spans) * (ticks >= spans)
        chosen = starts[fits.argmax(axis=0), ticks]
        best, began = fits.max(axis=0), began[chosen]
        if not best.any():
            break
    return best[1:], began[1:]


def recognise_patterns(histories: Histories, patterns: Sequence[Pattern]) -> Work[list[Event]]:
    found: dict[Pattern, list[tuple[range, Array, tuple[int, ...], States]]] = {}
    casts: list[tuple[int, ...]] = [(actor,) for actor in histories.actors]
    casts += histories.pairs() if any(pattern.paired for pattern in patterns) else []
    for number, cast in enumerate(casts):
        yield Progress(DOING, number / len(casts))
        states = histories.toward(*cast) if cast[1:] else histories.own(cast[0])
        for pattern in patterns:
            if pattern.paired == bool(cast[1:]):
                similarity, began = match(pattern.steps, states, histories.tick_s)
                # A match outlives its last step by a little, which is not part of it.
                now = (similarity >= pattern.similarity) & (_fit(pattern.steps[-1], states) > 0.3)
                for run in runs(now, round(1 / histories.tick_s)):
                    span = run if pattern.expect else range(int(began[run.start]), run.stop)
                    found.setdefault(pattern, []).append((span, similarity[run], cast, states))
    events: list[Event] = []
    for pattern, matches in found.items():
        yield Progress(DOING, 1)
        matches.sort(key=lambda each: (each[0].start, -each[1].max(), each[2]))
        if pattern.expect:
            events += _expectations(histories, pattern, matches)
        else:
            events += _distinct(histories, pattern, matches)
    return events


Matches = list[tuple[range, Array, tuple[int, ...], States]]


def _distinct(histories: Histories, pattern: Pattern, matches: Matches) -> Iterator[Event]:
    """A standoff of A with B is that of B with A, and an actor pursues one other at a time."""
    told: list[tuple[range, tuple[int, ...]]] = []
    for span, similarity, cast, _ in matches:
        told = [each for each in told if each[0].stop > span.start]  # they come in order
        if any(
            (cast[0] == others[0] or set(cast) == set(others))
            and min(span.stop, other.stop) - max(span.start, other.start) > len(span) / 2
            for other, others in told
        ):
            continue
        told.append((span, cast))
        start, end = histories.frames[[span.start, span.stop - 1]].tolist()
        strength, middle = float(similarity.max()), (start + end) // 2
        yield Event(
            pattern.name,
            start,
            end,
            middle,
            cast,
            strength,
            "recognised",
            pattern.phrase,
            pattern.meaning,
        )


def _expectations(histories: Histories, pattern: Pattern, matches: Matches) -> Iterator[Event]:
    """The chance starts at the pattern's own, and learns from how it has turned out so far."""
    assert pattern.expect
    wait, frames = round(pattern.expect.seconds / histories.tick_s), histories.frames
    outcomes: list[tuple[int, bool]] = []
    for span, similarity, cast, states in matches:
        for tick in span[:: max(wait, 1)]:
            known = [came for settled, came in outcomes if settled <= tick]
            chance = (PRIOR_TRIALS * pattern.chance + sum(known)) / (PRIOR_TRIALS + len(known))
            came = _fit(pattern.expect, states)[tick + 1 : tick + wait + 1] > 0.5
            outcomes.append((tick + wait, bool(came.any())))
            made, reach = int(frames[tick]), histories.take.count(pattern.expect.seconds)
            forecast = Forecast(made, chance * float(similarity[tick - span.start]))
            if forecast.probability < LIKELY * pattern.chance:
                continue
            yield Event(
                pattern.name,
                made,
                made + reach,
                made + reach // 2,
                cast,
                forecast.probability,
                "predicted",
                pattern.phrase,
                pattern.meaning,
                forecast,
            )
