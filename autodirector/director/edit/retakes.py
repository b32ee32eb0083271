"""Shoots one shot again, between the neighbours that it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array, ramp
from ...model.plan import Fragment, PlannedShot, TimedPlan, TimedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import SIZES, KeptCamera, Shot
from ...model.style import Style
from ..camera.bake import with_roll
from ..events.crowd_cutaways import analyse_with_crowd, without_crowd_proxies
from ..events.idiom_facts import Situations
from ..hiding.breaches import hiding_warnings
from ..one_take.footage import Take, shoot_take
from ..scoring.terms import cost
from ..shots.candidates import ShotCandidate, kept_candidate
from ..shots.plan.takes import PlanShooter, PlanTake
from ..shots.shot_offers import Production, prepare_production
from .continuity import judge_cut, plan_cut_warnings

MAX_TAKES, MAX_TRAVELLING_TAKES = 8, 4  # each of the second is a search of its own
SAME_DEG = 6  # takes that are closer than this look the same
FAULTLESS_COST = 6.0  # below this, no fault shows
SIMILAR_COST, SIMILAR_DEG, DEG_PER_SIZE = 6.0, (40, 10), 15  # for a take like an earlier one


def retake(
    world: SceneModel,
    style: Style,
    settings: Settings,
    neighbours: Sequence[KeptCamera],
    plan: TimedPlan,
    number: int = 1,
    unlike: Array | None = None,
) -> Work[tuple[Shot, list[str]]]:
    """Take `number` of the plan's one shot, with its warnings.

    It differs from each take before it, and from the `framing_signature` `unlike`.
    """
    (timed,), varied = plan.timed_shots, number > 1 or unlike is not None
    production, around, takes = yield from _shoot(world, style, settings, neighbours, plan, varied)
    take, occlusion = _nth_distinct(takes, number, unlike), production.evaluator.occlusion
    unmet = [*hiding_warnings(occlusion, settings, [take.shot])]
    if unmet and leaves_all_open(timed.shot):  # a move can hide and then reveal
        moving = yield from shoot_take(production.evaluator, timed.frames, number)
        if len([*hiding_warnings(occlusion, settings, [moving.shot])]) < len(unmet):
            return _travelled(moving, timed, production)
    return _finished(take, around, production, unmet)


def other_takes(
    world: SceneModel,
    style: Style,
    settings: Settings,
    neighbours: Sequence[KeptCamera],
    plan: TimedPlan,
    unlike: Array,
    count: int,
) -> Work[list[tuple[Shot, list[str]]]]:
    """Up to `count` takes from one search, the best first, with their warnings.

    No two look the same, and none looks like the `framing_signature` `unlike`.
    """
    production, around, takes = yield from _shoot(world, style, settings, neighbours, plan, True)
    costs = np.array([take.cost for take in takes])
    signatures = np.array([framing_signature(take.footage.shot) for take in takes])
    found: list[tuple[Shot, list[str]]] = []
    while len(found) < count:
        apart = _degrees_apart(signatures, unlike)
        costs += np.where(apart < SAME_DEG, np.inf, SIMILAR_COST * ramp(apart, *SIMILAR_DEG))
        if found and np.isinf(costs.min()):
            break
        yield Progress("Comparing the takes", len(found) / count)
        take, unlike = takes[best := int(costs.argmin())], signatures[best]
        unmet = [*hiding_warnings(production.evaluator.occlusion, settings, [take.shot])]
        found.append(_finished(take, around, production, unmet))
    return found


def _shoot(
    world: SceneModel,
    style: Style,
    settings: Settings,
    neighbours: Sequence[KeptCamera],
    plan: TimedPlan,
    varied: bool,
) -> Work[tuple[Production, list[ShotCandidate], list[PlanTake]]]:
    """The neighbours as candidates, and every take of the plan's one shot between them."""
    (timed,) = plan.timed_shots
    tree, occlusion = yield from analyse_with_crowd(world, style, settings)
    production = yield from prepare_production(tree, occlusion, settings, neighbours, [timed])
    situations, shooter = production.evaluator.situations, PlanShooter(production, plan.places)
    around = [kept_candidate(c, situations.cut_frames, tree, occlusion)[0] for c in neighbours]
    takes: list[PlanTake] = []
    for variant in _variants(timed, varied, shooter.is_action(timed)):
        bare = variant.shot is timed.shot
        found = yield from shooter.takes(variant, bare, quick=not (bare or variant.like))
        if variant.like and not bare:
            found = [take for take in found if take.unmet.keys() <= take.at_edge]
        for take in found:
            take.timed = timed
            take.charge([cost("continuity", _continuity_cost(take.candidate, around, situations))])
        takes += found
        if variant.like and found and min(map(_avoidable_cost, found)) < FAULTLESS_COST:
            break
    return production, around, takes


def _finished(
    take: PlanTake, around: Sequence[ShotCandidate], production: Production, unmet: list[str]
) -> tuple[Shot, list[str]]:
    evaluator = production.evaluator
    edit = sorted((*around, take.candidate), key=lambda each: each.first)
    cuts = plan_cut_warnings(edit, {take.candidate: take}, evaluator.situations)
    shot = without_crowd_proxies(take.shot, evaluator.occlusion.world)
    return shot, [*take.warnings(), *cuts, *unmet]


def leaves_all_open(request: PlannedShot) -> bool:
    """Whether it asks for nothing but perhaps a roll."""
    return tuple(request.fragments) == (Fragment(roll=request.fragments[0].roll),)


def retake_travelling(
    world: SceneModel, style: Style, settings: Settings, plan: TimedPlan, number: int
) -> Work[tuple[Shot, list[str]]]:
    """As `retake`, for a shot that was planned as one take and is to stay one."""
    return (yield from travelling_takes(world, style, settings, plan, [number]))[0]


def travelling_takes(
    world: SceneModel, style: Style, settings: Settings, plan: TimedPlan, numbers: Sequence[int]
) -> Work[list[tuple[Shot, list[str]]]]:
    """A continuous path for each of these numbers, with its warnings."""
    (timed,) = plan.timed_shots
    tree, occlusion = yield from analyse_with_crowd(world, style, settings)
    production = yield from prepare_production(tree, occlusion, settings, (), [timed])
    found = []
    for done, number in enumerate(numbers):
        shooting = shoot_take(production.evaluator, timed.frames, number)
        take = yield from scale_progress(shooting, done / len(numbers), (done + 1) / len(numbers))
        found.append(_travelled(take, timed, production))
    return found


def _travelled(take: Take, timed: TimedShot, production: Production) -> tuple[Shot, list[str]]:
    evaluator, roll = production.evaluator, timed.shot.fragments[0].roll
    assert take.shot.path
    path, written = with_roll(take.shot.path, roll), timed.written if roll else ""
    shot = without_crowd_proxies(replace(take.shot, path=path), evaluator.occlusion.world)
    unmet = hiding_warnings(evaluator.occlusion, evaluator.settings, [shot])
    return replace(shot, written=written), [*take.warnings, *unmet]


def _avoidable_cost(take: PlanTake) -> float:
    """A place too near the edge for its subject is no reason to give up the old framing."""
    return take.cost - float(cost("unmet_constraint", len(take.at_edge))[1])


def _variants(timed: TimedShot, varied: bool, is_action: bool) -> list[TimedShot]:
    """Versions of a shot to try: from the most like its old framing, to its bare constraints."""
    first, *rest = timed.shot.fragments

    def variant(**more: object) -> TimedShot:
        unsaid = {key: value for key, value in more.items() if getattr(first, key) is None}
        fragments = (replace(first, **unsaid), *rest)  # type: ignore[arg-type]
        return replace(timed, shot=replace(timed.shot, fragments=fragments))

    if like := timed.like:
        liked = {f.name: getattr(like, f.name) for f in fields(Fragment) if f.default is None}
        if is_action:
            return [variant(**liked | {"size": None, "over": None}), timed]
        any_size = [variant(over=like.over)] if like.over and like.size and not first.size else []
        return [variant(**liked), variant(size=like.size, over=like.over), *any_size, timed]
    unsized = varied and not (first.size or first.framings or is_action)
    sizes = ("long", "medium", "medium_close") if unsized else ()
    return [timed, *(variant(size=size) for size in sizes)]


def _continuity_cost(
    candidate: ShotCandidate, around: Sequence[ShotCandidate], situations: Situations
) -> float:
    total = 0.0
    for neighbour in around:
        leads_in = neighbour.last == candidate.first
        out, into = (neighbour, candidate) if leads_in else (candidate, neighbour)
        if out.last == into.first:
            total += judge_cut(out, into, into.first, situations)[0]
    return total


def framing_signature(shot: Shot) -> Array:
    """[direction in degrees, angle in degrees, size index], by which takes are compared."""
    return np.array([shot.direction_deg, shot.angle_deg, SIZES.index(shot.size)])


def _degrees_apart(signatures: Array, other: Array) -> Array:
    """[take]: how differently each frames its subject, with a step in size as a turn."""
    tilted = np.abs(signatures[:, 1] - other[1])
    turned = np.abs((signatures[:, 0] - other[0] + 180) % 360 - 180) + tilted
    apart: Array = turned + DEG_PER_SIZE * np.abs(signatures[:, 2] - other[2])
    return apart


def _nth_distinct(takes: list[PlanTake], number: int, unlike: Array | None) -> PlanTake:
    costs = np.array([take.cost for take in takes])
    signatures = np.array([framing_signature(take.footage.shot) for take in takes])
    best = 0
    for _ in range(max(number - (unlike is not None), 1)):
        if unlike is not None:
            costs += SIMILAR_COST * ramp(_degrees_apart(signatures, unlike), *SIMILAR_DEG)
        unlike = signatures[best := int(costs.argmin())]
    return takes[best]
