"""Removes events that are only side effects of other events, or of a teleport."""

from __future__ import annotations

from ....model.events import LASTING_KINDS, Event
from .blows import BLOW_KINDS, landed_blows
from .context import DetectionContext
from .locomotion import STAYS_DOWN_S

# What the same actor may seem to do in the course of each kind.
SUB_ACTIONS = {
    "jump": ("strike", "wave", "pick_up", "walk"),
    "land": ("strike", "pick_up", "collision"),
    "fall": ("strike", "kick", "sit", "pick_up", "walk"),
    "wave": ("strike",),
    "kick": ("strike",),
}
OVERHANG_S = 0.6  # how far a sub-action may stick out of the action that explains it


def without_recoils(context: DetectionContext) -> list[Event]:
    """Arms fly out when a blow lands, and that is no blow in return."""
    blows = landed_blows(context)

    def is_recoil(event: Event) -> bool:
        return event.kind in BLOW_KINDS and any(
            blow.actors[1] == event.actors[0] and event.start <= blow.end and blow.peak < event.peak
            for blow in blows
        )

    return [event for event in context.events if not is_recoil(event)]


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
    slack = world.count(OVERHANG_S)
    for event in context.of_kind(*SUB_ACTIONS, "pick_up"):
        actions.setdefault(event.actors[0], []).append(event)

    def is_part(event: Event, other: Event) -> bool:
        if event.kind == other.kind:
            overlap = event.start <= other.end and other.start <= event.end
            fuller = other.actors[1:] and (not event.actors[1:] or other.peak < event.peak)
            same = event.actors[1:] in ((), other.actors[1:])
            return bool(event.kind in ("kick", "pick_up") and overlap and fuller and same)
        if (event.kind, other.kind) == ("fall", "jump"):
            # As the frames end, a dive has not yet had time to roll to its feet.
            unproven = event.peak + world.count(STAYS_DOWN_S) > len(world.frames)
            return unproven and other.start <= event.peak <= other.end + slack
        within = other.start <= event.peak <= other.end and not event.actors[1:]
        if event.kind in LASTING_KINDS:
            within = within and other.start - slack <= event.start <= event.end <= other.end + slack
        return within and event.kind in SUB_ACTIONS.get(other.kind, ())

    return [
        e for e in context.events if not any(is_part(e, o) for o in actions.get(e.actors[0], ()))
    ]
