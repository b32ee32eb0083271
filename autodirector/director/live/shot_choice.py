"""Turns a path through the event tree into the best camera to cut to, on a predicted take."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.behaviour_tree import RunningAction
from ...maths.arrays import Array, length
from ...maths.projection import view_axes
from ...model.shots import SIZES, Setup
from ..actors.motion import FAST_GAIT, ActorMotion
from ..camera.shot_sizes import extent_in_frame
from ..edit.continuity import Continuity
from ..edit.repair import EMPTY_SET, LAST_RESORTS
from ..events.event_tree import KEY_MOMENT_SCORE
from ..events.situations import Situations
from ..shots.candidate_search import Scout
from ..shots.candidates import UNSEEN, ShotCandidate, screen_drift
from ..shots.idioms import ShotOffer, adapt_setup, cast_for
from .camera_operator import LiveOperator
from .tree_walk import TreeChoice

TRUST_S = 1.5  # a prediction this far ahead counts 1/e as much as the present
KEY_BEAT = 2
GANTRY_LENS = 1.8  # sensor widths
RASH = 4.0  # the cost of tracking, or going in close on, what is loose


def stand_by(situations: Situations, path: TreeChoice, now: int) -> None:
    """Make the path's action the one that the idioms see."""
    action, subject, facts = path.action, path.subject, situations.facts
    if not action:
        return
    if path.involved >= 0 and not facts["in_play"][0, subject]:
        motions = situations.tree.motions
        if action.forecast or motions[path.involved].near(motions[subject], now, 12):
            situations.partner[:, subject], facts["has_partner"][:, subject] = path.involved, True
    if action.meaning:
        situations.meaning[:, subject] = action.meaning
    # What has just been done may well be done again, so it is framed whole.
    facts["moment"][:, subject] |= (
        not action.lasts and situations.tree.score(action) >= KEY_MOMENT_SCORE
    )


def best_rush(
    scout: Scout, path: TreeChoice | None, asked: list[RunningAction], on_air: ShotCandidate | None
) -> ShotCandidate:
    """`asked` are the shots that the subject's idiom has running."""
    situations, style = scout.situations, scout.situations.tree.style
    everywhere = np.ones(len(situations.beats))
    rushes: list[ShotCandidate] = []

    def scouted(offer: ShotOffer, desperate: bool = False) -> list[ShotCandidate]:
        arrival = int(situations.arrival[0, offer.cast[0]])
        key = arrival if offer.setup.waits and arrival >= 0 else KEY_BEAT
        return [rush for rush in scout.scout(offer, key, desperate) if rush.first == 0]

    for action in asked if path else ():
        assert path
        setup = style.setups[action.name]
        if cast := cast_for(setup, situations, 0, path.subject):
            setup = _cautious(
                adapt_setup(setup, situations, 0, cast, scout.settings), scout, cast[0]
            )
            rushes += scouted(
                ShotOffer(setup, cast, everywhere, action.weight * everywhere, action.within)
            )
    costs = _costs(scout, rushes, on_air)
    if not rushes or costs.min() > UNSEEN / 8:
        subject = path.subject if path else 0
        for setup in LAST_RESORTS if path else (EMPTY_SET,):
            rushes += scouted(
                ShotOffer(setup, (subject,), everywhere, 0 * everywhere), desperate=True
            )
        costs = _costs(scout, rushes, on_air)
    return rushes[int(costs.argmin())]


def _is_loose(scout: Scout, subject: int) -> bool:
    """Whether it may stop dead or fly off any way: a prop, or one who is about to hit something."""
    situations, now = scout.situations, scout.situations.beats[0]
    if scout.motions[subject].actor.is_prop or situations.arrival[0, subject] >= 0:
        return True
    return any(
        leaf.event.forecast and leaf.event.kind == "collision" and leaf.event.end >= now
        for leaf in situations.tree.leaves[subject]
    )


def _cautious(setup: Setup, scout: Scout, subject: int) -> Setup:
    """What is loose is shot wide, from a tripod. What is busy needs room too."""
    motion, rank = scout.motions[subject], SIZES.index(setup.size)
    if scout.situations.facts["in_play"][0, subject]:
        # From high up and far off, a pass any way is a small pan, and nobody runs in front.
        lens = setup.lens_mm or GANTRY_LENS * scout.settings.sensor_mm
        return replace(setup, moves=("pan",), size=SIZES[min(rank, 1)], angle="high", lens_mm=lens)
    if _is_loose(scout, subject):
        moves = tuple(dict.fromkeys("pan" if move == "track" else move for move in setup.moves))
        whole = setup.cast == "group" or not motion.actor.is_prop
        return replace(setup, moves=moves, size=SIZES[min(rank, 1 + whole)])
    now = scout.situations.beats[0]
    restless = length(np.ptp(motion.actor.eye[max(now - scout.take.count(3), 0) : now + 1, 2:], 0))
    swift = motion.actor.kind == "vehicle" and motion.gait[now] > FAST_GAIT
    if swift or restless > 0.08 * motion.actor.size:
        return replace(setup, size=SIZES[min(rank, SIZES.index("medium_long"))])
    return setup


def _costs(scout: Scout, rushes: list[ShotCandidate], on_air: ShotCandidate | None) -> Array:
    costs = np.zeros(len(rushes))
    for number, rush in enumerate(rushes):
        ahead = scout.seconds[: len(rush.costs)] - scout.seconds[0]
        arrival = scout.situations.arrival[0, rush.cast[0]]
        counts_most = ahead[arrival] if 0 <= arrival < len(ahead) else 0
        trust = np.exp(-np.abs(ahead - counts_most) / TRUST_S)
        # Trouble further off can be cut away from.
        certain = ahead <= max(scout.settings.min_shot_s, counts_most)
        costs[number] = (
            np.where(certain, rush.costs, np.minimum(rush.costs, 8)) @ trust / trust.sum()
        )
        if rush.mount and _is_loose(scout, rush.cast[0]):
            tight = SIZES.index(rush.setup.size) > SIZES.index("full")
            costs[number] += RASH * (int(rush.mount.moves[0] == "track") + tight)
    if on_air and rushes:
        rows = np.cumsum([len(rush.sizes) for rush in (on_air, *rushes)])[:-1]
        ins, out = np.arange(1, len(rushes) + 1), np.zeros(1, int)
        cuts = Continuity([on_air, *rushes], scout.situations).costs(0, out, out, ins, rows)
        costs += cuts[0] / 2
    return costs


def as_rush(operator: LiveOperator, motions: list[ActorMotion], now: int) -> ShotCandidate:
    """The camera that is on air, as it stands now, for continuity."""
    frames, position = np.array([now]), operator.body.value[None]
    axes, view = view_axes(*operator.head.value[:, None]), operator.view
    rush = replace(operator.rush, positions=position, sights=axes[:, 2] / view.max())
    if not (framing := operator.framing(motions, frames)):
        return replace(rush, cast=(), sizes=np.ones(1), drifts=np.zeros(1))
    sizes = extent_in_frame(framing.subject.actor, frames, position, axes, view)
    drifts = screen_drift(framing.subject, frames, axes[:, 0])
    return replace(rush, cast=framing.cast, sizes=sizes, drifts=drifts)
