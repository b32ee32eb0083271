"""Plays the preset's behaviour tree through the timeline, and collects the shots it offers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..behaviour.ticking import Runner
from ..maths.arrays import Array, runs
from ..model.settings import Settings
from ..model.shots import SIZES, Setup
from ..model.style import Style
from .situations import Situations

OUT_OF_TURN = 0.4  # what is left of a shot's weight while its idiom has moved on to another
MOST_COVERED = 3  # actors for whom shots are worked out at any one time


@dataclass(frozen=True, eq=False)
class Offer:
    setup: Setup
    cast: tuple[int, ...]  # the subject first
    wanted: Array  # [beat]: where the tree asks for it
    weights: Array  # [beat]: how well it suits the idiom
    idiom: str = ""


def gather_offers(situations: Situations, style: Style, settings: Settings) -> list[Offer]:
    beats, actors = situations.interest.shape
    runner = Runner(style.tree, actors)
    tempo = Settings().typical_shot_s / settings.typical_shot_s
    steps = np.diff(situations.beats, append=situations.beats[-1]) / situations.take.rate * tempo
    asked: dict[tuple[str, str, tuple[int, ...]], Array] = {}
    active: dict[str, Array] = {}
    covered = _covered(situations)
    for beat, step in enumerate(steps.tolist()):
        facts = {name: table[beat] for name, table in situations.facts.items()}
        for action in runner.step(facts, step):
            active.setdefault(action.within, np.zeros((beats, actors), bool))[beat] |= action.agents
            for actor in np.flatnonzero(action.agents & covered[beat]).tolist():
                if cast := _cast(style.setups[action.name], situations, beat, actor):
                    key = (action.within, action.name, cast)
                    asked.setdefault(key, np.zeros(beats))[beat] = action.weight
    offers = []
    for (idiom, name, cast), weights in asked.items():
        setup = _leaned(style.setups[name], settings.closeness)
        wanted = weights > 0
        for spell in runs(active[idiom][:, cast[0]]):
            here = slice(spell.start, spell.stop)
            weights[here] = np.maximum(weights[here], OUT_OF_TURN * weights[here].max())
        offers.append(Offer(setup, cast, wanted, weights, idiom))
    return offers


def _covered(situations: Situations) -> Array:
    """[beat, actor]: the few who matter most. With nobody on screen, the next to appear."""
    peopled = np.flatnonzero(situations.interest.any(axis=1))
    if not len(peopled):
        return np.zeros(situations.interest.shape, bool)
    coming = np.searchsorted(peopled, np.arange(len(situations.interest)))
    interest = situations.interest[peopled[np.minimum(coming, len(peopled) - 1)]]
    ranks = np.argsort(np.argsort(-interest, axis=1, kind="stable"), axis=1)
    strong = interest > 0.25 * interest.max(axis=1, keepdims=True)
    result: Array = ((ranks < MOST_COVERED) & strong) | (
        situations.facts["moment"] & (interest > 0)
    )
    return result


def _cast(setup: Setup, situations: Situations, beat: int, actor: int) -> tuple[int, ...]:
    partner = int(situations.partner[beat, actor])
    if setup.cast == "group":
        return situations.company(beat, actor)
    if setup.cast in ("pair", "over_shoulder") and partner >= 0:
        return (actor, partner)
    return () if setup.cast == "over_shoulder" else (actor,)


def _leaned(setup: Setup, closeness: float) -> Setup:
    """Toward the ends of the closeness slider, every size goes a step or two that way."""
    rank = SIZES.index(setup.size)
    closest = max(rank, SIZES.index("close" if setup.cast == "subject" else "medium_close"))
    leaned = min(max(rank + int((closeness - 0.5) * 4.4), min(rank, 1)), closest)
    return replace(setup, size=SIZES[leaned])
