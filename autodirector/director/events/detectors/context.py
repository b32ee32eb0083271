"""What detectors are given, and the usual ways to make an event."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ....model.events import Event
from ....model.scene_model import SceneModel
from ....spatial.occlusion import OcclusionQuery
from ...actors.motion import ActorMotion, BodyMotion


@dataclass
class DetectionContext:
    world: SceneModel
    occlusion: OcclusionQuery
    motions: list[ActorMotion]  # by actor
    bodies: list[BodyMotion]  # by actor
    events: list[Event] = field(default_factory=list)  # all that earlier detectors found
    flights: list[Event] = field(default_factory=list)  # of props; marks do not replace these

    @cached_property
    def bodies_with_limbs(self) -> list[BodyMotion]:
        return [body for body in self.bodies if body.actor.limbs]

    def of_kind(self, *kinds: str) -> list[Event]:
        """The events of these kinds that happened, without predictions."""
        return [event for event in self.events if event.kind in kinds and not event.forecast]


def event_over(kind: str, span: range, actors: tuple[int, ...], strength: float = 1.0) -> Event:
    """An event that fills a span of frames, and peaks in its middle."""
    end = span.stop - 1
    return Event(kind, span.start, end, (span.start + end) // 2, actors, strength)


def event_around(
    kind: str, motion: ActorMotion, peak: int, margin_s: float, strength: float = 1, label: str = ""
) -> Event:
    """An event of one actor, from `margin_s` before its peak to as long after."""
    margin, last = motion.world.count(margin_s), len(motion.world.frames) - 1
    start, end = max(peak - margin, 0), min(peak + margin, last)
    return Event(kind, start, end, peak, (motion.index,), strength, label=label)
