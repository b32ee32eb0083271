"""Drops the guesses about a story's actors that the story does not bear out."""

from __future__ import annotations

import numpy as np

from ....model.events import Event
from ....model.marks import SCRIPTED
from ....model.scene_model import SceneModel
from .context import DetectionContext

# A story says all of these that its actors do.
TOLD_KINDS = frozenset(
    {"walk", "run", "jump", "land", "fall", "sit", "stand", "strike", "kick", "wave", "gesture"}
)
MUTUAL_KINDS = ("face", "meet")
TRAVEL_KINDS, GAIT_SLACK_S = ("walk", "run"), 0.5
TWISTING_KINDS = (
    "fall",
    "react",
    "strike",
    "kick",
    "stand",
)  # a body turns in these, but goes nowhere


def without_unscripted(context: DetectionContext) -> list[Event]:
    script = Script(context.world, context.events)
    return [event for event in context.events if script.allows(event)]


class Script:
    """When each actor does only what a story says, and with whom."""

    def __init__(self, world: SceneModel, events: list[Event]) -> None:
        self.world = world
        self.scripted = np.zeros((len(world.actors), len(world.frames)), bool)
        self.related: set[frozenset[int]] = set()
        for mark in (mark for mark in world.marks if mark.kind == SCRIPTED):
            self.scripted[mark.actors[0], mark.start : mark.end + 1] = True
            self.related |= {frozenset((mark.actors[0], other)) for other in mark.actors[1:]}
        self.deeds: dict[int, list[Event]] = {}
        for event in (event for event in events if event.source == "staged"):
            self.deeds.setdefault(event.actors[0], []).append(event)
        self.follows = [event for event in events if event.kind == "follow"]

    def allows(self, event: Event) -> bool:
        frame = min(
            event.forecast.made if event.forecast else event.peak, len(self.world.frames) - 1
        )
        scripted = self.scripted[list(event.actors), frame]
        if event.is_known or not scripted[0]:
            return True
        if event.kind in TOLD_KINDS:
            return event.forecast is not None and self._during(event, ("jump",))
        if event.kind in ("start", "stop"):
            return self._during(event, TRAVEL_KINDS, GAIT_SLACK_S)
        if event.kind == "turn":
            return not self._during(event, TWISTING_KINDS)
        if event.kind == "pick_up":
            return bool(event.actors[1:])
        if not scripted.all():
            return True
        if event.kind in MUTUAL_KINDS:
            return frozenset(event.actors) in self.related
        if event.is_pattern:  # it needs two who have to do with each other
            trailed = any(set(each.actors) == set(event.actors) for each in self.follows)
            return trailed or frozenset(event.actors) in self.related
        return event.kind not in ("collision", "near_miss")

    def _during(self, event: Event, kinds: tuple[str, ...], slack_s: float = 0) -> bool:
        slack = slack_s * self.world.rate
        frame = event.forecast.made if event.forecast else event.peak
        deeds = (deed for deed in self.deeds.get(event.actors[0], ()) if deed.kind in kinds)
        return any(deed.start - slack <= frame <= deed.end + slack for deed in deeds)
