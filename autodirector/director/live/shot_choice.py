"""Chooses the camera to cut to in live mode, from candidates scored on the prediction."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.behaviour_tree import RunningAction
from ...maths.arrays import Array
from ...model.settings import Settings
from ...model.shots import SIZES, Setup
from ..actors.motion import FAST_GAIT, ActorMotion
from ..camera.poses import CameraPoses
from ..camera.tracks import ActorTracks
from ..edit.continuity import Continuity
from ..events.event_tree import KEY_MOMENT_SCORE
from ..events.situations import Situations
from ..scoring.evaluator import CameraEvaluator
from ..scoring.terms import cost
from ..shots.candidate_search import EMPTY_SET, LAST_RESORTS, CandidateSearch
from ..shots.candidates import ScreenState, ShotCandidate
from ..shots.idioms import ShotOffer, adapt_setup, cast_for
from .camera_operator import LiveOperator
from .tree_walk import TreeChoice

KEY_CUT_POINT = 2  # cameras are placed for half a second from now
TRUST_S = 1.5  # a prediction this far ahead counts 1/e as much as the present
MAX_DISTANT_COST = 8  # trouble further off can be cut away from
LAST_RESORT_COST = 7.5  # if no candidate is better
ERRATIC_COST = 4.0  # for tracking, or going in close on, a subject that may change course
GANTRY_LENS = 1.8  # sensor widths
PARTNER_SIZES, RESTLESS_SIZES, RESTLESS_S = 12, 0.08, 3  # the last two are of a head's bobbing


def apply_choice(situations: Situations, choice: TreeChoice, now: int) -> None:
    """Set the facts so that the idioms see the chosen event."""
    action, subject, facts = choice.action, choice.subject, situations.facts
    if not action:
        return
    if choice.involved >= 0 and not facts["in_play"][0, subject]:
        motions = situations.tree.motions
        if action.forecast or motions[choice.involved].near(motions[subject], now, PARTNER_SIZES):
            situations.partner[:, subject], facts["has_partner"][:, subject] = choice.involved, True
    if action.meaning:
        situations.meaning[:, subject] = action.meaning
    # What has just been done may well be done again, so it is framed whole.
    is_moment = not action.lasts and situations.tree.score(action) >= KEY_MOMENT_SCORE
    facts["moment"][:, subject] |= is_moment


def best_candidate(
    evaluator: CameraEvaluator,
    choice: TreeChoice | None,
    asked: list[RunningAction],
    on_air: ShotCandidate | None,
) -> ShotCandidate:
    """`asked` are the shots that the subject's idiom has running, and `on_air` the one to leave."""
    situations, settings = evaluator.situations, evaluator.settings
    search = CandidateSearch(evaluator, ActorTracks(situations.tree.motions))
    subject, always = choice.subject if choice else 0, np.ones(len(situations.frames))

    def find(offer: ShotOffer, last_resort: bool = False) -> list[ShotCandidate]:
        arrival = int(situations.arrival[0, offer.cast[0]])
        key = arrival if offer.setup.waits and arrival >= 0 else KEY_CUT_POINT
        return [each for each in search.find(offer, key, last_resort) if each.first == 0]

    candidates: list[ShotCandidate] = []
    for action in asked if choice else ():
        setup = situations.tree.style.setups[action.name]
        if cast := cast_for(setup, situations, 0, subject):
            adapted = adapt_setup(setup, situations, 0, cast, settings)
            setup = _cautious(adapted, cast[0], situations, settings)
            wanted = ShotOffer(setup, cast, always, action.weight * always, action.within)
            candidates += find(wanted)
    costs = _expected_costs(candidates, on_air, situations, settings)
    if not candidates or costs.min() > LAST_RESORT_COST:
        for setup in LAST_RESORTS if choice else (EMPTY_SET,):
            candidates += find(ShotOffer(setup, (subject,), always, 0 * always), last_resort=True)
        costs = _expected_costs(candidates, on_air, situations, settings)
    return candidates[int(costs.argmin())]


def _is_erratic(situations: Situations, subject: int) -> bool:
    """Whether it may stop dead or fly off any way: a prop, or one who is about to hit something."""
    if situations.world.actors[subject].is_prop or situations.arrival[0, subject] >= 0:
        return True
    events = (leaf.event for leaf in situations.tree.leaves[subject])
    return any(
        e.forecast and e.kind == "collision" and e.end >= situations.frames[0] for e in events
    )


def _cautious(setup: Setup, subject: int, situations: Situations, settings: Settings) -> Setup:
    """Widen a setup, and put it on a tripod, for a subject that is hard to predict."""
    motion, rank = situations.tree.motions[subject], SIZES.index(setup.size)
    now = situations.frames[0]
    if situations.facts["in_play"][0, subject]:
        # From high up and far off, a pass any way is a small pan, and nobody runs in front.
        lens = setup.lens_mm or GANTRY_LENS * settings.sensor_mm
        return replace(setup, moves=("pan",), size=SIZES[min(rank, 1)], angle="high", lens_mm=lens)
    if _is_erratic(situations, subject):
        moves = tuple(dict.fromkeys("pan" if move == "track" else move for move in setup.moves))
        whole = setup.cast == "group" or not motion.actor.is_prop
        return replace(setup, moves=moves, size=SIZES[min(rank, 1 + whole)])
    bob = np.ptp(motion.actor.eye[max(now - situations.world.count(RESTLESS_S), 0) : now + 1, 2])
    swift = motion.actor.traits.drives and motion.gait[now] > FAST_GAIT
    if swift or bob > RESTLESS_SIZES * motion.actor.size:
        return replace(setup, size=SIZES[min(rank, SIZES.index("medium_long"))])
    return setup


def _expected_costs(
    candidates: list[ShotCandidate],
    on_air: ShotCandidate | None,
    situations: Situations,
    settings: Settings,
) -> Array:
    """[candidate]: its costs weighted by trust in the prediction, and the cost of cutting to it."""
    costs, seconds = np.zeros(len(candidates)), situations.frames / situations.world.rate
    for number, each in enumerate(candidates):
        ahead = seconds[: len(each.costs)] - seconds[0]
        arrival = situations.arrival[0, each.cast[0]]
        counts_most = ahead[arrival] if 0 <= arrival < len(ahead) else 0
        trust = np.exp(-np.abs(ahead - counts_most) / TRUST_S)
        certain = ahead <= max(settings.min_shot_s, counts_most)
        capped = np.where(certain, each.costs, np.minimum(each.costs, MAX_DISTANT_COST))
        costs[number] = capped @ trust / trust.sum()
        if _is_erratic(situations, each.cast[0]):
            tight = SIZES.index(each.setup.size) > SIZES.index("full")
            costs[number] += ERRATIC_COST * ((each.move == "track") + tight)
    if on_air and candidates:
        rows = np.cumsum([len(each.screen.extents) for each in (on_air, *candidates)])[:-1]
        ins, out = np.arange(1, len(candidates) + 1), np.zeros(1, int)
        cuts = Continuity([on_air, *candidates], situations).costs(0, out, out, ins, rows)
        costs += cost("continuity", cuts[0])[1]
    return costs


def outgoing_candidate(
    operator: LiveOperator, motions: list[ActorMotion], now: int
) -> ShotCandidate:
    """The camera that is on air, as it stands now, for continuity."""
    poses = CameraPoses.aimed(operator.body.value[None], operator.head.value[None], operator.view)
    framing = operator.framing(motions, frames := np.array([now]))
    screen = ScreenState.of(poses, framing.subject if framing else None, frames)
    return replace(operator.candidate, cast=framing.cast if framing else (), screen=screen)
