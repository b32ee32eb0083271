"""Plays the preset's behaviour tree through the timeline, and collects the shots it offers."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...core.progress import Progress, Work
from ...maths.arrays import Array, runs
from ...model.settings import Settings
from ...model.shots import SIZES, Setup
from ..events.situations import Situations
from .camera_crew import DOING

OUT_OF_TURN = 0.4  # what is left of a shot's weight while its idiom has moved on to another
# Something involved that is this many times the subject's size, or this fast for its own,
# takes a wider shot.
LARGE, SWIFT = 2.5, 1.3


@dataclass(frozen=True, eq=False)
class ShotOffer:
    setup: Setup
    cast: tuple[int, ...]  # the subject first
    wanted: Array  # [beat]: where the tree asks for it
    weights: Array  # [beat]: how well it suits the idiom
    idiom: str = ""


def gather_offers(
    situations: Situations, filmed: Array, settings: Settings
) -> Work[list[ShotOffer]]:
    """`filmed` [beat, actor] says whom a camera is on."""
    beats, actors = situations.interest.shape
    style = situations.tree.style
    runner = TreeRunner(style.tree, actors)
    tempo = Settings().typical_shot_s / settings.typical_shot_s
    steps = np.diff(situations.beats, append=situations.beats[-1]) / situations.take.rate * tempo
    asked: dict[tuple[str, Setup, tuple[int, ...]], Array]
    asked = defaultdict(lambda: np.zeros(beats))
    active = defaultdict[str, Array](lambda: np.zeros((beats, actors), bool))
    for beat, step in enumerate(steps.tolist()):
        yield Progress(DOING, beat / beats)
        facts = {name: table[beat] for name, table in situations.facts.items()}
        for action in runner.step(facts, step / situations.lengths[beat]):
            active[action.within][beat] |= action.agents
            for actor in np.flatnonzero(action.agents & filmed[beat]).tolist():
                setup = style.setups[action.name]
                if cast := cast_for(setup, situations, beat, actor):
                    key = (
                        action.within,
                        adapt_setup(setup, situations, beat, cast, settings),
                        cast,
                    )
                    asked[key][beat] = action.weight
    offers = []
    for (idiom, setup, cast), weights in asked.items():
        yield Progress(DOING, 1)
        wanted = weights > 0
        for spell in runs(active[idiom][:, cast[0]]):
            here = slice(spell.start, spell.stop)
            weights[here] = np.maximum(weights[here], OUT_OF_TURN * weights[here].max())
        offers.append(ShotOffer(setup, cast, wanted, weights, idiom))
    return offers


def cast_for(setup: Setup, situations: Situations, beat: int, actor: int) -> tuple[int, ...]:
    partner = int(situations.partner[beat, actor])
    if setup.cast == "group":
        return situations.company(beat, actor)
    if setup.cast in ("pair", "over_shoulder") and partner >= 0:
        return (actor, partner)
    return () if setup.cast == "over_shoulder" else (actor,)


def adapt_setup(
    setup: Setup, situations: Situations, beat: int, cast: tuple[int, ...], settings: Settings
) -> Setup:
    """The setup as the closeness slider, the action's meaning and those involved have it."""
    steps, facts, subject = int((settings.closeness - 0.5) * 4.4), situations.facts, cast[0]
    motions, frame = situations.tree.motions, situations.beats[beat]
    meaning = situations.tree.style.meanings.get(str(situations.meaning[beat, subject]))
    if meaning and setup.cast != "set" and not facts["in_play"][beat, subject]:
        # A wide shot is there to show the place, and a key moment must be seen whole.
        if SIZES.index(setup.size) > SIZES.index("long") and not facts["moment"][beat, subject]:
            steps += meaning.closer
        if meaning.angle and setup.angle == "eye" and setup.cast == "subject":
            setup = replace(setup, angle=meaning.angle)
        if meaning.moves and setup.cast != "over_shoulder":
            keeps_up = [
                m for m in setup.moves if m in ("track", "pan") and facts["moving"][beat, subject]
            ]
            setup = replace(setup, moves=tuple(dict.fromkeys((*meaning.moves, *keeps_up))))
    other = int(situations.partner[beat, subject])
    if other >= 0 and (facts["moment"][beat, subject] or facts["expected"][beat, subject]):
        large = motions[other].actor.size > LARGE * max(motions[subject].actor.size, 1)
        steps -= int(other not in cast and (large or motions[other].gait[frame] > SWIFT))
    rank = SIZES.index(setup.size)
    closest = max(rank, SIZES.index("close" if setup.cast == "subject" else "medium_close"))
    return replace(setup, size=SIZES[min(max(rank + steps, min(rank, 1)), closest)])
