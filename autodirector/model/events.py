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
    "talk": ("talks", "talks to {}"),
    "mark": ("is marked", "is marked, with {}"),
}
KINDS = tuple(PHRASES)
# States. The rest happen at their peak.
LASTING = frozenset({"face", "gesture", "follow", "walk", "run", "talk"})


@dataclass(frozen=True)
class Event:
    kind: str
    start: int
    end: int  # included
    peak: int
    actors: tuple[int, ...]  # the one who acts comes first
    strength: float = 1.0  # 0 to 1: how full an example of its kind this is
    source: str = "observed"
    label: str = ""  # the zone that is entered, or the artist's own words for a mark

    def describe(self, names: list[str]) -> str:
        first, *others = (names[actor] for actor in self.actors)
        return f"{first} {PHRASES[self.kind][bool(others)].format(', '.join(others))}"
