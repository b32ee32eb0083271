"""The list of detectors, the loop that runs them, and the removal of redundant events.

To add one, write a function in `detectors/` that yields events, and put it in `DETECTORS`.
A new kind of event also needs its wording in `model/events.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ...core.progress import Progress, Work, scale_progress
from ...model.events import LASTING_KINDS, Event, in_order
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion, BodyMotion
from .conversations import with_listeners
from .detectors import (
    blows,
    collisions,
    interactions,
    jumps,
    locomotion,
    marks,
    props,
    routines,
    scripts,
)
from .detectors.context import DetectionContext
from .event_tree import BallGame
from .patterns import PROGRESS_LABEL, StateHistories, recognise_patterns
from .prediction import ballistics, collision_courses, outcomes

PATTERNS_PROGRESS = 0.85  # where the detectors end and the patterns begin
# What the same actor may seem to do in the course of each kind.
SUB_ACTIONS = {
    "jump": ("strike", "wave", "pick_up", "walk"),
    "land": ("strike", "pick_up", "collision"),
    "fall": ("strike", "kick", "sit", "pick_up"),
    "wave": ("strike",),
    "kick": ("strike",),
}
STAGGER_S = 0.8  # the steps of one who goes down, before the fall proper
FOLLOW_THROUGH_S = 0.2  # a leg may reach full stretch this long after what it kicked has gone
OVERHANG_S = 0.6  # how far a sub-action may stick out of the action that explains it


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


def without_recoils(context: DetectionContext) -> list[Event]:
    """Arms fly out when a blow lands, and that is no blow in return."""
    landed = blows.landed_blows(context)

    def is_recoil(event: Event) -> bool:
        return event.kind in blows.BLOW_KINDS and any(
            blow.actors[1] == event.actors[0] and event.start <= blow.end and blow.peak < event.peak
            for blow in landed
        )

    return [event for event in context.events if not is_recoil(event)]


def without_cloud_moves(context: DetectionContext) -> list[Event]:
    """The middle of a spray shifts as pieces come and go. It is not thrown, and hits nothing."""
    clouds = {index for index, actor in enumerate(context.world.actors) if actor.grain}
    return [
        event
        for event in context.events
        if event.is_known or event.kind in ("appear", "vanish") or clouds.isdisjoint(event.actors)
    ]


def without_teleport_artefacts(context: DetectionContext) -> list[Event]:
    """A change of place, speed or pose across a teleport is nothing that the actor did."""

    def is_continuous(event: Event) -> bool:
        end = event.peak + 1 if event.kind == "collision" else event.end
        involved = event.actors if event.kind in ("meet", "overtake") else event.actors[:1]
        return all(context.bodies[actor].is_continuous(event.start, end) for actor in involved)

    return [e for e in context.events if e.kind in LASTING_KINDS or is_continuous(e)]


def without_sub_actions(context: DetectionContext) -> list[Event]:
    """Drop what is only a part of a bigger action, or the same one seen without its object."""
    world, actions = context.world, dict[int, list[Event]]()
    slack, order = world.count(OVERHANG_S), {id(e): n for n, e in enumerate(context.events)}
    for event in context.of_kind(*SUB_ACTIONS, "pick_up"):
        actions.setdefault(event.actors[0], []).append(event)

    def is_part(event: Event, other: Event) -> bool:
        if event.kind == other.kind:
            lag = world.count(FOLLOW_THROUGH_S) * (not event.actors[1:])
            overlap = event.start <= other.end + lag and other.start <= event.end
            # A kick is seen from the leg and from the prop, often on the same frame.
            earlier = (other.peak, order[id(other)]) < (event.peak, order[id(event)])
            fuller = other.actors[1:] and (not event.actors[1:] or earlier)
            same = event.actors[1:] in ((), other.actors[1:])
            return bool(event.kind in ("kick", "pick_up") and overlap and fuller and same)
        if (event.kind, other.kind) == ("fall", "jump"):
            # As the frames end, a dive has not yet had time to roll to its feet.
            unproven = event.peak + world.count(locomotion.STAYS_DOWN_S) > len(world.frames)
            return unproven and other.start <= event.peak <= other.end + slack
        if other.kind == "fall" and event.kind in ("start", "stop", "walk"):
            first = other.start - world.count(STAGGER_S)
            start, end = (event.start, event.end) if event.lasts else (event.peak, event.peak)
            toppled = not world.actors[event.actors[0]].is_prop
            return toppled and first <= start and end <= other.end + slack
        # An arm that flies out in a fall strikes nothing, whatever it meets.
        aimless = not event.actors[1:] or (other.kind, event.kind) == ("fall", "strike")
        within = other.start <= event.peak <= other.end and aimless
        if event.kind in LASTING_KINDS:
            within = within and other.start - slack <= event.start <= event.end <= other.end + slack
        return within and event.kind in SUB_ACTIONS.get(other.kind, ())

    return [
        e for e in context.events if not any(is_part(e, o) for o in actions.get(e.actors[0], ()))
    ]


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
    Revise(without_cloud_moves),
    Revise(without_recoils),
    Revise(without_teleport_artefacts),
    Revise(without_sub_actions),
    Revise(routines.without_loops),
    Revise(collisions.without_debris),
    EachActor(locomotion.detect_appearances),
    WholeScene(collisions.detect_vanishing_hits),
    Revise(marks.with_marks),
    Revise(with_listeners),
    Revise(scripts.without_unscripted),
    WholeScene(props.detect_flights),
    WholeScene(props.detect_shots_fired),
    Revise(props.without_ball_touches),
    WholeScene(marks.detect_zone_entries),
    WholeScene(collision_courses.predict_actor_collisions),
    EachActor(ballistics.predict_landings, collision_courses.predict_wall_crashes),
    Revise(collisions.without_trivial_predictions),
    Revise(props.without_ball_touches),  # the predicted ones, this time
    WholeScene(collision_courses.detect_near_misses),
    Revise(outcomes.without_refuted_predictions),
    WholeScene(interactions.detect_passings),
    Revise(routines.without_loops),  # of all that has been added since
    Revise(without_cloud_moves),
    Revise(routines.without_formation_rivalry),
    Revise(scripts.without_unscripted),
)
# Those of what bodies do, and of marks: without flights, zones and predictions.
ACTION_DETECTORS = DETECTORS[: DETECTORS.index(Revise(scripts.without_unscripted)) + 1]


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
    if not (detected := occlusion.world.detected):
        detecting = run_detectors(motions, occlusion, DETECTORS)
        detected += yield from scale_progress(detecting, 0, PATTERNS_PROGRESS)
    events = list(detected)
    histories = StateHistories(motions, events, BallGame(motions, events).on)
    matching = recognise_patterns(histories, style.patterns)
    patterns = yield from scale_progress(matching, PATTERNS_PROGRESS, 1)
    script = scripts.Script(occlusion.world, events)
    return in_order([*events, *filter(script.allows, patterns)])
