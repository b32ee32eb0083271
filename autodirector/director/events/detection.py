"""The list of detectors, and the loop that runs them.

To add one, write a function in `detectors/` that yields events, and put it in `DETECTORS`.
A new kind of event also needs its wording in `model/events.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ...core.progress import Progress, Work, scale_progress
from ...model.events import Event, in_order
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion, BodyMotion
from .ball_game import BallGame
from .detectors import (
    blows,
    collisions,
    interactions,
    jumps,
    locomotion,
    marks,
    props,
    redundancy,
    zones,
)
from .detectors.context import DetectionContext
from .patterns import PROGRESS_LABEL, StateHistories, recognise_patterns
from .prediction import ballistics, collision_courses

PATTERNS_PROGRESS = 0.85  # where the detectors end and the patterns begin


class EachActor:
    """Adds the events that these detectors find, one actor at a time."""

    def __init__(self, *find: Callable[[BodyMotion, DetectionContext], Iterable[Event]]) -> None:
        self.find = find

    def run(self, context: DetectionContext) -> Work[None]:
        for body in context.bodies:
            yield Progress(PROGRESS_LABEL, body.index / len(context.bodies))
            for find in self.find:
                context.events += marks.unmarked(find(body, context), context)


@dataclass(frozen=True)
class WholeScene:
    """Adds the events that a detector finds in one look at everything."""

    find: Callable[[DetectionContext], Iterable[Event]]

    def run(self, context: DetectionContext) -> Work[None]:
        yield Progress(PROGRESS_LABEL, 0)
        context.events += marks.unmarked(self.find(context), context)


@dataclass(frozen=True)
class Revise:
    """Replaces the events so far with those that a function returns."""

    revise: Callable[[DetectionContext], list[Event]]

    def run(self, context: DetectionContext) -> Work[None]:
        yield Progress(PROGRESS_LABEL, 0)
        context.events = self.revise(context)


DetectorPass = EachActor | WholeScene | Revise

# In order: each sees the events of those above it.
DETECTORS: tuple[DetectorPass, ...] = (
    EachActor(
        locomotion.detect_starts_and_stops,
        locomotion.detect_turns,
        locomotion.detect_falls,
        locomotion.detect_walks_and_runs,
        jumps.detect_jumps,
        locomotion.detect_posture_changes,
        blows.detect_strikes,
        blows.detect_kicks,
        interactions.detect_waves,
        props.detect_pick_ups,
        props.detect_prop_kicks,
    ),
    EachActor(interactions.detect_interactions),
    WholeScene(interactions.detect_gestures),
    WholeScene(collisions.detect_collisions),
    Revise(redundancy.without_recoils),
    Revise(redundancy.without_teleport_artefacts),
    Revise(redundancy.without_sub_actions),
    Revise(collisions.without_debris),
    EachActor(locomotion.detect_appearances),
    Revise(marks.with_marks),
    WholeScene(props.detect_flights),
    Revise(props.without_ball_touches),
    WholeScene(zones.detect_zone_entries),
    WholeScene(collision_courses.predict_actor_collisions),
    EachActor(ballistics.predict_landings, collision_courses.predict_wall_crashes),
    Revise(collisions.without_trivial_predictions),
    Revise(props.without_ball_touches),  # the predicted ones, this time
    WholeScene(collision_courses.detect_near_misses),
)
# Those of what bodies do, and of marks: without flights, zones and predictions.
ACTION_DETECTORS = DETECTORS[: DETECTORS.index(Revise(marks.with_marks)) + 1]


def run_detectors(
    motions: list[ActorMotion], occlusion: OcclusionQuery, passes: Sequence[DetectorPass]
) -> Work[list[Event]]:
    world = occlusion.world
    bodies = [BodyMotion(world, motion.index) for motion in motions]
    context = DetectionContext(world, occlusion, motions, bodies)
    for number, each in enumerate(passes):
        start, end = number / len(passes), (number + 1) / len(passes)
        yield from scale_progress(each.run(context), start, end)
    return context.events


def detect_events(
    motions: list[ActorMotion], occlusion: OcclusionQuery, style: Style
) -> Work[list[Event]]:
    """All that is observed, marked and predicted, and the style's patterns, by start frame."""
    detecting = run_detectors(motions, occlusion, DETECTORS)
    events = yield from scale_progress(detecting, 0, PATTERNS_PROGRESS)
    histories = StateHistories(motions, events, BallGame(motions, events).on)
    matching = recognise_patterns(histories, style.patterns)
    events += yield from scale_progress(matching, PATTERNS_PROGRESS, 1)
    return in_order(events)
