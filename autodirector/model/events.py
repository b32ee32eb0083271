"""Things that actors do."""

from __future__ import annotations

from dataclasses import dataclass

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
    "collision": ("crashes", "collides with {}"),
    "strike": ("throws a punch", "strikes {}"),
    "kick": ("kicks", "kicks {}"),
    "fall": ("falls", "falls"),
}
KINDS = tuple(PHRASES)
LASTING = frozenset({"face", "gesture", "follow"})  # states; the rest happen at their peak


@dataclass(frozen=True)
class Event:
    kind: str
    start: int
    end: int  # included
    peak: int
    actors: tuple[int, ...]  # the one who acts comes first
    strength: float = 1.0  # 0 to 1: how full an example of its kind this is
    source: str = "observed"

    def describe(self, names: list[str]) -> str:
        first, *others = (names[actor] for actor in self.actors)
        return f"{first} {PHRASES[self.kind][bool(others)].format(', '.join(others))}"
