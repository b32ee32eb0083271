"""Events: what actors do or are predicted to do, and how each kind is worded."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Point = tuple[float, float, float]

# Each kind, and how a reason words it: alone, and with another actor.
PHRASES = {
    "start": ("sets off", "sets off"),
    "stop": ("stops", "stops"),
    "turn": ("turns", "turns"),
    "meet": ("meets someone", "meets {}"),
    "face": ("faces someone", "faces {}"),
    "gesture": ("gestures", "gestures to {}"),
    "follow": ("follows", "follows {}"),
    "overtake": ("overtakes", "overtakes {}"),
    "go_past": ("goes past", "goes past {}"),
    "collision": ("crashes", "collides with {}"),
    "strike": ("throws a punch", "strikes {}"),
    "kick": ("kicks", "kicks {}"),
    "fall": ("falls", "falls"),
    "walk": ("walks", "walks"),
    "run": ("runs", "runs"),
    "jump": ("jumps", "jumps"),
    "land": ("lands", "lands on {}"),
    "wave": ("waves", "waves to {}"),
    "sit": ("sits down", "sits down"),
    "stand": ("stands up", "stands up"),
    "pick_up": ("picks something up", "picks up {}"),
    "launch": ("is launched", "is launched by {}"),
    "pass": ("is passed", "is passed by {}"),
    "enter": ("enters", "enters"),
    "appear": ("appears", "appears"),
    "vanish": ("vanishes", "vanishes"),
    "near_miss": ("has a near miss", "just misses {}"),
    "react": ("reacts", "reacts to {}"),
    "talk": ("talks", "talks to {}"),
    "mark": ("is marked", "is marked, with {}"),
}
KINDS = tuple(PHRASES)
SHARED_KINDS = ("go_past", "react")  # a pattern may have these names too
PREDICTED_PHRASES = {
    "land": ("is about to land", "is about to land on {}"),
    "collision": ("is about to crash", "is about to hit {}"),
}
AVERTED_PHRASE = "is heading for {}"  # a collision that was foreseen, and is known not to come
# Of an observed event whose label is a zone or a piece of the set.
PLACE_PHRASES = {"collision": "hits {}", "near_miss": "just misses {}", "enter": "enters {}"}
# Plainer words, as an observed event's label, where those of its kind would claim too much.
STIRRING_PHRASE = "starts to move"  # the `start` of a thing that may only topple or swing
DASH_PHRASE = "speeds up"  # the `start` of one who is already under way
LOWERED_PHRASE = "comes down"  # a `fall` that eases to its end
# States. The rest happen at their peak.
LASTING_KINDS = frozenset({"face", "gesture", "follow", "walk", "run", "talk"})
SPEECH_KINDS = ("gesture", "talk")


@dataclass(frozen=True)
class Forecast:
    """What a prediction rests on. Places are those of the actor's middle, in metres."""

    made: int  # the last frame that was known
    probability: float
    path: tuple[Point, ...] = ()  # from then to the event
    averted: bool = False  # it became a near miss


@dataclass(frozen=True)
class Event:
    """Frames are indices into `SceneModel.frames`, and actors into `SceneModel.actors`."""

    kind: str
    start: int
    end: int  # included
    peak: int  # the frame on which it happens; the middle of a state
    actors: tuple[int, ...]  # the one who acts comes first
    strength: float = 1.0  # 0 to 1: how full an example of its kind this is
    source: str = "observed"  # or "marked", "staged", "recognised" (a pattern) or "predicted"
    label: str = ""  # a zone, a piece of the set, a phrase, or the artist's own words
    meaning: str = ""  # of a recognised pattern
    forecast: Forecast | None = None
    action: str = ""  # if it is staged: the id of the story's action
    is_pattern: bool = False  # then its kind is the pattern's name

    @property
    def lasts(self) -> bool:
        return self.kind in LASTING_KINDS or self.source == "recognised"

    @property
    def is_known(self) -> bool:
        """Whether the artist or a story says that it happens, so that it is no guess."""
        return self.source in ("marked", "staged")

    def describe(self, names: Sequence[str]) -> str:
        """A sentence such as "Anna strikes Ben"."""
        first, *others = (names[actor] for actor in self.actors)
        other = others[0] if others else ""
        if self.kind == "mark" and self.label:
            return self.label
        if self.is_pattern or (self.source == "staged" and self.label):
            return f"{first} {self.label.replace('{}', other or 'someone')}"
        if self.forecast:
            other = other or self.label
            phrase = PREDICTED_PHRASES[self.kind][bool(other)]
            return f"{first} {(AVERTED_PHRASE if self.forecast.averted else phrase).format(other)}"
        if self.source == "observed" and self.label:
            return f"{first} {PLACE_PHRASES.get(self.kind, '{}').format(self.label)}"
        if self.kind == "pass" and others[1:]:
            return f"{other} passes {first} to {others[1]}"
        return f"{first} {PHRASES[self.kind][bool(others)].format(other)}"


def in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.start, event.kind, event.actors))
