"""Chooses live mode's next shot: a random walk down the event tree, then the cheapest camera."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.behaviour_tree import RunningAction
from ...maths.arrays import Array, length, ramp
from ...model.events import Event
from ...model.settings import Settings
from ...model.shots import SIZES, Setup
from ..actors.motion import FAST_GAIT, ActorMotion
from ..camera.poses import CameraPoses
from ..camera.subject_tracks import ActorTracks
from ..edit.continuity import Continuity
from ..events.event_tree import KEY_MOMENT_SCORE, EventTree
from ..events.idiom_facts import Situations
from ..scoring.evaluator import CameraEvaluator
from ..scoring.terms import cost
from ..shots.candidate_search import EMPTY_SET, LAST_RESORTS, CandidateSearch
from ..shots.candidates import ScreenState, ShotCandidate
from ..shots.idioms import ShotOffer, adapt_setup, cast_for
from .camera_operator import LiveOperator

KEY_CUT_POINT = 2  # cameras are placed for half a second from now
TRUST_S = 1.5  # a prediction this far ahead counts 1/e as much as the present
MAX_DISTANT_COST = 8  # trouble further off can be cut away from
LAST_RESORT_COST = 7.5  # if no candidate is better
ERRATIC_COST = 4.0  # for tracking, or going in close on, a subject that may change course
GANTRY_LENS = 1.8  # sensor widths
PARTNER_SIZES, RESTLESS_SIZES, RESTLESS_S = 12, 0.08, 3  # the last two are of a head's bobbing
RECENT_S, SOON_S = 3.0, 0.75
COMPANY_BONUS, COMPANY_SIZES, MAX_COMPANY = 0.08, 4, 4  # for each actor within so many sizes
MIN_SHARE = 0.6  # of the best weight, so that twenty bystanders do not outvote one who matters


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
    subject, always = choice.subject if choice else 0, np.ones(len(situations.frames), bool)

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
    costs = _expected_costs(candidates, on_air, evaluator)
    if not candidates or costs.min() > LAST_RESORT_COST:
        for setup in LAST_RESORTS if choice else (EMPTY_SET,):
            candidates += find(ShotOffer(setup, (subject,), always, 0.0 * always), last_resort=True)
        costs = _expected_costs(candidates, on_air, evaluator)
    return candidates[int(costs.argmin())]


def _is_erratic(situations: Situations, subject: int) -> bool:
    """Whether it may stop dead or fly off any way: a prop, or one who is about to hit something."""
    if situations.world.actors[subject].is_prop or situations.arrival[0, subject] >= 0:
        return True
    events = (leaf.event for leaf in situations.tree.leaves[subject] if leaf.event.forecast)
    return any(event.kind == "collision" and event.end >= situations.frames[0] for event in events)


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
    candidates: list[ShotCandidate], on_air: ShotCandidate | None, evaluator: CameraEvaluator
) -> Array:
    """[candidate]: its costs weighted by trust in the prediction, and the cost of cutting to it."""
    situations, settings = evaluator.situations, evaluator.settings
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
        cuts = Continuity([on_air, *candidates], situations).judge(0, out, out, ins, rows)[0]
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


@dataclass(frozen=True)
class TreeChoice:
    subject: int
    action: Event | None = None  # None: it is doing nothing that has a name
    involved: int = -1


def relevance(tree: EventTree, now: int) -> Array:
    """[actor]: its interest over the next moment, with a bonus for others near it."""
    actors = tree.world.actors
    places, sizes = np.array([a.core[now] for a in actors]), np.array([a.size for a in actors])
    near = length(places[:, None] - places) < COMPANY_SIZES * sizes
    acting = np.array([a.present[now] and not a.is_prop for a in actors], int)
    company = np.minimum(near @ acting, MAX_COMPANY)
    result: Array = tree.interest[now : now + tree.world.count(SOON_S)].mean(axis=0)
    result *= 1 + COMPANY_BONUS * company
    return result


def walk_event_tree(
    tree: EventTree, now: int, weighted: bool, random: np.random.Generator
) -> TreeChoice | None:
    """Choose what to film, or None if there is nobody. Uniformly, unless `weighted`."""

    def pick(weights: Array) -> int:
        favoured = ramp(weights / weights.max(), MIN_SHARE, 1) ** 2
        chances = favoured if weighted else 1.0 * (weights > 0)
        return int(random.choice(len(chances), p=chances / chances.sum()))

    interest = relevance(tree, now)
    if not interest.any():
        return None
    subject = pick(interest)
    since = now - tree.world.count(RECENT_S)  # events that are going on, predicted or recent count
    leaves = [
        leaf
        for leaf in tree.leaves[subject]
        if leaf.score > 0 and leaf.event.end >= (now if leaf.event.forecast else since)
    ]
    if not leaves:
        return TreeChoice(subject)
    frame, fps = np.array([now]), tree.world.rate
    action = leaves[pick(np.array([leaf.over(frame, fps)[0] + 1e-3 for leaf in leaves]))].event
    present = [a for a in action.actors if a != subject and tree.world.actors[a].present[now]]
    if not present:
        return TreeChoice(subject, action)
    return TreeChoice(subject, action, present[pick(interest[present] + 1e-3)])
