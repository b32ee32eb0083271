"""Screen time that is not story time: a plan's order and speeds, replays, and highlights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.progress import Work
from ...model.plan import Fragment, PlannedShot, TimedShot
from ...model.shots import Film, Screening, Shot
from ..events.crowd_cutaways import without_crowd_proxies
from ..shots.candidate_search import Scout
from ..shots.plan.takes import Realiser, fresh_angle
from ..shots.plan.timeline import as_shot, overlap
from .highlights import select_highlights

BEFORE_S, AFTER_S = 1.2, 0.9  # of a moment, in its replay
TOGETHER = 4  # sizes


def add_screen_order(
    film: Film,
    realiser: Realiser,
    timed_shots: Sequence[TimedShot] = (),
    inserts: Sequence[TimedShot] = (),
) -> Work[Film]:
    """`slates` are the plan's shots that were realised, as listed; `inserts` have no marker."""
    scout, settings = realiser.scout, realiser.scout.settings
    first, warnings = scout.take.frames.start, list[str]()
    automatic = _instant_replays(scout, inserts)
    if len(automatic) < settings.replays:
        warnings.append(
            f"Only {len(automatic)} of {settings.replays} replays: there are no more key moments."
        )
    replays: list[Shot] = []
    numbers = {
        id(slate): n
        for slate in timed_shots
        for n, s in enumerate(film.shots)
        if s.start == first + slate.frames.start
    }
    for slate in (*inserts, *automatic):
        reels = yield from realiser.takes(slate)
        middle = slate.frames[len(slate.frames) // 2]
        shown = [
            s.path for s in (*film.shots, *replays) if s.path and s.start <= first + middle <= s.end
        ]
        seen_from = np.array([path.location.at(np.array([first + middle]))[0] for path in shown])
        reel = fresh_angle(reels, seen_from.reshape(-1, 3), middle, scout.motions)
        numbers[id(slate)] = len(film.shots) + len(replays)
        replays.append(without_crowd_proxies(as_shot(reel), scout.take))
        warnings += reel.warnings()
    shots = (*film.shots, *replays)

    def whole(number: int, speed: float = 1) -> Screening:
        return Screening(number, shots[number].start, shots[number].end, speed)

    order = _running_order(
        [whole(numbers[id(s)], s.shot.speed) for s in timed_shots],
        [*map(whole, range(len(film.shots)))],
    )
    for slate in automatic:
        replay = whole(numbers[id(slate)], slate.shot.speed)
        order.insert(_after(order, replay, len(film.shots), 0), replay)
    if settings.highlights_s:
        order = select_highlights(order, len(film.shots), scout.situations.tree, settings, warnings)
    as_it_is = order == [whole(number) for number in range(len(film.shots))]
    return replace(
        film,
        replays=tuple(replays),
        screen=() if as_it_is else tuple(order),
        warnings=(*film.warnings, *warnings),
    )


def with_kept_replays(film: Film, kept: Sequence[tuple[Shot, float]]) -> Film:
    """Put in replays whose cameras the artist edited, at their speeds, in place of their like."""
    if not kept:
        return film
    timeline, replays = len(film.shots), list(film.replays)
    order = list(film.screen) or [Screening(n, s.start, s.end) for n, s in enumerate(film.shots)]
    for shot, speed in kept:
        shared = {
            number: min(shot.end, each.end) - max(shot.start, each.start) + 1
            for number, each in enumerate(replays)
            if not each.kept
        }
        if shared and shared[like := max(shared, key=shared.__getitem__)] > 0:
            replays[like] = shot
            order = [
                replace(each, story_start=shot.start, story_end=shot.end)
                if each.shot == timeline + like
                else each
                for each in order
            ]
        elif shot.start <= film.shots[-1].end and film.shots[0].start <= shot.end:
            replay = Screening(timeline + len(replays), shot.start, shot.end, speed)
            replays.append(shot)
            order.insert(_after(order, replay, timeline, 0) or len(order), replay)
    return replace(film, replays=tuple(replays), screen=tuple(order) if replays else film.screen)


def _running_order(listed: list[Screening], timeline: list[Screening]) -> list[Screening]:
    """The plan's shots as it lists them, with the director's own wherever they belong."""
    order = [each for each in listed if each.shot < len(timeline)]
    planned = {each.shot for each in order}
    last = max(planned, default=-1)
    for fill in (each for each in timeline if each.shot not in planned):
        numbers = [each.shot for each in order]
        if fill.shot > last:
            order.append(fill)
        elif fill.shot:
            order.insert(numbers.index(fill.shot - 1) + 1, fill)
        else:
            order.insert(numbers.index(min(planned)), fill)
    for row, insert in enumerate(listed):
        if insert.shot >= len(timeline):
            earliest = order.index(listed[row - 1]) + 1 if row else 0
            following = next((e for e in listed[row + 1 :] if e.shot < len(timeline)), None)
            latest = order.index(following) if following else len(order)
            order.insert(
                min(_after(order, insert, len(timeline), earliest), max(latest, earliest)), insert
            )
    return order


def _after(order: list[Screening], replay: Screening, timeline: int, earliest: int) -> int:
    """The first cut, from `earliest` on, by which what it replays has been seen."""
    middle = (replay.story_start + replay.story_end) // 2
    for row, each in enumerate(order):
        if (
            row >= earliest
            and each.shot < timeline
            and each.story_start <= middle <= each.story_end
        ):
            while row + 1 < len(order) and (
                order[row + 1].shot >= timeline or order[row].story_end < replay.story_end - 3
            ):
                row += 1
            return row + 1
    return earliest


def _instant_replays(scout: Scout, inserts: Sequence[TimedShot]) -> list[TimedShot]:
    take, settings, timed_shots = scout.take, scout.settings, list[TimedShot]()
    for leaf in sorted(scout.situations.tree.moments, key=lambda leaf: -leaf.score):
        event = leaf.event
        start = max(min(event.start, event.peak - take.count(BEFORE_S)), 0)
        span = range(start, min(event.peak + take.count(AFTER_S), len(take.frames)))
        doer = scout.motions[event.actors[0]]
        done = any(overlap(span, slate.frames) for slate in (*inserts, *timed_shots))
        if len(timed_shots) < settings.replays and not done and event.kind != "meet":
            others = [
                a for a in event.actors[1:2] if doer.near(scout.motions[a], event.peak, TOGETHER)
            ]
            company = scout.situations.piles.get(others[0], others) if others else ()
            subjects = tuple(take.actors[a].name for a in dict.fromkeys((doer.index, *company)))
            note = f"Replay: {event.describe(scout.situations.tree.names)}"
            shot = PlannedShot(
                (Fragment(subjects=subjects),),
                speed=settings.replay_speed,
                replay=True,
                note=note,
                where={"": note},
            )
            timed_shots.append(TimedShot(shot, (span,)))
    return sorted(timed_shots, key=lambda slate: slate.frames.start)
