"""Runs the preset's idioms (behaviour trees) along the timeline, and collects their shots."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ...core.behaviour_tree import TreeRunner
from ...core.progress import Progress, Work
from ...maths.arrays import Array, runs
from ...model.settings import Settings
from ...model.shots import SIZES, Setup
from ..action.action_map import ActionMap
from ..action.brief import ActionBrief
from ..events.idiom_facts import Situations
from .camera_crew import PROGRESS_LABEL

OUT_OF_TURN = 0.4  # the share of a shot's weight that is left while its idiom asks for another
CLOSENESS_SIZES = 4.4  # named shot sizes, from one end of the closeness slider to the other
LARGE_PARTNER_SIZES, FAST_PARTNER_GAIT = 2.5, 1.3  # either calls for a wider shot


@dataclass(frozen=True, eq=False)
class ShotOffer:
    """A kind of shot of some actors, for which cameras are to be found."""

    setup: Setup
    cast: tuple[int, ...]  # the subject first
    wanted: Array  # [cut point]: where the tree asks for it
    weights: Array  # [cut point]: how well it suits the idiom
    idiom: str = ""


def gather_offers(
    situations: Situations, filmed: Array, action_map: ActionMap, settings: Settings
) -> Work[tuple[list[ShotOffer], ActionBrief]]:
    """The shots of actors, and of the action. `filmed` [cut point, actor] is who has a camera."""
    cuts, actors = situations.interest.shape
    style = situations.tree.style
    runner = TreeRunner(style.tree, actors)
    steps = np.diff(situations.frames, append=situations.frames[-1]) / situations.world.rate
    asked = defaultdict[tuple[str, Setup, tuple[int, ...]], Array](lambda: np.zeros(cuts))
    wishes = defaultdict[tuple[Setup, str], Array](lambda: np.zeros(cuts))
    active = defaultdict[str, Array](lambda: np.zeros((cuts, actors), bool))
    for cut, step in enumerate((steps * idiom_tempo(settings)).tolist()):
        yield Progress(PROGRESS_LABEL, cut / cuts)
        facts = {name: table[cut] for name, table in situations.facts.items()}
        for action in runner.step(facts, step / situations.length_factors[cut]):
            active[action.within][cut] |= action.agents
            if (setup := style.setups[action.name]).cast == "action":
                share = action_map.shares[situations.frames[cut], action.agents].sum()
                wishes[setup, action.within][cut] += action.weight * share
                continue
            for actor in np.flatnonzero(action.agents & filmed[cut]).tolist():
                if cast := cast_for(setup, situations, cut, actor):
                    key = (action.within, adapt_setup(setup, situations, cut, cast, settings), cast)
                    asked[key][cut] = action.weight
    offers = []
    for (idiom, setup, cast), weights in asked.items():
        yield Progress(PROGRESS_LABEL, 1)
        wanted = weights > 0
        for spell in runs(active[idiom][:, cast[0]]):
            weights[spell] = np.maximum(weights[spell], OUT_OF_TURN * weights[spell].max())
        offers.append(ShotOffer(setup, cast, wanted, weights, idiom))
    return offers, ActionBrief.of(action_map, dict(wishes), cuts, settings.closeness)


def idiom_tempo(settings: Settings) -> float:
    """Idioms are written for the default shot length, and run faster for shorter shots."""
    return Settings().typical_shot_s / settings.typical_shot_s


def cast_for(setup: Setup, situations: Situations, cut: int, actor: int) -> tuple[int, ...]:
    """The actors in a shot of this one, the subject first. Empty if a partner is lacking."""
    partner = int(situations.partner[cut, actor])
    if setup.cast in ("group", "action"):  # live, a group is the nearest thing to the action
        return situations.group_cast(cut, actor)
    if setup.cast in ("pair", "over_shoulder") and partner >= 0:
        return (actor, partner)
    return () if setup.cast == "over_shoulder" else (actor,)


def adapt_setup(
    setup: Setup, situations: Situations, cut: int, cast: tuple[int, ...], settings: Settings
) -> Setup:
    """Adjust a setup to the closeness slider, the action's meaning, and the partner."""
    steps, facts = int((settings.closeness - 0.5) * CLOSENESS_SIZES), situations.facts
    subject = cast[0]
    motions, frame = situations.tree.motions, situations.frames[cut]
    meaning = situations.tree.style.meanings.get(str(situations.meaning[cut, subject]))
    if meaning and setup.cast != "set" and not facts["in_play"][cut, subject]:
        # A wide shot is there to show the place, and a key moment must be seen whole.
        if SIZES.index(setup.size) > SIZES.index("long") and not facts["moment"][cut, subject]:
            steps += meaning.closer
        if meaning.angle and setup.angle == "eye" and setup.cast == "subject":
            setup = replace(setup, angle=meaning.angle)
        if meaning.moves and setup.cast != "over_shoulder":
            moving = facts["moving"][cut, subject]
            keeps_up = [m for m in setup.moves if m in ("track", "pan") and moving]
            setup = replace(setup, moves=tuple(dict.fromkeys((*meaning.moves, *keeps_up))))
    other = int(situations.partner[cut, subject])
    if other >= 0 and (facts["moment"][cut, subject] or facts["expected"][cut, subject]):
        own_size = max(motions[subject].actor.size, 1)
        large = motions[other].actor.size > LARGE_PARTNER_SIZES * own_size
        fast = motions[other].gait[frame] > FAST_PARTNER_GAIT
        steps -= int(other not in cast and (large or fast))
    rank = SIZES.index(setup.size)
    closest = max(rank, SIZES.index("close" if setup.cast == "subject" else "medium_close"))
    return replace(setup, size=SIZES[min(max(rank + steps, min(rank, 1)), closest)])
