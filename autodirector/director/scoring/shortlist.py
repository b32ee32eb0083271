"""Narrows many sampled cameras to a few, by a cheap estimate of their cost and by variety."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths.arrays import Array, degrees_between, dot, ramp
from ..camera.framing import Framing
from ..camera.moves import CameraMounts
from ..events.event_tree import EventTree
from . import view_terms
from .camera_views import CameraViews
from .evaluator import MAX_SCORED_ACTORS, CameraEvaluator
from .term_costs import TermCosts
from .terms import HIDDEN_COST
from .view_terms import ROOMY_M
from .visibility import eyes_clear

# Added to the rest each time that a camera is picked: for a like direction, and the same side.
SIMILAR_COST, SIMILAR_DEG, SAME_SIDE_COST = 0.2, (20, 0), 0.3


@dataclass(frozen=True)
class ShortlistRules:
    max_sample_cost: float  # the cap on one sample, since the edit need not use the bad ones
    blocked_sample_cost: float  # within that cap, for the subject's eyes
    blocked_actor_cost: float  # beyond it, for each framed actor's eyes
    unusable_cost: float
    used_whole: bool  # it must have room on every sample, and not only a view on the key one
    showing_share: float = 0.1  # of the cost of showing an actor that is to be hidden


OFFERED = ShortlistRules(3.5, 3, 0, np.inf, used_whole=False)
LAST_RESORT = replace(OFFERED, unusable_cost=20)
WRITTEN = ShortlistRules(5, 0, HIDDEN_COST / 2, HIDDEN_COST, used_whole=True, showing_share=1)


def estimate_costs(
    evaluator: CameraEvaluator,
    views: CameraViews,
    mounts: CameraMounts,
    key: int,
    rules: ShortlistRules,
) -> Array:
    """[camera]: from composition and a ray to each actor round `key`, and room and looks on it."""
    framing, occlusion, settings = views.framing, evaluator.occlusion, evaluator.settings
    actors = framing.framed[: MAX_SCORED_ACTORS if rules.blocked_actor_cost else 1]
    blocked = ~np.array([eyes_clear(occlusion, views, motion) for motion in actors])
    samples = (
        TermCosts(view_terms.composition(views)).total() + rules.blocked_sample_cost * blocked[0]
    )
    costs = np.minimum(samples, rules.max_sample_cost).mean(axis=1)
    costs += rules.blocked_actor_cost * blocked.mean(axis=2).sum(axis=0)
    costs += TermCosts(view_terms.lens_and_move(framing, mounts, settings)).total()[:, 0]
    for _, each in view_terms.hiding(views, framing.frames, occlusion, reveal=False):
        costs += each.mean(axis=1) * rules.showing_share
    rows = slice(None) if rules.used_whole else slice(key, key + 1)
    reach = settings.clearance_m if rules.used_whole else ROOMY_M
    frames, positions = np.tile(framing.frames[rows], len(mounts)), views.positions[:, rows]
    room = occlusion.clearance(frames, positions.reshape(-1, 3), reach).reshape(len(mounts), -1)
    unusable = (room < min(settings.clearance_m, reach)).any(axis=1)
    unusable |= blocked[0, :, key] & (not rules.used_whole)
    if len(usable := np.flatnonzero(~unusable)):  # only what another of them would mend
        judged = usable if np.isinf(rules.unusable_cost) else np.arange(len(costs))
        picture = evaluator.score_picture(views.of_cameras(judged), np.array([key]), quick=True)
        looks = np.broadcast_to(picture.capped_means(np.inf), len(judged))
        costs[judged] += np.clip(looks - looks[~unusable[judged]].min(), 0, rules.max_sample_cost)
    return np.where(unusable, costs + rules.unusable_cost, costs)


def pick_varied(
    tree: EventTree, framing: Framing, row: int, costs: Array, positions: Array, count: int
) -> list[int]:
    """Greedily the cheapest of the cameras at `positions` [camera, 3] on the framing's `row`, but
    from different directions and both sides of the line, so that the edit has a choice."""
    frame, offsets = framing.frames[row], positions - framing.anchor[row]
    line = framing.subject.forward[frame]
    if len(framing.cast) > 1:
        line = tree.motions[framing.cast[1]].place[frame] - framing.subject.place[frame]
    sides = dot(offsets, np.array((-line[1], line[0], 0))) > 0
    costs, chosen = costs.copy(), list[int]()
    while len(chosen) < count and np.isfinite(costs.min()):
        chosen.append(best := int(costs.argmin()))
        costs[best] = np.inf
        similar = ramp(degrees_between(offsets, offsets[best]), *SIMILAR_DEG)
        costs += SIMILAR_COST * similar + SAME_SIDE_COST * (sides == sides[best])
    return chosen
