"""Shoots one shot again, between the neighbours that it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ...core.progress import Work
from ...maths.arrays import Array, ramp
from ...model.plan import Fragment, TimedPlan, TimedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import SIZES, KeptCamera, Shot
from ...model.style import Style
from ..events.crowd_cutaways import analyse_with_crowd, without_crowd_proxies
from ..shots.candidates import ShotCandidate
from ..shots.kept_cameras import kept_candidate
from ..shots.plan.takes import PlanTake
from ..shots.plan.timeline import as_shot, broken_cuts
from ..shots.preparation import Production, prepare_production
from .continuity import judge_cut
from .cut_search import EditSegment

GOOD_ENOUGH = 6.0  # a cost, below which no fault shows
MAX_TAKES = 8


def retake(
    take: SceneModel,
    style: Style,
    settings: Settings,
    neighbours: Sequence[KeptCamera],
    sheet: TimedPlan,
    number: int = 1,
    unlike: Array | None = None,
) -> Work[tuple[Shot, list[str]]]:
    """The sheet's one shot. Take `number` differs from each before it, and from a camera whose
    direction and size are `unlike`."""
    (slate,) = sheet.timed_shots
    tree, sight = yield from analyse_with_crowd(take, style, settings)
    production = yield from prepare_production(
        tree, sight, settings, neighbours, [slate], sheet.places
    )
    around = [
        kept_candidate(production.scout, camera, production.beats)[0] for camera in neighbours
    ]
    reels: list[PlanTake] = []
    for way in _ways(slate, number > 1 or unlike is not None):
        bare = way.shot is slate.shot
        found = yield from production.realiser.takes(way, bare, quick=not (bare or way.like))
        if way.like and not bare:
            found = [reel for reel in found if not reel.unmet]
        for reel in found:
            reel.slate = slate
            reel.rush.costs += _cuts(reel.rush, around, production) / 2
        reels += found
        if way.like and found and min(reel.cost for reel in found) < GOOD_ENOUGH:
            break
    reel = _nth(reels, number, unlike)
    clips = sorted(
        (EditSegment(r, r.first, r.last) for r in (*around, reel.rush)), key=lambda c: c.start
    )
    cuts = broken_cuts(clips, {reel.rush: reel}, production.scout.situations)
    return without_crowd_proxies(as_shot(reel), tree.take), [*reel.warnings(), *cuts]


def _ways(slate: TimedShot, varied: bool) -> list[TimedShot]:
    """From the most like what the artist would keep, to the bare demands."""
    first, *rest = slate.shot.fragments

    def way(**more: object) -> TimedShot:
        unsaid = {key: value for key, value in more.items() if getattr(first, key) is None}
        fragments = (replace(first, **unsaid), *rest)  # type: ignore[arg-type]
        return replace(slate, shot=replace(slate.shot, fragments=fragments))

    if like := slate.like:
        liked = {f.name: getattr(like, f.name) for f in fields(Fragment) if f.default is None}
        return [way(**liked), way(size=like.size, over=like.over), slate]
    sizes = (
        ("long", "medium", "medium_close") if varied and not (first.size or first.framings) else ()
    )
    return [slate, *(way(size=size) for size in sizes)]


def _cuts(rush: ShotCandidate, around: Sequence[ShotCandidate], production: Production) -> float:
    cost = 0.0
    for neighbour in around:
        out, into = (neighbour, rush) if neighbour.last == rush.first else (rush, neighbour)
        if out.last == into.first:
            cost += judge_cut(out, into, into.first, production.scout.situations)[0]
    return cost


def framing_signature(shot: Shot) -> Array:
    """Its direction, angle and size, as `retake` compares them."""
    return np.array([shot.direction_deg, shot.angle_deg, SIZES.index(shot.size)])


def _nth(reels: list[PlanTake], number: int, unlike: Array | None) -> PlanTake:
    costs = np.array([reel.cost for reel in reels])
    looks = np.array([framing_signature(reel.footage.shot) for reel in reels])
    best = 0
    for _ in range(max(number - (unlike is not None), 1)):
        if unlike is not None:
            turned = np.abs((looks[:, 0] - unlike[0] + 180) % 360 - 180) + np.abs(
                looks[:, 1] - unlike[1]
            )
            costs += GOOD_ENOUGH * ramp(turned + 15 * np.abs(looks[:, 2] - unlike[2]), 40, 10)
        unlike = looks[best := int(costs.argmin())]
    return reels[best]
